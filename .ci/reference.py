"""Holds the binary against what was measured of programs that need third-party packages.

Its arguments are the binary and the reference folder. The tables that need no package are in harness/tests/answers.
"""

import csv
import json
import os
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from local_server import free_port, listening

BINARY, REFERENCE = (Path(argument).resolve() for argument in sys.argv[1:3])
BODY = ("--body", '{"subject": "{marker}"}')


def report(*arguments: str | Path) -> Any:
    ran = subprocess.run([BINARY, *arguments], stdout=subprocess.PIPE, check=False)
    return json.loads(ran.stdout)


def table(name: str) -> list[dict[str, str]]:
    return list(csv.DictReader((REFERENCE / name).read_text().splitlines(), delimiter="\t"))


def agrees(row: dict[str, str], result: dict[str, Any], fields: str) -> bool:
    wrong = [field for field in fields.split() if row[field] not in ("any", str(result[field]))]
    for field in wrong:
        print(f"MISMATCH: {field} is {result[field]}, not as in {row}")
    return not wrong


def tools() -> list[bool]:
    found = report("lint", REFERENCE / "tool-definitions/github-mcp-server.json", "--json")["tools"]
    classes = Counter(tool["side_effects"] for tool in found)
    row = {"read-only": "58", "idempotent-mutating": "2", "non-idempotent-mutating": "57", "undeclared": "0"}
    return [agrees(row, classes, " ".join(row))]


def run_client(client: str, scenarios: str) -> dict[str, Any]:
    runner = sys.executable if client.endswith(".py") else "sh"
    ran = report("check-client", "--json", "--jobs", "4", "--scenario", scenarios, "--", runner, REFERENCE / "real-clients" / client)
    return {it["name"]: it["results"][0] for it in ran["scenarios"]}


def clients() -> list[bool]:
    rows = table("real-clients/truth.tsv")
    names = sorted({row["client"] for row in rows})
    scenarios = ",".join(sorted({row["scenario"] for row in rows}))
    # The clients mostly wait. But they time out after a second, so only a few may start at once.
    with ThreadPoolExecutor(2) as pool:
        results = dict(zip(names, pool.map(run_client, names, [scenarios] * len(names)), strict=True))
    return [agrees(row, results[row["client"]][row["scenario"]], "tickets calls verdict") for row in rows]


@contextmanager
def serving(*program: str | Path) -> Iterator[str]:
    """Starts a Python server on a free port, and gives the URL of its tickets."""
    port = free_port()
    server = subprocess.Popen([sys.executable, "-B", *program], env={**os.environ, "PORT": str(port)}, stderr=subprocess.DEVNULL)
    with listening(server, port) as url:
        yield f"{url}/tickets"


def probe(app: str) -> dict[str, str]:
    with serving(REFERENCE / "real-servers" / app) as url:
        crash = ("--crash-body", '{"subject": "crash-once {marker}"}')
        # A key that stays busy fails only under a patience that was given, because it may be a long lease.
        probes = report("check-server", url, "--list-url", url, *BODY, *crash, "--patience", "5s", "--json")["probes"]
    return {it["name"]: "pass" if it["verdict"] == "warn" else it["verdict"] for it in probes}


def servers() -> list[bool]:
    rows = table("real-servers/truth.tsv")
    apps = sorted({row["server"] for row in rows})
    with ThreadPoolExecutor(len(apps)) as pool:
        verdicts = dict(zip(apps, pool.map(probe, apps), strict=True))
    return [agrees(row, {"verdict": verdicts[row["server"]][row["probe"]]}, "verdict") for row in rows]


checks = tools() + clients() + servers()
print(f"{sum(checks)} passed, {checks.count(False)} failed")
sys.exit(not all(checks))
