"""Services that are slightly wrong, or right in an unusual way: `python3 app.py KIND`.

It prints the URL at which it takes POST and GET. truth.tsv gives the exit status that check-server owes each.
"""
import json
import random
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer

KIND, tickets, keys, lock = sys.argv[1], [], {}, threading.Lock()


def write(body, after=0.0):
    if after:
        threading.Timer(after, tickets.append, [json.loads(body)]).start()
    else:
        tickets.append(json.loads(body))


def claim(key, body):
    """The key's earlier record, if it has one."""
    if KIND == "narrow-race":  # a slow sign-in, then an unlocked look-up
        time.sleep(random.uniform(0.025, 0.075))
        if key not in keys:
            time.sleep(0.001)
            keys[key] = {"body": body}
            return None
    with lock:
        known = keys.get(key)
        keys.setdefault(key, {"body": body})
        return known


def submit(key, body):
    if KIND == "quoted-key" and not key.startswith('"'):
        return 400, {"detail": "The key must be a quoted string"}
    if KIND == "one-page":  # ignores keys, returns no ID, and lists only two tickets
        return write(body) or (204, None)
    known = claim(key, body)
    if known and known["body"] != body:
        return 422, {}
    if known and KIND == "late-duplicates":
        return write(body, after=0.3) or (202, {"id": key})
    if known and "reply" not in known:
        return 409, {"detail": "In progress"}
    if known:
        return (409, {"detail": "Already done", "id": key}) if KIND == "conflict-when-done" else known["reply"]
    time.sleep(0.03)
    write(body, after=random.uniform(0.01, 0.05) if KIND == "lagging-list" else 0)
    keys[key]["reply"] = {"late-duplicates": 202, "see-other": 303}.get(KIND, 201), {"id": key}
    return keys[key]["reply"]


class Handler(BaseHTTPRequestHandler):
    def answer(self, status, value):
        data = b"" if value is None else json.dumps(value).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(data)))
        if status == 303:
            self.send_header("Location", f"/tickets/{value['id']}")
        self.end_headers()
        self.wfile.write(data)

    def do_GET(self):
        self.answer(200, tickets[:2] if KIND == "one-page" else tickets)

    def do_POST(self):
        self.answer(*submit(self.headers["Idempotency-Key"], self.rfile.read(int(self.headers["Content-Length"]))))

    def log_message(self, *_):
        pass


# An HTTPServer would look up this machine's name, which can take many seconds.
ThreadingTCPServer.request_queue_size = 128
server = ThreadingTCPServer(("127.0.0.1", 0), Handler)
print(f"http://127.0.0.1:{server.server_address[1]}/tickets", flush=True)
server.serve_forever()
