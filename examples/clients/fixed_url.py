"""A client that knows nothing of retrylab: its URL is fixed, and it retries without a key.

retrylab check-client --intercept -- python3 examples/clients/fixed_url.py
"""

import sys
import time
from http.client import HTTPException
from urllib.request import urlopen

for attempt in range(3):
    try:
        with urlopen("https://api.shop.invalid/orders", b"item=book", timeout=2) as reply:
            print(reply.read().decode())
        sys.exit(0)
    except (OSError, HTTPException):
        time.sleep(0.2 * 2**attempt)
sys.exit(1)
