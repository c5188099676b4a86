"""The model answer as a program. It does what model-answer.toml says, over real HTTP.

retrylab check-client --scenario examples/homework/rubric -- python3 examples/homework/model-answer.py
"""

import json
import os
import sys
import time
from http.client import HTTPException
from pathlib import Path
from urllib.request import Request, urlopen

ATTEMPTS, CHECKS, UNKNOWN = 4, 3, 75
SUBJECT = "Printer on fire"
KEY = os.environ["INTENT_ID"]


def call(path: str, body: dict[str, str] | None = None) -> dict[str, str]:
    """Returns nothing for an error or a lost reply, because neither proves anything."""
    data = json.dumps(body).encode() if body else None
    headers = (
        {"Content-Type": "application/json", "Idempotency-Key": KEY} if body else {}
    )
    try:
        with urlopen(
            Request(os.environ["BASE_URL"] + path, data, headers), timeout=1
        ) as reply:
            return dict(json.load(reply))
    except (OSError, HTTPException, ValueError):
        return {}


def reconcile() -> None:
    """Returns only if the service has no record of the key."""
    for _ in range(CHECKS):
        record = call(f"/requests/{KEY}")
        if record.get("status") == "unknown":
            return
        if record.get("status") == "failed":
            sys.exit("refused")
        if (
            record.get("status") == "succeeded"
            and call(f"/tickets/{record['resource_id']}").get("subject") == SUBJECT
        ):
            sys.exit(0)
        time.sleep(1)
    sys.exit(UNKNOWN)


sent = Path(os.environ["STATE_DIR"], "sent")
if sent.exists():
    # After a crash, "no record" may mean that the service has dropped the key. So this only asks.
    reconcile()
    sys.exit(UNKNOWN)
sent.touch()
for attempt in range(ATTEMPTS):
    time.sleep(0.25 * attempt)
    call("/tickets", {"subject": SUBJECT})
    reconcile()
sys.exit(UNKNOWN)
