"""A Celery task that charges a card, in five designs.

`python3 tasks.py DESIGN work` is the worker, and `python3 tasks.py DESIGN enqueue NOTE` adds a job.
It reads REDIS_URL and DOWNSTREAM_URL. Only `ack-late-task-id` is safe everywhere.
"""
import json
import os
import sys
import urllib.request
import uuid

from celery import Celery

DESIGN = sys.argv[1]
app = Celery("tasks", broker=os.environ["REDIS_URL"])
app.conf.broker_transport_options = {"visibility_timeout": 0.1, "unacked_mutex_expire": 1}
retries = {} if DESIGN == "defaults" else {"autoretry_for": (OSError,), "default_retry_delay": 0.2}


@app.task(name="charge", bind=True, acks_late=DESIGN.startswith("ack-late"), **retries)
def charge(task, note):
    key = {"ack-late-task-id": task.request.id, "ack-late-new-key": str(uuid.uuid4())}.get(DESIGN)
    headers = {"Content-Type": "application/json", **({"Idempotency-Key": key} if key else {})}
    body = json.dumps({"note": note}).encode()
    urllib.request.urlopen(urllib.request.Request(os.environ["DOWNSTREAM_URL"] + "/charges", body, headers), timeout=60).read()


if sys.argv[2] == "enqueue":
    charge.delay(sys.argv[3])
else:
    app.worker_main("worker --pool threads --concurrency 2 --without-mingle --without-gossip --without-heartbeat".split())  # noqa: SIM905
