"""An agent whose code sets the key from the action, so it is the same on every attempt.

retrylab check-client --mcp -- python3 examples/agents/safe.py
"""

import os

from loop import call_until_it_works

call_until_it_works("create_ticket", lambda: {"subject": "Printer on fire", "idempotency_key": os.environ["INTENT_ID"]})
