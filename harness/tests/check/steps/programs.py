"""The programs whose steps the tests disturb. They need nothing but Python.

`store FILE` is a database with a protocol of its own: a line of SQL in, and a line of JSON out.
`server HABIT...` takes orders and keeps them there. `worker HABIT...` takes jobs from files in STATE_DIR.
"""

import contextlib
import fcntl
import itertools
import json
import os
import socket
import sqlite3
import sys
import threading
import time
import urllib.request
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import StreamRequestHandler, TCPServer, ThreadingTCPServer
from urllib.parse import parse_qsl, urlsplit

HABITS = sys.argv[2:]
REQUESTS = itertools.count()
POOL = threading.Semaphore(
    1 if "one-connection" in HABITS else 3 if "small-pool" in HABITS else 1000
)


class Store(StreamRequestHandler):
    def handle(self):
        with contextlib.closing(
            sqlite3.connect(sys.argv[2], timeout=600, isolation_level=None)
        ) as db:
            db.executescript(
                "pragma synchronous = off; create table if not exists keys (key primary key, state);"
            )
            db.execute("create table if not exists orders (note)")
            for line in self.rfile:
                self.wfile.write(
                    json.dumps(db.execute(*json.loads(line)).fetchall()).encode()
                    + b"\n"
                )


@contextlib.contextmanager
def database():
    url = urlsplit(os.environ["STORE_URL"])
    with (
        POOL,
        socket.create_connection((url.hostname, url.port)) as link,
        link.makefile("rb") as replies,
    ):

        def sql(statement, *values):
            link.sendall(json.dumps([statement, values]).encode() + b"\n")
            return json.loads(replies.readline())

        yield sql


def order(sql, key, note):
    if "warms-up" in HABITS and next(REQUESTS) < 2:
        sql("select sqlite_version()")
    state = sql("select state from keys where key = ?", key)
    if "claims" in HABITS and not state:
        sql("insert into keys values (?, 'running')", key)
    elif state:
        return 201 if state == [["done"]] else 409
    if "transaction" in HABITS:
        sql("begin immediate")
        if sql("select state from keys where key = ?", key) == [["done"]]:
            return 201
    sql("insert into orders values (?)", note)
    sql("replace into keys values (?, 'done')", key)
    if "transaction" in HABITS:
        sql("commit")
    return 201


def email(key, note):
    headers = {"Idempotency-Key": key} if "key" in HABITS else {}
    body = f"note={note}".encode()
    if "no-marker" in HABITS:
        # The key is disguised, so that nothing in the call shows whose it is.
        headers, body = {"Idempotency-Key": key[::-1]}, b"to=me"
    url = os.environ["DOWNSTREAM_URL"] + "/emails"
    urllib.request.urlopen(
        urllib.request.Request(url, body, headers), timeout=600
    ).read()


class Orders(BaseHTTPRequestHandler):
    def do_GET(self):
        with database() as sql:
            self.answer(200, sql("select note from orders"))

    def do_POST(self):
        form = dict(
            parse_qsl(
                self.rfile.read(int(self.headers["Content-Length"] or 0)).decode()
            )
        )
        key, note = (
            form.get("token", self.headers["Idempotency-Key"]),
            form.get("note", self.path),
        )
        if "needs-cart" in HABITS and not Path(os.environ["STATE_DIR"], key).exists():
            return self.answer(404, {})
        try:
            with database() as sql:
                status = order(sql, key, note)
            if "emails" in HABITS:
                email(key, note)
        except (OSError, ValueError):
            status = 500
        return self.answer(status, {})

    def answer(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


def work_on(job):
    """A job's time of change is the end of its lease."""
    if job.stat().st_mtime > time.time():
        return
    os.utime(job, (0, time.time() + 1))
    if "deletes-first" in HABITS:
        job.unlink()
    headers = {"Idempotency-Key": job.name} if "key" in HABITS else {}
    body = b"amount=5" if "no-marker" in HABITS else f"note={job.name}".encode()
    urllib.request.urlopen(
        urllib.request.Request(os.environ["PAYMENTS"] + "/charges", body, headers),
        timeout=600,
    ).read()
    job.unlink(missing_ok=True)


def work():
    if "alone" in HABITS:
        fcntl.flock(
            os.open(os.environ["STATE_DIR"], os.O_RDONLY), fcntl.LOCK_EX | fcntl.LOCK_NB
        )
    while True:
        for job in Path(os.environ["STATE_DIR"]).iterdir():
            try:
                work_on(job)
            except OSError:
                if "ends-after-error" in HABITS:
                    job.unlink()
                    os._exit(1)
        time.sleep(0.1)


TCPServer.request_queue_size = 64
ThreadingTCPServer.daemon_threads = True
if sys.argv[1] == "store":
    store = ThreadingTCPServer(("127.0.0.1", 0), Store)
    print(store.server_address[1], flush=True)
    store.serve_forever()
elif sys.argv[1] == "server":
    kind = TCPServer if "one-thread" in HABITS else ThreadingTCPServer
    kind(("127.0.0.1", int(os.environ["PORT"])), Orders).serve_forever()
else:
    work()
