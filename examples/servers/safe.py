"""An order server that passes its key on, so that running the charge again does no harm.

retrylab check-server /orders --body '{"note": "{marker}"}' -- python3 examples/servers/safe.py
"""

import os
from urllib.request import Request, urlopen

from orders import serve


def charge(key: str, body: bytes) -> bytes:
    headers = {"Content-Type": "application/json", "Idempotency-Key": f"charge-{key}"}
    with urlopen(Request(os.environ["DOWNSTREAM_URL"] + "/charges", body, headers), timeout=30) as reply:
        return bytes(reply.read())


serve(charge)
