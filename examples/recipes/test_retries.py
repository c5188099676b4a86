"""Runs check-client from pytest. Copy it, and put your own command in JOB.

    pytest examples/recipes/test_retries.py

retrylab has to be on the PATH.
"""

import subprocess
import sys
from pathlib import Path

import pytest

JOB = [sys.executable, str(Path(__file__).parents[1] / "clients" / "safe.py")]


@pytest.mark.parametrize("scenarios", ["default", "restarts"])
def test_the_job_writes_once(scenarios: str) -> None:
    command = ["retrylab", "check-client", "--scenario", scenarios, "--", *JOB]
    ran = subprocess.run(command, capture_output=True, text=True, check=False)
    # Status 3 means that something could not be tested, so only 0 is a pass.
    assert ran.returncode == 0, ran.stdout + ran.stderr
