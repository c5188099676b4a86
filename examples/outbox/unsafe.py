"""An order service that sends its email after the commit, and never sends it when it dies in between.

retrylab check-server /orders --body '{"note": "{marker}"}' --database DATABASE_URL --table orders \\
  -- python3 examples/outbox/unsafe.py
"""

from orders import Answer, answer_to_repeat, send_email, serve
from psycopg import Connection


def place_order(db: Connection, key: str, note: str) -> Answer:
    if answer := answer_to_repeat(db, key, note):
        return answer
    [(order_id,)] = db.execute("insert into orders (note) values (%s) returning id", [note])
    db.execute("insert into keys values (%s, %s, %s)", [key, note, order_id])
    db.commit()
    send_email(key, note)  # A retry is told that all is done, so it never gets here.
    return 201, {"id": order_id}


serve(place_order)
