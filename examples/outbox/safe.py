"""An order service that commits its email with the order, in an outbox, and sends it from there.

retrylab check-server /orders --body '{"note": "{marker}"}' --database DATABASE_URL --table orders \\
  -- python3 examples/outbox/safe.py
"""

import os
import threading
import time
from contextlib import suppress
from http.client import HTTPException

from orders import Answer, answer_to_repeat, send_email, serve
from psycopg import Connection, Error, connect


def place_order(db: Connection, key: str, note: str) -> Answer:
    if answer := answer_to_repeat(db, key, note):
        return answer
    [(order_id,)] = db.execute("insert into orders (note) values (%s) returning id", [note])
    db.execute("insert into keys values (%s, %s, %s)", [key, note, order_id])
    db.execute("insert into outbox values (%s, %s)", [key, note])
    db.commit()
    return 201, {"id": order_id}


def empty_the_outbox() -> None:
    """A row goes only once its email is sent. So an email may be sent again, and its key makes that harmless."""
    while True:
        with suppress(Error, OSError, HTTPException), connect(os.environ["DATABASE_URL"], autocommit=True) as db:
            for key, note in db.execute("select key, note from outbox").fetchall():
                send_email(key, note)
                db.execute("delete from outbox where key = %s", [key])
        time.sleep(0.1)


threading.Thread(target=empty_the_outbox, daemon=True).start()
serve(place_order)
