"""A task that is acknowledged late so that no kill can lose it, and charges twice when it is run again.

cd examples/celery
VISIBILITY_TIMEOUT=1 retrylab check-worker --enqueue 'python3 add_job.py "$MARKER"' --patience 8s \\
  -- celery -A unsafe worker
"""

from shop import app, post_charge


@app.task(name="charge", acks_late=True)
def charge(note: str) -> None:
    # The provider is given no key, so it cannot know a repeat from a new charge.
    post_charge(note, {})
