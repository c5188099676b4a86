"""Holds the binary against agents, a server and a conformance suite that are built on the official MCP SDKs.

Its arguments are the binary, the folder with those programs and their node_modules, and Node 22 or later.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from local_server import free_port, listening

BINARY, FOLDER, NODE = (Path(argument).absolute() for argument in sys.argv[1:4])
AGENTS = ([sys.executable, str(FOLDER / "agent.py")], [str(NODE), str(FOLDER / "agent.mjs")])
SERVER = [sys.executable, str(FOLDER / "server.py")]
SCRATCH = tempfile.TemporaryDirectory()
EFFECTS = Path(SCRATCH.name) / "effects"
EFFECTS.touch()
os.environ["EFFECTS"] = str(EFFECTS)
COUNT = ["--count-cmd", 'grep -c "$MARKER" "$EFFECTS"']


def run(command: str, *arguments: str) -> tuple[int, Any]:
    ran = subprocess.run([BINARY, command, "--mcp", "--json", *arguments], capture_output=True, check=False)
    return ran.returncode, json.loads(ran.stdout)


def holds(is_right: bool, what: str) -> bool:
    if not is_right:
        print(f"MISMATCH: {what}")
    return is_right


@contextmanager
def http_server() -> Iterator[str]:
    port = free_port()
    server = subprocess.Popen([*SERVER, str(port)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    with listening(server, port) as url:
        yield f"{url}/mcp"


def agents(transport: str, *flags: str, safe_in: str = "default") -> list[bool]:
    checks = []
    for agent in AGENTS:
        for mode, is_safe in (("no-key", False), ("fresh-key", False), ("intent-key", True), ("once", True)):
            # Starting an SDK is slow, and one scenario is enough to find a duplicate.
            scenarios = ["--scenario", safe_in if is_safe else "response-lost"]
            status, report = run("check-client", *flags, *scenarios, "--", *agent, transport, mode)
            verdicts = {it["name"]: it["results"][0]["verdict"] for it in report["scenarios"]}
            is_right = status == 0 if is_safe else status == 1 and verdicts["response-lost"] == "duplicate"
            checks.append(holds(is_right, f"{agent[1]} {transport} {mode} {flags} exits {status} with {verdicts}"))
    return checks


def tools(*server: str) -> list[bool]:
    checks = []
    for tool, failing in (("create_ticket", None), ("racy", "concurrent"), ("ignores_key", "repeat")):
        arguments = ["--tool", tool, "--args", '{"subject": "{marker}", "idempotency_key": "{key}"}']
        status, report = run("check-server", *arguments, *COUNT, "--patience", "2s", *server)
        verdicts = {it["name"]: it["verdict"] for it in report["probes"]}
        is_right = status == 0 if failing is None else verdicts[failing] == "fail"
        checks.append(holds(is_right, f"{tool} at {server} exits {status} with {verdicts}"))
    names = [tool["name"] for tool in run("lint", *server)[1]["tools"]]
    return [*checks, holds(names == ["create_ticket", "racy", "ignores_key"], f"lint of {server} reads {names}")]


def conformance() -> list[bool]:
    suite = FOLDER / "node_modules/@modelcontextprotocol/conformance/dist/index.js"
    checks = []
    with subprocess.Popen([BINARY, "serve", "--mcp", "--quiet", "--port", "0"], stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().strip() if server.stdout else ""
            for scenario in ("server-initialize", "ping", "tools-list", "dns-rebinding-protection", "server-sse-multiple-streams"):
                command = [str(NODE), str(suite), "server", "--url", url, "--scenario", scenario]
                ran = subprocess.run(command, cwd=SCRATCH.name, capture_output=True, text=True, check=False)
                checks.append(holds(ran.returncode == 0, f"conformance {scenario}: {ran.stdout}{ran.stderr}"))
        finally:
            server.kill()
    return checks


checks = conformance() + agents("http") + agents("stdio") + tools("--", *SERVER, "stdio")
with http_server() as url:
    # Runs behind --upstream go one at a time, so these are the scenarios that differ most.
    scenarios = "response-lost,slow-timeout,truncated-response,handler-fails"
    checks += tools(url) + agents("http", "--upstream", url, *COUNT, safe_in=scenarios)
print(f"{sum(checks)} passed, {checks.count(False)} failed")
sys.exit(not all(checks))
