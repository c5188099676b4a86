"""Adds one job to the queue: python3 add_job.py NOTE"""

import sys

from shop import app

app.send_task("charge", args=[sys.argv[1]])
