"""A safe client with one write and a timeout of 1 s: `python3 client.py ATTEMPTS FIRST_WAIT FACTOR [URL]`."""
import os
import sys
import time
from http.client import HTTPException
from urllib.request import Request, urlopen

attempts, first_wait, factor = int(sys.argv[1]), float(sys.argv[2]), float(sys.argv[3])
url = sys.argv[4] if len(sys.argv) > 4 else os.environ["BASE_URL"]
request = Request(url + "/tickets", b"{}", {"Idempotency-Key": os.environ["INTENT_ID"]})
for attempt in range(attempts):
    if attempt > 0:
        time.sleep(first_wait * factor ** (attempt - 1))
    try:
        urlopen(request, timeout=1).read()
        sys.exit(0)
    except (OSError, HTTPException):
        pass
sys.exit(75)
