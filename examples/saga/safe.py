"""The same saga, whose refund has a key from the order, as its other steps do.

retrylab check-client --scenario keeps-failing,response-lost -- python3 examples/saga/safe.py
"""

import sys

from shop import ORDER, post

UNKNOWN = 75

if not post("/charges", lambda: f"{ORDER}-charge"):
    sys.exit(UNKNOWN)
if not post("/shipments", lambda: f"{ORDER}-shipment"):
    # A real shop would first cancel the shipment, which may have been made after all.
    post("/refunds", lambda: f"{ORDER}-refund")
    sys.exit(UNKNOWN)
