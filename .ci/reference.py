"""Holds the binary against results that were worked out or measured without it."""

import csv
import json
import os
import shlex
import statistics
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
SERVER_SCENARIOS = ("server-crash", "server-crash-early", "handler-fails", "handler-fails-early", "racing-copies")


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


def designs(*flags: str, only: tuple[str, ...] = ()) -> list[bool]:
    rows = [row for row in table("expected-servers.tsv") if not only or row["scenario"] in only]
    names = sorted({row["scenario"] for row in rows})
    ran = report("scenario", *names, "--strategy", strategies_of(rows), "--server", "all", "--json", *flags)["scenarios"]
    results = {(it["name"], result["server"], result["strategy"]): result for it in ran for result in it["results"]}
    return [
        agrees(row, results[row["scenario"], row["server"], row["strategy"]], "tickets calls duplicates outcome verdict")
        for row in rows
    ]


def searches() -> list[bool]:
    rows = table("expected-explore.tsv")
    results = {}
    for it in report("explore", "--strategy", strategies_of(rows), "--server", "all", "--faults", "2", "--json")["results"]:
        fewest = next((found["faults"] for found in it["counterexamples"] if found["verdict"] == "duplicate"), "none")
        results[it["server"], it["strategy"]] = {**it, **it["verdicts"], "fewest_to_duplicate": fewest}
    return [agrees(row, results[row["server"], row["strategy"]], " ".join(row)) for row in rows]


def strategies_of(rows: list[dict[str, str]]) -> str:
    return ",".join(sorted({row["strategy"] for row in rows}))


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


def jobs() -> list[bool]:
    """Each buggy job has to show its verdict and exit 1, and each fixed one has to exit 0."""
    agreed = []
    for row in table("real-jobs/truth.tsv"):
        for form, status in (("buggy", 1), ("fixed", 0)):
            command = [str(BINARY), "check-client", "--json", *shlex.split(row["flags"]), "--", sys.executable, "jobs.py", row["job"], form]
            ran = subprocess.run(command, cwd=REFERENCE / "real-jobs", capture_output=True, check=False)
            verdicts = {it["results"][0]["verdict"] for it in json.loads(ran.stdout)["scenarios"]}
            agreed.append(ran.returncode == status and (form == "fixed" or row["buggy_shows"] in verdicts))
            if not agreed[-1]:
                print(f"MISMATCH: {row['job']} {form} exits {ran.returncode} with {sorted(verdicts)}")
    return agreed


def act() -> list[bool]:
    client = ["act", "--profile", "{url}/agentic.json", "--input", '{"subject": "hi"}']
    client += ["--request-id", "{intent_id}", "--ledger", "{state_dir}/ledger"]
    ran = report("check-client", "--scenario", "all", "--json", "--", BINARY, *client)["scenarios"]
    results = {it["name"]: it["results"][0] for it in ran}
    # A real process cannot be made to sleep through a day.
    rows = [row for row in table("expected-scenarios.tsv") if row["strategy"] == "agentic" and row["scenario"] != "expired"]
    return [agrees(row, results[row["scenario"]], "tickets calls outcome verdict") for row in rows]


@contextmanager
def serving(*program: str | Path) -> Iterator[str]:
    """Starts a Python server on a free port, and gives the URL of its tickets."""
    port = free_port()
    server = subprocess.Popen([sys.executable, "-B", *program], env={**os.environ, "PORT": str(port)}, stderr=subprocess.DEVNULL)
    with listening(server, port) as url:
        yield f"{url}/tickets"


def probe(app: str) -> dict[str, str]:
    with serving(REFERENCE / "real-servers" / app) as url:
        probes = report("check-server", url, "--list-url", url, *BODY, "--crash-body", '{"subject": "crash-once {marker}"}', "--json")["probes"]
    return {it["name"]: "pass" if it["verdict"] == "warn" else it["verdict"] for it in probes}


def subtle_server(row: dict[str, str]) -> bool:
    with serving(REFERENCE / "subtle-servers/app.py", row["kind"]) as url:
        command = [str(BINARY), "check-server", url, "--list-url", url, *BODY, *shlex.split(row["flags"])]
        return agrees(row, {"exit": subprocess.run(command, capture_output=True, check=False).returncode}, "exit")


def downstream_server(design: str) -> list[bool]:
    ran = report("check-server", "/orders", *BODY, "--patience", "3s", "--json", "--", sys.executable, REFERENCE / "downstream-servers/app.py", design)
    probes = {it["name"]: it for it in ran["probes"]}
    agreed = []
    for row in table("downstream-servers/truth.tsv"):
        if row["design"] == design:
            # How many duplicates there are beyond the first depends on how often the key is retried.
            effects = int(row["effects"]) if int(row["effects"]) > 2 and probes[row["probe"]]["effects"] > 1 else probes[row["probe"]]["effects"]
            agreed.append(agrees(row, {**probes[row["probe"]], "effects": effects}, "verdict effects"))
    likeness = {"answer-first": None, "forward-key": "fenced-lease"}.get(design, design)
    named = ran["behaves_like"] and ran["behaves_like"]["design"]
    return [*agreed, agrees({"design": str(likeness)}, {"design": named}, "design")]


def subtle_and_downstream_servers() -> list[bool]:
    designs = sorted({row["design"] for row in table("downstream-servers/truth.tsv")})
    # These checks spend most of their time waiting.
    with ThreadPoolExecutor(3) as pool:
        subtle = list(pool.map(subtle_server, table("subtle-servers/truth.tsv")))
        return subtle + [agreed for checks in pool.map(downstream_server, designs) for agreed in checks]


def servers() -> list[bool]:
    rows = table("real-servers/truth.tsv")
    apps = sorted({row["server"] for row in rows})
    with ThreadPoolExecutor(2) as pool:
        verdicts = dict(zip(apps, pool.map(probe, apps), strict=True))
    return [agrees(row, {"verdict": verdicts[row["server"]][row["probe"]]}, "verdict") for row in rows]


def load(row: dict[str, str]) -> bool:
    """Both sides are means of 40 seeds, so they may differ by some of their joint standard error."""
    seeds = ",".join(str(seed) for seed in range(1, 41))
    runs = report("lab", "--json", *row["flags"].split(), "--sweep", f"seed={seeds}")["results"]
    means = {}
    for figure in [column for column in row if column != "flags"]:
        values = [run[figure] for run in runs]
        # The table has four digits.
        margin = 4 * statistics.stdev(values) * (2 / len(values)) ** 0.5 + 5e-4 * float(row[figure])
        mean = statistics.mean(values)
        means[figure] = row[figure] if abs(mean - float(row[figure])) <= margin else mean
    return agrees(row, means, " ".join(means))


def loads() -> list[bool]:
    return [load(row) for row in table("expected-load.tsv")]


checks = scenarios() + scenarios("--wire") + designs() + designs("--wire", only=SERVER_SCENARIOS) + searches()
checks += loads() + tools() + clients() + jobs() + act() + servers() + subtle_and_downstream_servers()
print(f"{sum(checks)} passed, {checks.count(False)} failed")
sys.exit(not all(checks))
