"""What safe.py, unsafe.py and add_job.py share: the queue, and the call to the payment provider."""

import json
import os
from urllib.request import Request, urlopen

from celery import Celery

# A job that is not acknowledged within this many seconds is handed out again. A test sets it to 1.
VISIBILITY_TIMEOUT = int(os.environ.get("VISIBILITY_TIMEOUT", "3600"))

app = Celery("shop", broker=os.environ["REDIS_URL"])
app.conf.broker_transport_options = {
    "visibility_timeout": VISIBILITY_TIMEOUT,
    # Left alone, a worker looks for such jobs only every 100 s, under a lock that outlives a kill by 300 s.
    "unacked_restore_interval": min(VISIBILITY_TIMEOUT, 100),
    "unacked_restore_throttle": 1,
    "unacked_mutex_expire": min(VISIBILITY_TIMEOUT, 300),
}


def post_charge(note: str, headers: dict[str, str]) -> None:
    body = json.dumps({"note": note}).encode()
    request = Request(os.environ["DOWNSTREAM_URL"] + "/charges", body, {"Content-Type": "application/json", **headers})
    urlopen(request, timeout=30).close()
