"""A saga: charge, ship, and refund if the shipment fails. The refund, which seldom runs, has a new key each time.

retrylab check-client --scenario keeps-failing,response-lost -- python3 examples/saga/unsafe.py
"""

import sys
import uuid

from shop import ORDER, post

UNKNOWN = 75

if not post("/charges", lambda: f"{ORDER}-charge"):
    sys.exit(UNKNOWN)
if not post("/shipments", lambda: f"{ORDER}-shipment"):
    # A real shop would first cancel the shipment, which may have been made after all.
    post("/refunds", lambda: str(uuid.uuid4()))
    sys.exit(UNKNOWN)
