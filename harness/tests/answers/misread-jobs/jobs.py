"""Jobs whose calls are easy to misread, each with a bug and without: `python3 jobs.py JOB buggy|fixed`.

They read BASE_URL and INTENT_ID. truth.tsv gives the flags for each, and what must be found. An assertion
that fails stops the clean run, so each also holds the shape of a reply.
"""
import http.client
import json
import os
import sys
import urllib.parse
import uuid
import zlib
from xml.etree import ElementTree

INTENT, FIXED = os.environ["INTENT_ID"], sys.argv[2] == "fixed"
NAMES = ["red", "green", "blue"]


class Failed(Exception):
    """Its arguments are the status and the body, or 0 and nothing where there was no answer."""


def call(path, body=None, headers=(), method="POST"):
    connection = http.client.HTTPConnection(urllib.parse.urlsplit(os.environ["BASE_URL"]).netloc, timeout=5)
    try:
        connection.request(method, path, json.dumps(body) if isinstance(body, (dict, list)) else body, dict(headers))
        reply = connection.getresponse()
        data = reply.read()
    except (OSError, http.client.HTTPException) as error:
        raise Failed(0, b"") from error
    if reply.status >= 300:
        raise Failed(reply.status, data)
    return data


def retry(work):
    for _ in range(3):
        try:
            return work()
        except Failed:
            pass
    sys.exit(75)


def key(name=""):
    """The bug of most jobs: it is new for each attempt."""
    return f"{INTENT}-{name}" if FIXED else str(uuid.uuid4())


def item(name):
    return {"name": name, "idempotency_key": key(name)}


def in_parts(send, send_one=None):
    """Sends all names, and after a failure the last two and then the first."""
    try:
        send(NAMES)
    except Failed:
        retry(lambda: send(NAMES[1:]))
        retry(lambda: send_one(NAMES[0]) if send_one else send(NAMES[:1]))


def bare_array():
    def send(names):
        assert len({ticket["id"] for ticket in json.loads(call("/items", [item(name) for name in names]))}) == len(names)
    in_parts(send)


def other_path():
    def send(names):
        body = {"count": len(names), "items": [item(name) for name in names]}
        assert len(json.loads(call("/items/bulk", body))["items"]) == len(names)
    in_parts(send, lambda name: call("/items", item(name)))


def ndjson():
    def send(names):
        lines = "".join(json.dumps(item(name)) + "\n" for name in names)
        assert len(call("/events", lines, {"Content-Type": "application/x-ndjson"}).splitlines()) == len(names)
    in_parts(send)


def json_rpc():
    def message(name):
        return {"jsonrpc": "2.0", "id": str(uuid.uuid4()), "method": "add", "params": item(name)}
    def send(names):
        batch = [message(name) for name in names] + [{"jsonrpc": "2.0", "id": 0, "method": "getTotal"}]
        assert [reply["id"] for reply in json.loads(call("/rpc", batch))] == [sent["id"] for sent in batch]
    in_parts(send, lambda name: call("/rpc", message(name)))


def graphql():
    def send(names):
        fields = [f'f{at}: paint(colour: "{name}") @idempotent(key: $k{at}) {{ job {{ id }} userErrors {{ message }} }}'
                  for at, name in enumerate(names)]
        declared = ", ".join(f"$k{at}: String!" for at in range(len(names)))
        variables = {f"k{at}": key(name) for at, name in enumerate(names)}
        body = {"query": f"mutation Paint({declared}) {{ {' '.join(fields)} }}", "variables": variables}
        data = json.loads(call("/graphql", body))["data"]
        assert len({answer["job"]["id"] for answer in data.values() if answer["userErrors"] == []}) == len(names)
    in_parts(send)


def sqs():
    def message(name):
        return {"MessageBody": name, "MessageDeduplicationId": key(name)}
    def send(names):
        entries = [{"Id": str(at), **message(name)} for at, name in enumerate(names)]
        reply = call("/", {"QueueUrl": "q", "Entries": entries}, {"X-Amz-Target": "AmazonSQS.SendMessageBatch"})
        assert [entry["Id"] for entry in json.loads(reply)["Successful"]] == [entry["Id"] for entry in entries]
    in_parts(send, lambda name: call("/", {"QueueUrl": "q", **message(name)}, {"X-Amz-Target": "AmazonSQS.SendMessage"}))


def one_lacks_key():
    retry(lambda: call("/things", {"entries": [
        {"name": name, **({"idempotency_key": INTENT + name} if FIXED or name != "green" else {})} for name in NAMES
    ]}))


def drops_items():
    """After a failure it sends only the first item again."""
    def send(names):
        call("/items", [{"name": name, "idempotency_key": INTENT + name} for name in names])
    try:
        send(NAMES)
    except Failed:
        retry(lambda: send(NAMES if FIXED else NAMES[:1]))


def order_lines():
    """The keys of its lines do not make up for that of the order."""
    lines = [{"sku": name, "client_token": INTENT + name} for name in NAMES]
    retry(lambda: call("/orders", {"customer": "c", "lines": lines}, {"Idempotency-Key": key()}))


def equal_items():
    retry(lambda: call("/ticks", [{"kind": "tick"}] * 3, {"Idempotency-Key": key()}))


def deflate():
    retry(lambda: call("/events", zlib.compress(json.dumps(item("a")).encode()), {"Content-Encoding": "deflate"}))


def named_like_a_read():
    retry(lambda: call("/twirp/shop.Shop/ListItems", {}))
    retry(lambda: call("/twirp/shop.Shop/ListItemForSale", item("lamp")))


def read_with_new_id():
    """Only the two clean runs show that the first call may write."""
    retry(lambda: call("/twirp/shop.Shop/GetQuote", {"quote": "standard" if FIXED else key()}))
    retry(lambda: call("/orders", {"item": "lamp"}, {"Idempotency-Key": INTENT}))


def put_then_look():
    """It looks for its upload before it sends it again."""
    def upload():
        path = f"/files/{key()}"
        try:
            call(path, {"text": "hi"}, method="PUT")
        except Failed:
            if not FIXED:
                raise
            call(path, method="GET")
    retry(upload)


def progress():
    """A report of progress may be lost, but not the last one."""
    for state in ["started", "done"]:
        try:
            call("/jobs/7/state", {"state": state}, method="PUT")
        except Failed:
            if FIXED and state == "done":
                raise


def put_item():
    def send():
        row = {"id": {"S": key()}, "written": {"S": str(uuid.uuid4())}}
        call("/", {"TableName": "t", "Item": row}, {"X-Amz-Target": "DynamoDB_20120810.PutItem"})
    retry(send)


def update_item():
    body = {"TableName": "t", "Key": {"id": {"S": "a"}}, "UpdateExpression": "SET n = :v" if FIXED else "ADD n :v"}
    retry(lambda: call("/", body, {"X-Amz-Target": "DynamoDB_20120810.UpdateItem"}))


def xml_errors():
    """Like boto3, it retries only an error that it can parse."""
    def send():
        form = urllib.parse.urlencode({"Action": "Publish", "MessageDeduplicationId": key()})
        try:
            call("/", form, {"Content-Type": "application/x-www-form-urlencoded"})
        except Failed as failure:
            assert ElementTree.fromstring(failure.args[1]).findtext("Error/Code") == "InternalFailure"
            raise
    retry(send)


def sentry():
    """It reports each failure to Sentry."""
    def send():
        try:
            call("/orders", item("lamp"))
        except Failed:
            for head, kind in [({"event_id": uuid.uuid4().hex}, "event"), ({}, "client_report")]:
                call("/api/1/envelope/", "\n".join(map(json.dumps, [head, {"type": kind}, {}])))
            raise
    retry(send)


globals()[sys.argv[1].replace("-", "_")]()
