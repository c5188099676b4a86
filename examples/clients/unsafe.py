"""A client with a common bug: it makes its key inside the retry loop.

retrylab check-client -- python3 examples/clients/unsafe.py
"""

import json
import os
import sys
import time
import uuid
from http.client import HTTPException
from urllib.request import Request, urlopen

BODY = json.dumps({"subject": "Printer on fire"}).encode()

for attempt in range(3):
    headers = {"Content-Type": "application/json", "Idempotency-Key": str(uuid.uuid4())}
    try:
        with urlopen(Request(os.environ["BASE_URL"] + "/tickets", BODY, headers), timeout=5) as reply:
            print(json.load(reply)["id"])
        sys.exit(0)
    except (OSError, HTTPException) as error:
        print(error, file=sys.stderr)
        time.sleep(0.2)
sys.exit(1)
