"""The second step of action.yml: keeps the report in one comment of the pull request.

It uses GitHub's REST API for issue comments: https://docs.github.com/rest/issues/comments
"""

from __future__ import annotations

import hashlib
import itertools
import json
import os
import sys
import urllib.error
import urllib.request
from pathlib import Path
from typing import Any

# GitHub refuses a comment of more than 65,536 characters.
MAX_REPORT_BYTES = 65_000
PAGE_SIZE = 100
# Whatever a job's own token writes has this author.
AUTHOR = "github-actions[bot]"


def call(method: str, path: str, body: str | None = None) -> Any:
    url = f"{os.environ['GITHUB_API_URL']}/repos/{os.environ['GITHUB_REPOSITORY']}/issues/{path}"
    data = None if body is None else json.dumps({"body": body}).encode()
    headers = {"Accept": "application/vnd.github+json", "Content-Type": "application/json"}
    request = urllib.request.Request(url, data, headers, method=method)
    request.add_unredirected_header("Authorization", f"Bearer {os.environ['RETRYLAB_TOKEN']}")
    with urllib.request.urlopen(request, timeout=30) as reply:
        return json.load(reply)


def own_marker() -> str:
    """A hidden line that is the same in every run of this job with these arguments."""
    names = ["GITHUB_WORKFLOW", "GITHUB_JOB", "RETRYLAB_MATRIX", "RETRYLAB_ARGUMENTS"]
    identity = json.dumps([os.environ[name] for name in names])
    return f"<!-- retrylab {hashlib.sha256(identity.encode()).hexdigest()[:16]} -->"


def find_comment(pull_request: str, marker: str) -> int | None:
    for page in itertools.count(1):
        comments = call("GET", f"{pull_request}/comments?per_page={PAGE_SIZE}&page={page}")
        for comment in comments:
            # Anyone can copy the marker, and the author of a comment may be gone.
            author = (comment.get("user") or {}).get("login")
            if author == AUTHOR and comment.get("body", "").startswith(marker):
                return int(comment["id"])
        if len(comments) < PAGE_SIZE:
            break
    return None


def report_text() -> str:
    path = os.environ["RETRYLAB_REPORT"]
    report = Path(path).read_bytes() if path else b""
    if not report:
        # The error stays in the log, where GitHub hides the job's secrets.
        return "**No report:** retrylab did not get as far as a result. The job's log says why.\n"
    text = report[:MAX_REPORT_BYTES].decode(errors="ignore")
    if len(report) > MAX_REPORT_BYTES:
        return f"The report is cut off. The job's log has all of it.\n\n{text}"
    return text


def footer() -> str:
    run = "{GITHUB_SERVER_URL}/{GITHUB_REPOSITORY}/actions/runs/{GITHUB_RUN_ID}".format_map(os.environ)
    return f"<sub>retrylab in [{os.environ['GITHUB_JOB']}]({run}), for {os.environ['RETRYLAB_HEAD']}</sub>"


def main() -> None:
    pull_request, marker = os.environ["RETRYLAB_PULL_REQUEST"], own_marker()
    body = f"{marker}\n\n{report_text()}\n{footer()}"
    try:
        comment = find_comment(pull_request, marker)
        if comment is None:
            call("POST", f"{pull_request}/comments", body)
        else:
            call("PATCH", f"comments/{comment}", body)
    except urllib.error.HTTPError as refusal:
        needs = "A comment needs `pull-requests: write`, which a pull request from a fork never has."
        sys.exit(f"GitHub answered {refusal.code}. {needs if refusal.code in (403, 404) else ''}")
    except OSError as error:
        sys.exit(f"GitHub did not answer: {error}")


if __name__ == "__main__":
    main()
