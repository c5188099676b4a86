"""The checks that stores.py runs, and what each has to come to."""

import csv
import shlex
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
SERVERS = ROOT / "harness/tests/answers/database-servers"
WORKERS = ROOT / "harness/tests/answers/workers"

ORDERS = """check-server /orders --body '{"note": "{marker}"}' --database DATABASE_URL --table orders"""
STEP_PROBES = "--probe killed-at-each-step,cut-at-each-step,raced-at-each-step"
PAYOUTS = "--database DATABASE_URL --table payouts"
INTERRUPTED = 130

Row = dict[str, str]


@dataclass
class Case:
    name: str
    folder: Path
    line: str
    status: int
    rows: list[Row] = field(default_factory=list)
    """Those of a table of answers. The report is then JSON."""

    def arguments(self) -> list[str]:
        return shlex.split(self.line)


def examples() -> list[Case]:
    cases = []
    # A safe example must not even get a warning.
    for form, flags, status in [("unsafe", "", 1), ("safe", "--strict", 0)]:
        server = f"{ORDERS} --patience 3s {flags} -- python {form}.py"
        worker = f"""check-worker --enqueue 'python add_job.py "$MARKER"' --patience 8s {flags} -- celery -A {form} worker"""
        for example, line in [("celery", worker), ("outbox", server), ("postgres", server)]:
            cases.append(Case(f"examples/{example}/{form}", ROOT / "examples" / example, line, status))
    return cases


def server_line(design: str, flags: str) -> str:
    more = "--database REDIS_URL" if design == "redis-key" else ""
    return f"{ORDERS} {more} {flags} -- python app.py {design}"


def worker_line(program: str, design: str, flags: str) -> str:
    command = f"python {program}.py {design}"
    return f"""check-worker --enqueue '{command} enqueue "$MARKER"' {flags} -- {command} work"""


def by_design(table: Path) -> dict[str, list[Row]]:
    designs: dict[str, list[Row]] = {}
    for row in csv.DictReader(table.read_text().splitlines(), delimiter="\t"):
        designs.setdefault(row["design"], []).append(row)
    return designs


def status_of(rows: list[Row]) -> int:
    return int(any(row["verdict"] == "fail" for row in rows))


def answers() -> list[Case]:
    cases = []
    for program, flags in [("tasks", ""), ("table_queue", PAYOUTS)]:
        for design, rows in by_design(WORKERS / f"{program}-truth.tsv").items():
            line = worker_line(program, design, f"{flags} --patience 8s --json")
            cases.append(Case(f"{program}/{design}", WORKERS, line, status_of(rows), rows))
    for design, rows in by_design(SERVERS / "truth.tsv").items():
        line = server_line(design, f"{STEP_PROBES} --patience 3s --json")
        cases.append(Case(f"servers/{design}", SERVERS, line, status_of(rows), rows))
    return cases


def interruptions() -> list[Case]:
    """Each holds a step inside a transaction, for far longer than it takes to notice that."""
    hold = "--probe raced-at-each-step --patience 20s"
    return [
        Case("interrupted/server", SERVERS, server_line("one-transaction", hold), INTERRUPTED),
        Case("interrupted/worker", WORKERS, worker_line("table_queue", "one-transaction", f"{PAYOUTS} {hold}"), INTERRUPTED),
    ]


def all_cases() -> list[Case]:
    return examples() + answers() + interruptions()


def mismatch(row: Row, report: Any) -> str | None:
    """How the report differs from a row of a table. A warning may stand for a pass."""
    probe = next((it for it in report["probes"] if it["name"] == row["probe"]), None)
    if probe is None:
        return f"{row['probe']} is not in the report"
    if row["verdict"] == "pass" and probe["verdict"] == "warn":
        return None
    steps = probe.get("steps") or []
    named = [step for step in steps if step["verdict"] == probe["verdict"] and step["verdict"] in ("fail", "warn")]
    found = (probe["verdict"], {step["why"] for step in named}, {step["step"].lower() for step in named})
    wanted = (row["verdict"], {row["why"]} - {""}, set(row["after_steps"].lower().split("; ")) - {""})
    if found == wanted:
        return None
    lines = [f"{row['probe']} is {found}, not {wanted}. Cause: {probe['cause']}"]
    lines += [f"    {step['step']}: {step['verdict']}, {step['why']}, {step['effects']} effects" for step in steps]
    return "\n".join(lines)
