"""Holds the binary against results that were worked out or measured without it."""

import csv
import json
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Any

BINARY, REFERENCE = (Path(argument).resolve() for argument in sys.argv[1:3])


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


def scenarios(*flags: str) -> list[bool]:
    ran = report("scenario", "all", "--strategy", "all", "--json", *flags)["scenarios"]
    results = {(it["name"], result["strategy"]): result for it in ran for result in it["results"]}
    return [
        agrees(row, results[row["scenario"], row["strategy"]], "tickets calls duplicates outcome verdict")
        for row in table("expected-scenarios.tsv")
    ]


def tools() -> list[bool]:
    found = report("lint", REFERENCE / "tool-definitions/github-mcp-server.json", "--json")["tools"]
    classes = Counter(tool["side_effects"] for tool in found)
    row = {"read-only": "58", "idempotent-mutating": "2", "non-idempotent-mutating": "57", "undeclared": "0"}
    return [agrees(row, classes, " ".join(row))]


def clients() -> list[bool]:
    rows = table("real-clients/truth.tsv")
    results = {}
    for client in sorted({row["client"] for row in rows}):
        runner = sys.executable if client.endswith(".py") else "sh"
        ran = report("check-client", "--json", "--jobs", "4", "--", runner, REFERENCE / "real-clients" / client)
        results.update({(client, it["name"]): it["results"][0] for it in ran["scenarios"]})
    return [agrees(row, results[row["client"], row["scenario"]], "tickets calls verdict") for row in rows]


checks = scenarios() + scenarios("--wire") + tools() + clients()
print(f"{sum(checks)} passed, {checks.count(False)} failed")
sys.exit(not all(checks))
