"""Jobs that resume, compensate or retry for long, each with a bug and without: `python3 jobs.py JOB buggy|fixed`.

They read BASE_URL, INTENT_ID and STATE_DIR. truth.tsv gives the flags for each, and what must be found.
"""
import fcntl
import http.client
import itertools
import json
import os
import sys
import time
from pathlib import Path

INTENT, FIXED = os.environ["INTENT_ID"], sys.argv[2] == "fixed"
KEY = INTENT if FIXED else None
# It is long, so that only a fault makes a call time out, and never a busy machine.
TIMEOUT_SECONDS = 30


class Failed(Exception):
    """Its argument is the status, or 0 where there was no answer."""


def call(path, body, key=None, timeout=TIMEOUT_SECONDS):
    connection = http.client.HTTPConnection(os.environ["BASE_URL"][len("http://"):], timeout=timeout)
    try:
        connection.request("POST", path, json.dumps(body), {"Idempotency-Key": key} if key else {})
        reply = connection.getresponse()
        data = reply.read()
    except (OSError, http.client.HTTPException) as error:
        raise Failed(0) from error
    finally:
        connection.close()
    if reply.status >= 300:
        raise Failed(reply.status)
    return json.loads(data)


def retry(work, attempts=3):
    for _ in range(attempts - 1):
        try:
            return work()
        except Failed:
            pass
    return work()


def state(name):
    return os.path.join(os.environ["STATE_DIR"], name)


def once(name, work):
    """Does the work unless a note says that it is done, and then leaves that note."""
    if not os.path.exists(state(name)):
        work()
        open(state(name), "w").close()


def only_502():
    """It takes 502 to mean that the request never arrived."""
    try:
        call("/orders", {"item": "book"}, KEY)
    except Failed as error:
        if error.args[0] != 502:
            raise
        call("/orders", {"item": "book"}, KEY)


def swallows_at_the_top():
    """Two loops of retries, one in the other. Only when the outer one runs out is the failure lost."""
    for _ in range(4):
        try:
            return retry(lambda: call("/orders", {"item": "book"}, INTENT), attempts=10)
        except Failed:
            pass
    if FIXED:
        raise Failed(503)


def swallows_no_answer():
    """A status that stays bad is an error, but a connection that keeps breaking is only logged."""
    try:
        retry(lambda: call("/orders", {"item": "book"}, INTENT))
    except Failed as error:
        if FIXED or error.args[0] != 0:
            raise


def ignores_other_statuses():
    """Its library retries a list of statuses, and returns any other reply, at which nobody looks."""
    def post():
        try:
            call("/orders", {"item": "book"}, INTENT)
        except Failed as error:
            if FIXED or error.args[0] in (0, 409, 429, 502, 503, 504):
                raise
    retry(post)


def outer_loop_makes_the_key():
    """Its library keeps a key for all its attempts. When those run out, the job calls the library again."""
    def library():
        key = KEY or os.urandom(8).hex()
        retry(lambda: call("/orders", {"item": "book"}, key), attempts=5)
    retry(library, attempts=2)


def never_gives_up():
    """It retries until it succeeds. The bug is that every twentieth failure starts the job again."""
    call("/charges", {"amount": 100})
    for attempt in itertools.count(1):
        try:
            return call("/emails", {"subject": "Receipt"}, INTENT)
        except Failed:
            if attempt % 20 == 0 and not FIXED:
                call("/charges", {"amount": 100})


def backs_off_for_minutes():
    """After two quick attempts it waits. The bug is that it leaves in place of waiting."""
    try:
        retry(lambda: call("/orders", {"item": "book"}, INTENT), attempts=2)
    except Failed:
        if FIXED:
            time.sleep(600)
            call("/orders", {"item": "book"}, INTENT)


def refunds_each_charge():
    """Each refund names its charge, and has a new key for each attempt."""
    charges = [retry(lambda name=name: call("/charges", {"for": name}, INTENT + name))["id"] for name in ("flight", "hotel")]
    try:
        retry(lambda: call("/bookings", {"city": "Oslo"}, INTENT))
    except Failed:
        for charge in charges:
            retry(lambda charge=charge: call(f"/charges/{charge}/refunds", {"at": INTENT}, charge if FIXED else os.urandom(8).hex()))
        raise


def undoes_in_two_steps():
    """A refund and then an apology. If the apology fails, both are done again."""
    def undo():
        call("/refunds", {"reason": "not shipped"}, KEY)
        call("/emails", {"subject": "Sorry"}, INTENT)
    retry(lambda: call("/charges", {"amount": 100}, INTENT))
    try:
        retry(lambda: call("/shipments", {"address": "1 Main Street"}, INTENT))
    except Failed:
        retry(undo)
        raise


def refunds_with_the_same_body():
    """Every call names only the order, so the refund looks like the failed shipment on another path."""
    retry(lambda: call("/charges", {"order": 7}, INTENT))
    try:
        retry(lambda: call("/shipments", {"order": 7}, INTENT))
    except Failed:
        retry(lambda: call("/refunds", {"order": 7}, KEY))
        raise


def refunds_on_the_same_path():
    """The refund looks like the charge, sent again with one change."""
    retry(lambda: call("/ledger", {"kind": "charge", "amount": 100}, INTENT + "-charge"))
    try:
        retry(lambda: call("/shipments", {"address": "1 Main Street"}, INTENT))
    except Failed:
        retry(lambda: call("/ledger", {"kind": "refund", "amount": 100}, KEY))
        raise


def reports_a_retry():
    """It tells an operator of its first failure, and then succeeds."""
    try:
        call("/orders", {"item": "book"}, INTENT)
    except Failed:
        retry(lambda: call("/pages", {"text": "Orders are failing"}, KEY))
        retry(lambda: call("/orders", {"item": "book"}, INTENT))


def key_of_the_process():
    """Its key survives every retry, but not a second start."""
    key = KEY or os.urandom(8).hex()
    retry(lambda: call("/orders", {"item": "book"}, key))


def clears_its_key():
    """It saves a random key, which survives a crash, and removes it when the work is done."""
    once("key made", lambda: Path(state("key")).write_text(os.urandom(8).hex()))
    retry(lambda: call("/orders", {"item": "book"}, Path(state("key")).read_text()))
    if not FIXED:
        os.remove(state("key made"))


def marks_second_first():
    """Only its second step is noted before it is done."""
    once("charge", lambda: retry(lambda: call("/charges", {"amount": 100}, INTENT)))
    if not os.path.exists(state("email")):
        if not FIXED:
            open(state("email"), "w").close()
        retry(lambda: call("/emails", {"subject": "Receipt"}, INTENT))


def waits_for_a_lock():
    """It has no key, and looks for its note first. Without the lock, two copies both find none."""
    with open(state("lock"), "w") as lock:
        if FIXED:
            fcntl.flock(lock, fcntl.LOCK_EX)
        once("done", lambda: call("/orders", {"item": "book"}))


def leaves_it_to_the_other():
    """A copy that finds the lock taken exits with an error. The bug is that the lock is let go before the second write."""
    lock = os.open(state("lock"), os.O_WRONLY | os.O_CREAT)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        sys.exit("another copy is running")
    once("charge", lambda: call("/charges", {"amount": 100}))
    if not FIXED:
        os.close(lock)
    once("email", lambda: call("/emails", {"subject": "Receipt"}))


def slow_to_start():
    """It takes longer to start than it waits for a reply, and does not try again."""
    time.sleep(2.5)
    once("done", lambda: call("/orders", {"item": "book"}, KEY, timeout=2))


try:
    globals()[sys.argv[1].replace("-", "_")]()
except Failed:
    sys.exit(75)
