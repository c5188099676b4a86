"""An order service that commits the order before its key, and orders twice when it dies in between.

retrylab check-server /orders --body '{"note": "{marker}"}' --database DATABASE_URL --table orders \\
  -- python3 examples/postgres/unsafe.py
"""

from orders import Answer, answer_to_repeat, serve
from psycopg import Connection


def place_order(db: Connection, key: str, note: str) -> Answer:
    if answer := answer_to_repeat(db, key, note):
        return answer
    [(order_id,)] = db.execute("insert into orders (note) values (%s) returning id", [note])
    db.commit()  # From here to the next commit, there is an order that no key stands for.
    db.execute("insert into keys values (%s, %s, %s)", [key, note, order_id])
    db.commit()
    return 201, {"id": order_id}


serve(place_order)
