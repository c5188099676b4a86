"""What safe.py and unsafe.py share: the tables, the answer to a repeat, the email, and the HTTP server."""

import json
import os
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.request import Request, urlopen

import psycopg
from psycopg import Connection

Answer = tuple[int, dict[str, object]]

TABLES = """
create table if not exists orders (id serial primary key, note text not null);
create table if not exists keys (key text primary key, note text not null, order_id int references orders);
create table if not exists outbox (key text primary key, note text not null);
"""


def answer_to_repeat(db: Connection, key: str, note: str) -> Answer | None:
    """Returns None if the key is new. It is then ours until the transaction ends."""
    if db.execute("select pg_try_advisory_xact_lock(hashtextextended(%s, 0))", [key]).fetchone() != (True,):
        return 409, {"error": "still running"}
    known = db.execute("select note, order_id from keys where key = %s", [key]).fetchone()
    if not known:
        return None
    first_note, order_id = known
    if first_note != note:
        return 422, {"error": "this key was used with another body"}
    return 201, {"id": order_id}


def send_email(key: str, note: str) -> None:
    headers = {"Content-Type": "application/json", "Idempotency-Key": f"email-{key}"}
    body = json.dumps({"text": f"Thank you for your order: {note}"}).encode()
    urlopen(Request(os.environ["DOWNSTREAM_URL"] + "/emails", body, headers), timeout=30).close()


def serve(place_order: Callable[[Connection, str, str], Answer]) -> None:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            note = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["note"]
            try:
                with psycopg.connect(os.environ["DATABASE_URL"]) as db:
                    status, reply = place_order(db, self.headers["Idempotency-Key"], note)
            except (psycopg.OperationalError, OSError):
                status, reply = 503, {"error": "try again with the same key"}
            body = json.dumps(reply).encode()
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with psycopg.connect(os.environ["DATABASE_URL"]) as db:
        db.execute(TABLES)
    ThreadingHTTPServer.request_queue_size = 64
    ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
