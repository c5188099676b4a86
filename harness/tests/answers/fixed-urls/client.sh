#!/bin/sh
# Posts an order to a fixed HTTPS URL, in up to three attempts: client.sh curl|wget buggy|fixed.
url=https://api.shop.invalid/orders
for attempt in 1 2 3; do
  key=$INTENT_ID
  [ "$2" = fixed ] || key=$key-$attempt
  if [ "$1" = curl ]; then
    curl --fail --silent --show-error --max-time 2 -H "Idempotency-Key: $key" -d item=book "$url" && exit 0
  else
    # Where wget is built with GnuTLS, it reads no variable for its roots.
    wget --ca-certificate="$SSL_CERT_FILE" -q -O - -t 1 -T 2 --header "Idempotency-Key: $key" --post-data item=book "$url" && exit 0
  fi
  sleep 0.2
done
exit 75
