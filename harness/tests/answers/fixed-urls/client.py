"""Posts an order to a fixed HTTPS URL, in up to three attempts: client.py LIBRARY buggy|fixed.

The buggy form makes a new key for each attempt. Nothing here knows of retrylab but INTENT_ID.
"""

import asyncio
import json
import os
import sys
import time
import uuid

URL = "https://api.shop.invalid/orders"
ORDER = {"item": "book"}


def with_urllib(key, url=URL):
    from urllib.request import Request, urlopen

    headers = {"Content-Type": "application/json", "Idempotency-Key": key}
    with urlopen(Request(url, json.dumps(ORDER).encode(), headers), timeout=2) as reply:
        json.load(reply)


def with_requests(key):
    import requests

    requests.post(URL, json=ORDER, headers={"Idempotency-Key": key}, timeout=2).raise_for_status()


def with_httpx(key):
    import httpx

    httpx.post(URL, json=ORDER, headers={"Idempotency-Key": key}, timeout=2).raise_for_status()


def with_aiohttp(key):
    import aiohttp

    async def post():
        # Without trust_env, aiohttp ignores the proxy variables.
        async with aiohttp.ClientSession(trust_env=True, raise_for_status=True) as session:
            await (await session.post(URL, json=ORDER, headers={"Idempotency-Key": key})).json()

    asyncio.run(post())


def with_boto3(key):
    import boto3
    from botocore.config import Config

    credentials = {"aws_access_key_id": "test", "aws_secret_access_key": "test", "region_name": "us-east-1"}
    no_retries = Config(retries={"total_max_attempts": 1})
    sqs = boto3.client("sqs", endpoint_url="https://sqs.cloud.invalid", config=no_retries, **credentials)
    sqs.send_message(QueueUrl="orders.fifo", MessageBody="book", MessageGroupId="a", MessageDeduplicationId=key)


def with_stripe_as_it_comes(key):
    import stripe

    stripe.api_key, stripe.api_base = "sk_test_1", "https://api.stripe.invalid"
    stripe.max_network_retries = 0
    stripe.Charge.create(amount=100, currency="eur", idempotency_key=key)


def with_stripe(key):
    import stripe

    stripe.ca_bundle_path = os.environ["SSL_CERT_FILE"]
    with_stripe_as_it_comes(key)


def with_two_hosts(key):
    # The first host always gets the right key. In the fixed form, both get the same path, body and key.
    with_urllib(os.environ["INTENT_ID"], "https://eu.shop.invalid/orders")
    with_urllib(key, "https://us.shop.invalid/orders")


send = globals()[f"with_{sys.argv[1]}"]
for attempt in range(3):
    try:
        send(os.environ["INTENT_ID"] if sys.argv[2] == "fixed" else str(uuid.uuid4()))
        sys.exit(0)
    except Exception as error:  # noqa: BLE001 - Each library raises errors of its own.
        print(repr(error), file=sys.stderr)
    time.sleep(0.2 * attempt)
sys.exit(75)
