"""Runs the steps of action.yml on pull requests of a real git repository, with a stand-in for GitHub's API.

Usage: action.py WHEEL, with that wheel's retrylab on the PATH.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import parse_qs, urlsplit

import yaml

ROOT = Path(__file__).resolve().parent.parent
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
BOT = {"login": "github-actions[bot]"}


class GitHub(BaseHTTPRequestHandler):
    """The comments of pull request 7. The token `write` may change them, and any other may only read."""

    comments: ClassVar[list[dict[str, Any]]] = []

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        assert url.path == "/repos/me/shop/issues/7/comments"
        query = parse_qs(url.query)
        size, page = min(int(query["per_page"][0]), 100), int(query["page"][0])
        numbered = [{"id": number, **comment} for number, comment in enumerate(self.comments)]
        self.reply(200, numbered[(page - 1) * size : page * size])

    def do_POST(self) -> None:
        assert self.path == "/repos/me/shop/issues/7/comments"
        if body := self.allowed_body():
            self.comments.append({"user": BOT, "body": body})
            self.reply(201, {})

    def do_PATCH(self) -> None:
        number = int(self.path.removeprefix("/repos/me/shop/issues/comments/"))
        if body := self.allowed_body():
            self.comments[number]["body"] = body
            self.reply(200, {})

    def allowed_body(self) -> str | None:
        body: str = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["body"]
        if self.headers["Authorization"] != "Bearer write":
            self.reply(403, {"message": "Resource not accessible by integration"})
        elif len(body) > 65_536:
            self.reply(422, {"message": "Validation Failed"})
        else:
            return body
        return None

    def reply(self, status: int, content: object) -> None:
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())

    def log_message(self, *_: object) -> None:
        pass


@dataclass
class Ran:
    status: int
    log: str
    summary: str


def shell(folder: Path, line: str) -> str:
    return subprocess.check_output(["bash", "-ec", line], cwd=folder, text=True).strip()


def run_action(checkout: Path, event: dict[str, str], token: str = "write", **inputs: str) -> Ran:
    """Does what a runner does, for the few expressions that action.yml has."""
    temporary = Path(tempfile.mkdtemp())
    outputs, summary = temporary / "outputs", temporary / "summary"
    context = {"github.token": token, "toJSON(matrix)": "null"}
    context |= {f"github.event.pull_request.{name}": value for name, value in event.items()}
    context |= {f"inputs.{name}": inputs.get(name, about.get("default")) for name, about in ACTION["inputs"].items()}
    files = {"RUNNER_TEMP": str(temporary), "GITHUB_OUTPUT": str(outputs), "GITHUB_STEP_SUMMARY": str(summary)}
    outputs.touch()
    summary.touch()

    status, log = 0, ""
    for step in ACTION["runs"]["steps"]:
        if "if" in step:
            condition = re.fullmatch(r"\$\{\{ !cancelled\(\) && (\S+) == 'true' }}", step["if"])
            assert condition, step["if"]
            if context.get(condition[1]) != "true":
                continue
        own = {name: context.get(expression.strip("${ }"), "") for name, expression in step["env"].items()}
        command = ["bash", "-eo", "pipefail", "-c", step["run"]]
        env = {**os.environ, **files, **own}
        done = subprocess.run(command, cwd=checkout, env=env, capture_output=True, text=True, check=False)
        status, log = status or done.returncode, log + done.stdout + done.stderr
        for line in outputs.read_text().splitlines():
            name, value = line.split("=", 1)
            context[f"steps.check.outputs.{name}"] = value
    assert context.get("steps.check.outputs.status", str(status)) == str(status), log
    return Ran(status, log, summary.read_text())


def expect(ran: Ran, status: int, words: str) -> None:
    assert ran.status == status and words in ran.summary, ran


def commit(origin: Path, settings: str) -> str:
    (origin / "mine.toml").write_text(f"name = 'mine'\n{settings}\n")
    return shell(origin, "retrylab snapshot --update >/dev/null; git add -A; git commit -qm edit; git rev-parse HEAD")


def pull_request(origin: Path, settings: str, depth: str = "--depth=1") -> tuple[Path, dict[str, str]]:
    """Changes the strategy on a branch, and checks its merge into main out as actions/checkout does."""
    shell(origin, "git checkout -q -B topic main")
    head = commit(origin, settings)
    shell(origin, "git checkout -q -B merged main; git merge -q --no-ff -m merge topic")
    checkout = Path(tempfile.mkdtemp())
    shell(checkout, f"git clone -q {depth} --branch merged {origin.as_uri()} .")
    # The event names an older base than the one that was merged, as it does after main has moved on.
    return checkout, {"number": "7", "head.sha": head, "base.sha": shell(origin, "git rev-parse main~")}


def check_without_a_pull_request(wheel: str) -> None:
    clients = ROOT / "examples/clients"
    check = "check-client --scenario response-lost -- python3"
    expect(run_action(clients, {}, arguments=f'{check} "safe.py"', wheel=wheel), 0, "Passed")
    expect(run_action(clients, {}, arguments=f"{check} unsafe.py", comment="true"), 1, "duplicate")
    expect(run_action(clients, {}, arguments="check-client --no-such-flag"), 2, "no-such-flag")
    assert not GitHub.comments


def check_the_base(origin: Path) -> None:
    checkout, event = pull_request(origin, "key = 'none'")
    main = shell(origin, "git rev-parse --short main")
    expect(run_action(checkout, {}, arguments="snapshot"), 0, "Passed")
    expect(run_action(checkout, event, arguments="snapshot", comment="false"), 1, f"duplicate is new since {main}")
    expect(run_action(checkout, event, arguments="snapshot --base=HEAD", comment="false"), 0, "as in HEAD")
    # A checkout that is not the merge has only the event to go by, and there the key was dropped already.
    shell(checkout, "git fetch -q --depth=1 origin topic; git checkout -q FETCH_HEAD")
    expect(run_action(checkout, event, arguments="snapshot", comment="false"), 0, event["base.sha"][:7])

    checkout, event = pull_request(origin, "key = 'none'", depth="")
    expect(run_action(checkout, event, arguments="snapshot", comment="false"), 1, "duplicate is new")
    assert shell(checkout, "git rev-parse --is-shallow-repository") == "false"

    checkout, event = pull_request(origin, "key = 'none'")
    shell(checkout, "git remote remove origin")
    expect(run_action(checkout, event, arguments="snapshot", comment="false"), 2, "fetch-depth")
    assert not GitHub.comments


def check_the_comment(origin: Path) -> None:
    comments = GitHub.comments
    checkout, event = pull_request(origin, "key = 'none'")
    from_fork = run_action(checkout, event, token="read", arguments="snapshot")
    assert from_fork.status == 1 and "::warning::" in from_fork.log and not comments, from_fork
    run_action(checkout, event, arguments="snapshot")
    [own] = comments
    assert "**Failed:** duplicate is new" in own["body"].splitlines()[2]

    # Copies of it by others fill the first pages.
    failed = own["body"]
    others: list[dict[str, Any]] = [{"user": {"login": "someone"}, "body": failed} for _ in range(198)]
    others += [{"user": None, "body": failed}, {"user": BOT, "body": f"Another tool quotes {failed}"}]
    comments[:0] = others
    checkout, event = pull_request(origin, "backoff = '600ms'")
    expect(run_action(checkout, event, token="read", arguments="snapshot"), 0, "Passed")
    expect(run_action(checkout, event, arguments="snapshot"), 0, "Passed")
    assert "Passed" in own["body"] and event["head.sha"] in own["body"]
    assert run_action(checkout, event, arguments="snapshot", wheel="missing.whl").status != 0
    assert "No report" in own["body"]
    run_action(checkout, event, arguments="snapshot")
    (checkout / "retrylab.toml").write_text("mistake = 1")
    expect(run_action(checkout, event, arguments="snapshot"), 2, "mistake")
    assert "No report" in own["body"]
    assert len(comments) == 201 and all(comment["body"].endswith(failed) for comment in others)

    # Another command comments only if it is asked to. Other arguments and another job get comments of their own.
    long_report = "scenario all --strategy all --trace"
    run_action(checkout, event, arguments=long_report)
    assert len(comments) == 201
    run_action(checkout, event, arguments=long_report, comment="true")
    assert len(comments) == 202 and "cut off" in comments[-1]["body"]
    os.environ["GITHUB_JOB"] = "another"
    run_action(checkout, event, arguments="snapshot")
    assert len(comments) == 203


def main() -> None:
    with tempfile.TemporaryDirectory() as work, HTTPServer(("127.0.0.1", 0), GitHub) as api:
        threading.Thread(target=api.serve_forever, daemon=True).start()
        tempfile.tempdir = work
        settings = Path(work) / "gitconfig"
        settings.write_text("[user]\nname = test\nemail = test@example.invalid\n")
        url = f"http://127.0.0.1:{api.server_port}"
        os.environ.update(GIT_CONFIG_GLOBAL=str(settings), GIT_CONFIG_NOSYSTEM="1", no_proxy="127.0.0.1")
        os.environ.update(GITHUB_API_URL=url, GITHUB_SERVER_URL=url, GITHUB_REPOSITORY="me/shop", GITHUB_RUN_ID="1")
        os.environ.update(GITHUB_ACTION_PATH=str(ROOT), GITHUB_WORKFLOW="ci", GITHUB_JOB="retries")

        origin = Path(tempfile.mkdtemp())
        shell(origin, "git init -q -b main")
        (origin / "retrylab.toml").write_text("[snapshot]\nstrategies = ['mine.toml']\n")
        commit(origin, "key = 'none'")
        commit(origin, "")

        check_without_a_pull_request(sys.argv[1])
        check_the_base(origin)
        check_the_comment(origin)


if __name__ == "__main__":
    main()
