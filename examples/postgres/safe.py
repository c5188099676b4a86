"""An order service that commits the order and its key together, so that it has both or neither.

retrylab check-server /orders --body '{"note": "{marker}"}' --database DATABASE_URL --table orders \\
  -- python3 examples/postgres/safe.py
"""

from orders import Answer, answer_to_repeat, serve
from psycopg import Connection


def place_order(db: Connection, key: str, note: str) -> Answer:
    if answer := answer_to_repeat(db, key, note):
        return answer
    [(order_id,)] = db.execute("insert into orders (note) values (%s) returning id", [note])
    db.execute("insert into keys values (%s, %s, %s)", [key, note, order_id])
    db.commit()
    return 201, {"id": order_id}


serve(place_order)
