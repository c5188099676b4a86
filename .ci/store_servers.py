"""Runs Postgres and Redis on free loopback ports, in a temporary folder, for as long as a check needs them."""

import os
import pwd
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from local_server import free_port


def comes_true(condition: Callable[[], object], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.05)
    return True


@contextmanager
def running(command: list[str], folder: str, ready: str, **options: Any) -> Iterator[None]:
    """Waits for the server's own log to say that it is ready. An open port could be another program's."""
    log = Path(folder, "log")
    with (
        log.open("w") as output,
        # In a session of its own it is spared by Ctrl-C, so that it is stopped after the checks and not under them.
        subprocess.Popen(command, cwd=folder, stdout=output, stderr=output, start_new_session=True, **options) as server,
    ):
        try:
            comes_true(lambda: ready in log.read_text() or server.poll() is not None, 60)
            if ready not in log.read_text():
                raise SystemExit(f"{command[0]} did not start:\n{log.read_text()}")
            yield
        finally:
            # To Postgres, SIGTERM would mean to wait for its clients.
            server.send_signal(signal.SIGINT)


@contextmanager
def postgres(password: str) -> Iterator[str]:
    """Gives its URL, without a database."""
    with tempfile.TemporaryDirectory(prefix="retrylab-postgres-") as folder:
        Path(folder, "password").write_text(password)
        options: dict[str, Any] = {"env": {**os.environ, "LC_ALL": "C"}}
        # Postgres refuses to run as root.
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            for path in (Path(folder), Path(folder, "password")):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
        initdb = "initdb -D data -U shop -E UTF8 --auth scram-sha-256 --pwfile password --no-sync"
        subprocess.run(initdb.split(), cwd=folder, stdout=subprocess.DEVNULL, check=True, **options)
        port = free_port()
        command = f"postgres -D data -h 127.0.0.1 -p {port} --unix_socket_directories= --fsync=off --max_connections=300"
        with running(command.split(), folder, "ready to accept connections", **options):
            yield f"postgresql://shop:{password}@127.0.0.1:{port}"


@contextmanager
def redis(password: str, databases: int) -> Iterator[str]:
    """Gives its URL, without the number of a database."""
    with tempfile.TemporaryDirectory(prefix="retrylab-redis-") as folder:
        port = free_port()
        settings = f'bind 127.0.0.1\nport {port}\nrequirepass {password}\ndatabases {databases}\nsave ""\n'
        Path(folder, "redis.conf").write_text(settings)
        with running(["redis-server", "./redis.conf"], folder, "Ready to accept connections"):
            yield f"redis://:{password}@127.0.0.1:{port}"
