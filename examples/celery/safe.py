"""A task whose key is its own ID, which stays the same when it is retried or handed out again.

cd examples/celery
VISIBILITY_TIMEOUT=1 retrylab check-worker --enqueue 'python3 add_job.py "$MARKER"' --patience 8s \\
  -- celery -A safe worker
"""

from celery import current_task
from shop import app, post_charge


@app.task(name="charge", acks_late=True, autoretry_for=(OSError,), retry_backoff=True, max_retries=10)
def charge(note: str) -> None:
    post_charge(note, {"Idempotency-Key": f"charge-{current_task.request.id}"})
