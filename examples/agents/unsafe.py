"""An agent that lets each attempt make up its own key, as a model does when it calls a tool again.

retrylab check-client --mcp -- python3 examples/agents/unsafe.py
"""

import uuid

from loop import call_until_it_works

call_until_it_works("create_ticket", lambda: {"subject": "Printer on fire", "idempotency_key": str(uuid.uuid4())})
