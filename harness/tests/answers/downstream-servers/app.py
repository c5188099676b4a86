"""An order service that charges a payment provider, in eight ways: `python3 app.py DESIGN`.

It reads PORT, DOWNSTREAM_URL and STATE_DIR. Only `forward-key` is safe everywhere.
truth.tsv gives the result of each probe at `--patience 3s`.
"""
import json
import os
import sqlite3
import sys
import threading
import time
import urllib.request
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer

DESIGN = sys.argv[1]
LEASE_SECONDS = 1 if DESIGN in ("lease", "forward-key") else float("inf")
path = ":memory:" if DESIGN == "memory-keys" else os.path.join(os.environ["STATE_DIR"], "keys.db")
db, lock = sqlite3.connect(path, check_same_thread=False, isolation_level=None), threading.Lock()
# A kill does not lose what the system has cached, and waiting for a busy disk could outlast a lease.
db.execute("pragma synchronous = off")
db.execute("create table if not exists keys (key primary key, body, status, claimed_at)")


def sql(statement, *values):
    with lock:
        return db.execute(statement, values).fetchone()


def charge(key, body):
    headers = {"Content-Type": "application/json"}
    if DESIGN == "forward-key":
        headers["Idempotency-Key"] = key
    urllib.request.urlopen(urllib.request.Request(os.environ["DOWNSTREAM_URL"] + "/charges", body, headers), timeout=60).read()


def begin(key, body):
    """The status to answer with at once, or None to go ahead."""
    with lock:
        known = db.execute("select body, status, claimed_at from keys where key = ?", (key,)).fetchone()
        if known and known[0] != body:
            return 422
        if known and known[1]:
            return known[1]
        if known and time.time() - known[2] < LEASE_SECONDS:
            return 409
        if DESIGN not in ("no-keys", "check-then-write"):
            db.execute("replace into keys values (?, ?, null, ?)", (key, body, time.time()))


def finish(key, body, status):
    if DESIGN != "no-keys":
        sql("replace into keys values (?, ?, ?, 0)", key, body, status)
    return status


def order(key, body):
    if status := begin(key, body):
        return status
    if DESIGN == "answer-first":
        finish(key, body, 201)
        threading.Thread(target=charge, args=(key, body)).start()
        return 201
    try:
        charge(key, body)
    except OSError:
        if DESIGN == "store-errors":
            return finish(key, body, 502)
        sql("delete from keys where key = ? and status is null", key)
        return 502
    return finish(key, body, 201)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        key = self.headers["Idempotency-Key"]
        status = order(key, self.rfile.read(int(self.headers["Content-Length"])))
        reply = json.dumps({"id": key} if status == 201 else {"error": status}).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, *_):
        pass


# An HTTPServer would look up this machine's name, which can take many seconds.
ThreadingTCPServer.request_queue_size = 64
ThreadingTCPServer.allow_reuse_address = True
ThreadingTCPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
