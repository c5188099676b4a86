"""An order server that looks careful, and still charges twice when it dies just after the charge.

retrylab check-server /orders --body '{"note": "{marker}"}' -- python3 examples/servers/unsafe.py
"""

import os
from urllib.request import Request, urlopen

from orders import serve


def charge(key: str, body: bytes) -> bytes:
    # The provider is not told the key, so it cannot know a repeat from a new charge.
    request = Request(os.environ["DOWNSTREAM_URL"] + "/charges", body, {"Content-Type": "application/json"})
    with urlopen(request, timeout=30) as reply:
        return bytes(reply.read())


serve(charge)
