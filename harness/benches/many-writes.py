"""The job of the benchmark `writes`: `python3 many-writes.py WRITES ROWS`. Each write has a UUID, and that many rows."""
import http.client
import os
import sys
import uuid

rows = ", ".join(['{"n": 0}'] * int(sys.argv[2]))
connection = http.client.HTTPConnection(os.environ["BASE_URL"].removeprefix("http://"))
for _ in range(int(sys.argv[1])):
    key = str(uuid.uuid4())
    for _ in range(2):
        try:
            connection.request("POST", "/orders", f'{{"id": "{key}", "rows": [{rows}]}}'.encode(), {"Idempotency-Key": key})
            connection.getresponse().read()
            break
        except OSError:
            connection.close()
