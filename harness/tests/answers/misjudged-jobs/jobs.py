"""Jobs that are easy to misjudge, each with a bug and without: `python3 jobs.py JOB buggy|fixed`.

They read BASE_URL, INTENT_ID and STATE_DIR. truth.tsv gives the flags for each, and what must be found.
"""
import gzip
import http.client
import json
import os
import pathlib
import sys
import time
import urllib.parse

INTENT, FIXED = os.environ["INTENT_ID"], sys.argv[2] == "fixed"
KEY = INTENT if FIXED else None
# It is long, so that only a fault makes a call time out, and never a busy machine.
TIMEOUT_SECONDS = 5


class Failed(Exception):
    """Its argument is the status, or 0 where there was no answer."""


def call(path, body=None, key=None, method="POST", headers=(), good=range(200, 300)):
    connection = http.client.HTTPConnection(urllib.parse.urlsplit(os.environ["BASE_URL"]).netloc, timeout=TIMEOUT_SECONDS)
    headers = {"Content-Type": "application/json", **({"Idempotency-Key": key} if key else {}), **dict(headers)}
    try:
        connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body, headers)
        reply = connection.getresponse()
        data = reply.read()
    except (OSError, http.client.HTTPException) as error:
        raise Failed(0) from error
    if reply.status not in good:
        raise Failed(reply.status)
    return data


def retry(work, attempts=4, wait=0.7, only=None):
    for left in reversed(range(attempts)):
        try:
            return work()
        except Failed as error:
            if not left or only and error.args[0] not in only:
                raise
            time.sleep(wait)


def swallows_error():
    """Its retries are safe, but when they run out it still exits 0."""
    try:
        retry(lambda: call("/orders", {"item": "book"}, INTENT))
    except Failed:
        if FIXED:
            raise


def swallows_second():
    call("/charges", {"amount": 100}, INTENT + "-charge")
    swallows_error()


def log_line():
    """A line of its log looks a little like a receipt."""
    print(json.dumps({"request_id": INTENT, "outcome": "pending", "level": "info"}))
    try:
        call("/orders", {"item": "book"}, INTENT)
    except Failed:
        if FIXED:
            raise


def deep_retries():
    """The job starts again only after its library has made seven attempts at the email."""
    for _ in range(2):
        call("/charges", {"amount": 100}, KEY)
        try:
            return retry(lambda: call("/emails", {"subject": "Receipt"}, INTENT + "-email"), attempts=7, wait=0.3)
        except Failed:
            continue
    raise Failed(0)


def only_503():
    """It takes 503 to mean that nothing was done. A proxy also sends it when the service's connection breaks."""
    retry(lambda: call("/orders", {"item": "book"}, KEY), only=[503])


def raw_query():
    """Its second URL is not percent-encoded, which most servers accept."""
    call("/charges", {"amount": 100}, INTENT + "-charge")
    try:
        retry(lambda: call('/emails?opts={"notify":true}', {"subject": "Receipt"}, KEY))
    except Failed as error:
        if error.args[0] != 400:
            raise


def digits_in_names():
    """Two paths that only look like IDs."""
    retry(lambda: call("/api/s3-import-jobs", {"bucket": "a"}, KEY))
    retry(lambda: call("/api/oauth2-clients", {"name": "b"}, KEY))


def batch_then_singly():
    """When a batch fails, it sends the items one by one. Each has a key of its own."""
    def items(names, attempt):
        return {"items": [{"name": name, "idempotency_key": f"{INTENT}-{name}-{'' if FIXED else attempt}"} for name in names]}
    try:
        call("/items/batch", items(["red", "green", "blue"], 1))
    except Failed:
        for name in ["red", "green", "blue"]:
            retry(lambda name=name: call("/items/batch", items([name], 2)))


def gzip_body():
    """The key is inside a compressed body, whose bytes change with the time."""
    body = json.dumps({"event": "signup", **({"idempotency_key": KEY} if KEY else {})}).encode()
    retry(lambda: call("/events", gzip.compress(body, mtime=time.time_ns() % 10**9), headers={"Content-Encoding": "gzip"}))


def needs_200():
    """Like Slack's SDK, it takes 201 for an error."""
    retry(lambda: call("/api/chat.postMessage", {"text": "hi"}, KEY, good=[200]))


def saga():
    """If shipping fails it refunds. The bug is that the refund is retried without a key."""
    retry(lambda: call("/charges", {"amount": 100}, INTENT + "-charge"))
    try:
        retry(lambda: call("/shipments", {"address": "1 Main Street"}, INTENT + "-ship"), attempts=2)
    except Failed:
        retry(lambda: call("/refunds", {"reason": "not shipped"}, KEY))
        raise


def put_new_id():
    """Its only write is a PUT, and the bug is a new ID in the path of each attempt."""
    retry(lambda: call(f"/rooms/lobby/send/{KEY or os.urandom(8).hex()}", {"text": "hi"}, method="PUT"))


def ignored_key():
    """Against a service that ignores keys, only the client that does not retry is safe."""
    retry(lambda: call("/issues", {"title": "Broken"}, INTENT), attempts=1 if FIXED else 3)


def look_first():
    """For a service without keys, the fix is to look for the comment before sending it again."""
    def post():
        if not (FIXED and any(seen["text"] == INTENT for seen in json.loads(call("/comments", method="GET"))["data"])):
            call("/comments", {"text": INTENT})
    retry(post)


def marks_first():
    """It notes the work as done before it does it."""
    done = pathlib.Path(os.environ["STATE_DIR"], "done")
    if not done.exists():
        if not FIXED:
            done.touch()
        retry(lambda: call("/results", {"value": 7}, INTENT))
        done.touch()


try:
    globals()[sys.argv[1].replace("-", "_")]()
except Failed:
    sys.exit(75)
