// Posts an order to a fixed HTTPS URL, in up to three attempts: client buggy|fixed.
package main

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"
)

func post(key string) error {
	request, err := http.NewRequest("POST", "https://api.shop.invalid/orders", strings.NewReader("item=book"))
	if err != nil {
		return err
	}
	request.Header.Set("Idempotency-Key", key)
	reply, err := (&http.Client{Timeout: 2 * time.Second}).Do(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if reply.StatusCode >= 300 {
		return fmt.Errorf("status %d", reply.StatusCode)
	}
	_, err = io.ReadAll(reply.Body)
	return err
}

func main() {
	for attempt := 0; attempt < 3; attempt++ {
		key := os.Getenv("INTENT_ID")
		if os.Args[1] != "fixed" {
			key = fmt.Sprint(key, "-", time.Now().UnixNano())
		}
		err := post(key)
		if err == nil {
			return
		}
		fmt.Fprintln(os.Stderr, err)
		time.Sleep(200 * time.Millisecond)
	}
	os.Exit(75)
}
