"""Holds check-server and check-worker against real Postgres and Redis, which it starts from PATH.

Every check gets a database of its own in each. Whatever its result, it must leave no process and no
connection behind, and must not print the password.
"""

import argparse
import json
import os
import secrets
import signal
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path

import psycopg
import store_servers
from store_cases import INTERRUPTED, Case, all_cases, mismatch
from store_servers import comes_true

LONGEST_CHECK_SECONDS = 240
# All that a check starts inherits this variable, and is found by it.
TAG = "STORES_CHECK"
HELD_IN_A_TRANSACTION = "state = 'idle in transaction' and state_change < now() - interval '2 seconds'"


def processes_with(tag: str) -> list[int]:
    found = []
    for path in Path("/proc").glob("[0-9]*/environ"):
        with suppress(OSError):
            if f"{TAG}={tag}".encode() in path.read_bytes().split(b"\0"):
                found.append(int(path.parent.name))
    return found


@dataclass
class Driver:
    binary: Path
    password: str
    postgres_url: str
    redis_url: str
    verbose: bool
    stopping: threading.Event = field(default_factory=threading.Event)

    def run(self, number: int, case: Case) -> bool:
        started = time.monotonic()
        database = f"check_{number}"
        with psycopg.connect(f"{self.postgres_url}/postgres", autocommit=True) as admin:
            admin.execute(f"create database {database}")
            problems, output = self.check(case, number, database, admin)
            admin.execute(f"drop database {database} with (force)")
        lines = [f"{'WRONG' if problems else 'right'}  {time.monotonic() - started:3.0f} s  {case.name}"]
        lines += [f"  {problem}" for problem in problems]
        if self.verbose or (problems and not case.rows):
            lines.append(output)
        print("\n".join(lines), flush=True)
        return not problems

    def check(self, case: Case, number: int, database: str, admin: psycopg.Connection) -> tuple[list[str], str]:
        """Returns what is wrong, and all that retrylab printed."""

        def connections(condition: str = "true") -> list[tuple[str, ...]]:
            clients = "select state, query from pg_stat_activity where datname = %s and backend_type = 'client backend'"
            return admin.execute(f"{clients} and {condition}", [database]).fetchall()

        tag = secrets.token_hex(8)
        problems = []
        with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
            command = [str(self.binary), *case.arguments()]
            environment = self.environment(number, database, tag)
            check = subprocess.Popen(command, cwd=case.folder, env=environment, stdin=subprocess.DEVNULL, stdout=out, stderr=err)

            def is_over() -> bool:
                return check.poll() is not None or self.stopping.is_set()

            if case.status == INTERRUPTED:
                if not comes_true(lambda: is_over() or connections(HELD_IN_A_TRANSACTION), LONGEST_CHECK_SECONDS):
                    problems.append("no step was held")
            elif not comes_true(is_over, LONGEST_CHECK_SECONDS):
                problems.append(f"it was still running after {LONGEST_CHECK_SECONDS} s")
            # This does nothing to a check that has ended.
            check.send_signal(signal.SIGINT)
            if not comes_true(lambda: check.poll() is not None, 10):
                problems.append("it did not end on SIGINT")
                check.kill()
            status = check.wait()
            out.seek(0)
            err.seek(0)
            stdout, stderr = out.read(), err.read()

        # A killed process takes a moment to go, and Postgres another to notice.
        if not comes_true(lambda: not processes_with(tag), 2):
            problems.append(f"processes are left: {processes_with(tag)}")
        if not comes_true(lambda: not connections(), 5):
            problems.append(f"connections are left: {connections()}")
        for process in processes_with(tag):
            with suppress(ProcessLookupError):
                os.kill(process, signal.SIGKILL)

        if self.password in stdout + stderr:
            problems.append("it printed the password")
        if status != case.status:
            problems.append(f"it exited {status}, not {case.status}")
        if case.rows:
            try:
                report = json.loads(stdout)
                problems += filter(None, (mismatch(row, report) for row in case.rows))
            except json.JSONDecodeError:
                problems.append(f"it printed no JSON:\n{stderr}")
        return problems, stdout + stderr

    def environment(self, number: int, database: str, tag: str) -> dict[str, str]:
        return {
            **os.environ,
            TAG: tag,
            "DATABASE_URL": f"{self.postgres_url}/{database}",
            "REDIS_URL": f"{self.redis_url}/{number}",
            "VISIBILITY_TIMEOUT": "1",
            "PYTHONDONTWRITEBYTECODE": "1",
            # So `python` and `celery` are those of this environment.
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("names", nargs="*", help="only these: servers/outbox, all of tasks, each one-transaction, or 'claim-*'")
    parser.add_argument("--safe", action="store_true", help="only the designs and examples that have to pass")
    parser.add_argument("--repeat", type=int, default=1, metavar="N", help="run each N times")
    parser.add_argument("--jobs", type=int, default=4, metavar="N", help="how many checks go on at once")
    parser.add_argument("--verbose", action="store_true", help="print every report")
    options = parser.parse_intermixed_args()

    def is_named(case: Case, name: str) -> bool:
        return fnmatch(f"/{case.name}/", f"*/{name}/*")

    cases = [case for case in all_cases() if case.status == 0 or not options.safe]
    for name in options.names:
        if not any(is_named(case, name) for case in cases):
            parser.error(f"there is no {name} among {', '.join(case.name for case in cases)}")
    if options.repeat < 1 or options.jobs < 1:
        parser.error("--repeat and --jobs must be at least 1")
    if options.names:
        cases = [case for case in cases if any(is_named(case, name) for name in options.names)]
    cases *= options.repeat

    # These too then unwind the stack, which stops the servers.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    password = secrets.token_hex(12)
    with store_servers.postgres(password) as postgres_url, store_servers.redis(password, len(cases)) as redis_url:
        driver = Driver(options.binary.resolve(), password, postgres_url, redis_url, options.verbose)
        pool = ThreadPoolExecutor(options.jobs)
        try:
            results = list(pool.map(driver.run, range(len(cases)), cases))
        finally:
            driver.stopping.set()
            pool.shutdown(cancel_futures=True)
    rows = sum(len(case.rows) for case in cases)
    print(f"{sum(results)} passed, {results.count(False)} failed, with {rows} rows of answers")
    return int(not all(results))


sys.exit(main())
