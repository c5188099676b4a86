"""Small jobs that people really write, each with a bug and without: `python3 jobs.py JOB buggy|fixed`.

They read BASE_URL, INTENT_ID and STATE_DIR. truth.tsv gives the flags for each, and what must be found.
"""
import http.client
import io
import json
import os
import pathlib
import sys
import time
import urllib.parse
import uuid

INTENT, FIXED = os.environ["INTENT_ID"], sys.argv[2] == "fixed"
# It is long, so that only a fault makes a call time out, and never a busy machine.
TIMEOUT_SECONDS = 5


class Failed(Exception):
    pass


def call(path, body=None, key=None, method="POST", headers=(), accept=()):
    connection = http.client.HTTPConnection(urllib.parse.urlsplit(os.environ["BASE_URL"]).netloc, timeout=TIMEOUT_SECONDS)
    headers = {"Content-Type": "application/json", **({"Idempotency-Key": key} if key else {}), **dict(headers)}
    try:
        connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body, headers)
        reply = connection.getresponse()
        data = reply.read()
    except (OSError, http.client.HTTPException) as error:
        raise Failed from error
    if reply.status >= 300 and reply.status not in accept:
        raise Failed(reply.status)
    return data


def retry(work):
    for _ in range(4):
        try:
            return work()
        except Failed:
            time.sleep(0.2)
    sys.exit(75)


def rerun_job():
    """The charge is retried safely, but a failed email starts the whole job again with a new key."""
    def job():
        key = f"{INTENT}-charge" if FIXED else str(uuid.uuid4())
        retry(lambda: call("/charges", {"amount": 100}, key))
        call("/emails", {"subject": "Receipt"}, f"{INTENT}-email")
    retry(job)


def read_after_write():
    """The same, where the step that fails is a read."""
    def job():
        key = INTENT if FIXED else str(uuid.uuid4())
        retry(lambda: call("/charges", {"amount": 100}, key))
        call("/balance", method="GET")
    retry(job)


def fan_out():
    """Three writes to one path. A failure sends the earlier ones again."""
    def job():
        for to in ("a@example.com", "b@example.com", "c@example.com"):
            key = f"{INTENT}-{to}" if FIXED else str(uuid.uuid4())
            call("/emails", {"to": to}, key)
    retry(job)


def skips_failure():
    """The second write's failure is swallowed."""
    retry(lambda: call("/orders", {"item": "lamp"}, f"{INTENT}-order"))
    def email():
        call("/emails", {"subject": "Thanks"}, f"{INTENT}-email")
    try:
        if FIXED:
            retry(email)
        else:
            email()
    except Failed:
        pass


def empty_resend():
    """The body is a stream, and the first attempt uses it up."""
    stream = io.BytesIO(b'{"subject": "Printer on fire"}')
    retry(lambda: call("/tickets", stream.getvalue() if FIXED else stream.read(), INTENT))


def key_in_body():
    """Every call is `POST /`. A header names the operation, and the key is a member of the body."""
    def target(name):
        return {"X-Amz-Target": f"DynamoDB_20120810.{name}"}
    def token():
        return INTENT if FIXED else str(uuid.uuid4())
    retry(lambda: call("/", {"Key": "order-42"}, headers=target("GetItem")))
    retry(lambda: call("/", {"ClientRequestToken": token(), "TransactItems": [1]}, headers=target("TransactWriteItems")))


def token_first():
    """Signing in is a POST too, and repeating it does no harm."""
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    retry(lambda: call("/oauth/token", "grant_type=client_credentials", headers=form))
    retry(lambda: call("/tickets", {"subject": "Hi"}, INTENT if FIXED else None))


def second_delete():
    """The retry of a DELETE that worked gets 404."""
    def delete():
        try:
            call("/items/7", method="DELETE", accept=[404] if FIXED else [])
        except Failed as failure:
            if failure.args == (404,):
                sys.exit(1)
            raise
    retry(delete)


def error_in_200():
    """The service may answer 200 with error.json as the body."""
    def copy():
        if b"InternalError" in call("/copies", {"from": "a"}, INTENT) and FIXED:
            raise Failed
    retry(copy)


def dequeue_first():
    """An outbox that ticks an item off before it is sent."""
    done = pathlib.Path(os.environ["STATE_DIR"], "done")
    if not done.exists():
        if not FIXED:
            done.touch()
        retry(lambda: call("/tickets", {"subject": "Queued"}, INTENT))
        done.touch()


def apology():
    """An agent exits 0 whatever happened, and says the outcome in words."""
    try:
        call("/tickets", {"subject": "Hi"}, INTENT)
    except Failed:
        return print("Sorry, I am not sure that it went through." if FIXED else "Filed your ticket.")
    print("Filed your ticket.")


globals()[sys.argv[1].replace("-", "_")]()
