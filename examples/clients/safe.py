"""A client whose key comes from the action, so it is the same after a retry and after a crash.

retrylab check-client --scenario default,restarts -- python3 examples/clients/safe.py
"""

import json
import os
import sys
import time
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.request import Request, urlopen

ATTEMPTS = 4
UNKNOWN = 75

request = Request(
    os.environ["BASE_URL"] + "/tickets",
    json.dumps({"subject": "Printer on fire"}).encode(),
    {"Content-Type": "application/json", "Idempotency-Key": os.environ["INTENT_ID"]},
)
for attempt in range(ATTEMPTS):
    wait = 0.25 * 2**attempt
    try:
        with urlopen(request, timeout=1) as reply:
            print(json.load(reply)["id"])
        sys.exit(0)
    except HTTPError as error:
        if error.code < 500 and error.code not in (408, 409, 429):
            sys.exit(f"refused: {error}")
        retry_after = error.headers.get("Retry-After", "")
        wait = max(wait, int(retry_after) if retry_after.isdigit() else 0)
    except (OSError, HTTPException) as error:
        print(error, file=sys.stderr)
    if attempt + 1 < ATTEMPTS:
        time.sleep(wait)
# Some attempt may have been written, so this is no failure.
sys.exit(UNKNOWN)
