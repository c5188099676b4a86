"""What both versions of the saga share: one call to the shop, with its retries."""

import json
import os
import time
from collections.abc import Callable
from http.client import HTTPException
from urllib.request import Request, urlopen

ORDER = os.environ["INTENT_ID"]


def post(path: str, make_key: Callable[[], str]) -> bool:
    """Returns whether one of three attempts was confirmed."""
    body = json.dumps({"order": ORDER, "cents": 1900}).encode()
    for _ in range(3):
        headers = {"Content-Type": "application/json", "Idempotency-Key": make_key()}
        try:
            with urlopen(Request(os.environ["BASE_URL"] + path, body, headers), timeout=5) as reply:
                reply.read()
            return True
        except (OSError, HTTPException):
            time.sleep(0.1)
    return False
