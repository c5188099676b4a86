"""What safe.py and unsafe.py share: durable keys, an atomic claim, and a lease on that claim."""

import os
import sqlite3
import threading
import time
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

LEASE_SECONDS = 1

lock = threading.Lock()
database = sqlite3.connect(os.path.join(os.environ["STATE_DIR"], "keys.db"), isolation_level=None, check_same_thread=False)
database.execute("create table if not exists keys (key primary key, body, claimed_at, reply)")


def claim(key: str, body: bytes) -> tuple[int, bytes] | None:
    """Returns the answer to a repeat, or None once the key is ours to work on."""
    with lock:
        known = database.execute("select body, claimed_at, reply from keys where key = ?", (key,)).fetchone()
        if known:
            first_body, claimed_at, reply = known
            if first_body != body:
                return 422, b'{"error": "this key was used with another body"}'
            if reply:
                return 201, reply
            if time.time() - claimed_at < LEASE_SECONDS:
                return 409, b'{"error": "still running"}'
        database.execute("replace into keys values (?, ?, ?, null)", (key, body, time.time()))
        return None


def order(key: str, body: bytes, charge: Callable[[str, bytes], bytes]) -> tuple[int, bytes]:
    if answer := claim(key, body):
        return answer
    try:
        reply = charge(key, body)
    except OSError:
        # The charge may have been made, so the claim stays until its lease runs out.
        return 502, b'{"error": "the provider failed; try again"}'
    with lock:
        database.execute("update keys set reply = ? where key = ?", (reply, key))
    return 201, reply


def serve(charge: Callable[[str, bytes], bytes]) -> None:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers["Content-Length"]))
            status, reply = order(self.headers["Idempotency-Key"], body, charge)
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(reply)))
            self.end_headers()
            self.wfile.write(reply)

    ThreadingHTTPServer.request_queue_size = 64
    ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
