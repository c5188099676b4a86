"""Checks programs on real HTTP clients and model SDKs, with --intercept and --model-calls.

Its arguments are the binary, a folder with the programs for Node and Go, and each Node to run them on.
With EVERY_SCENARIO=1 each program gets the default scenarios. Otherwise only some do, to save time.
Every host is under .invalid, so nothing can leave the machine even if a client ignores the proxy.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

BINARY, BUILT, *NODES = (Path(argument).absolute() for argument in sys.argv[1:])
ANSWERS = Path("harness/tests/answers").resolve()
CLIENT = (sys.executable, "-B", ANSWERS / "fixed-urls/client.py")
AGENT = (sys.executable, "-B", ANSWERS / "model-agents/agent.py")
INTERCEPT = ("--intercept",)
MODEL = ("--model-calls", 'create_ticket={"subject": "hi"}')
MODEL_HOSTS = {
    "OPENAI_BASE_URL": "https://api.openai.invalid/v1",
    "ANTHROPIC_BASE_URL": "https://api.anthropic.invalid",
    "GOOGLE_GEMINI_BASE_URL": "https://gemini.invalid",
}
Words = tuple[str | Path, ...]


@dataclass
class Case:
    flags: Words
    command: Words
    status: int
    # It has to be somewhere in the report.
    text: str
    gets_every_scenario: bool = False
    # Which call of an agent is its write.
    call: int = 2


def buggy_and_fixed(*command: str | Path, gets_every_scenario: bool = False) -> Iterator[Case]:
    yield Case(INTERCEPT, (*command, "buggy"), 1, "the key changed", gets_every_scenario)
    yield Case(INTERCEPT, (*command, "fixed"), 0, "Calls that pass by it are not seen", gets_every_scenario)


def clients() -> Iterator[Case]:
    yield from buggy_and_fixed("sh", ANSWERS / "fixed-urls/client.sh", "curl", gets_every_scenario=True)
    yield from buggy_and_fixed("sh", ANSWERS / "fixed-urls/client.sh", "wget")
    yield from buggy_and_fixed(BUILT / "client", gets_every_scenario=True)
    yield from buggy_and_fixed("ruby", ANSWERS / "fixed-urls/client.rb")
    for library in ["urllib", "requests", "httpx", "aiohttp", "boto3", "stripe", "two_hosts"]:
        yield from buggy_and_fixed(*CLIENT, library)
    yield Case(INTERCEPT, (*CLIENT, "stripe_as_it_comes", "fixed"), 3, "stripe.ca_bundle_path")
    for node in NODES:
        for library in ["fetch", "fetch-on-another-port", "https", "own-agent", "axios", "stripe"]:
            yield from buggy_and_fixed(node, BUILT / "client.mjs", library)
        refused = "refused the certificate for api.shop.invalid"
        yield Case(INTERCEPT, (node, BUILT / "client.mjs", "own-roots", "fixed"), 3, refused)


def agents() -> Iterator[Case]:
    in_python = ["openai_chat", "openai_responses", "anthropic", "anthropic_runner", "gemini", "openai_agents", "langgraph"]
    in_node = ["openai-chat", "openai-responses", "anthropic", "gemini"]
    commands: list[Words] = [(*AGENT, sdk) for sdk in in_python]
    commands += [(NODES[0], BUILT / "agent.mjs", sdk) for sdk in in_node]
    # Each SDK is seen to ask again once with a whole reply, and once with a stream through the proxy.
    for command in commands:
        yield Case(MODEL, (*command, "no-key"), 1, "The model had asked for create_ticket again")
        yield Case(MODEL + INTERCEPT, (*command, "intent", "stream"), 0, "again, under a new call ID")
    yield Case(MODEL, (*AGENT, "anthropic", "call-id"), 1, "made from the ID of the model's call")
    yield Case(MODEL, (*AGENT, "openai_chat", "intent"), 0, "The model gave up", gets_every_scenario=True)
    nested = ("--model-calls", 'ask_desk={"input": "hi"}', *MODEL)
    yield Case(nested, (*AGENT, "openai_agents_nested", "no-key"), 1, "asked for create_ticket again", call=3)
    yield Case(nested, (*AGENT, "openai_agents_nested", "intent"), 0, "again, under a new call ID", call=3)
    yield Case((*MODEL, "--mcp"), (*AGENT, "openai_agents_on_mcp", "no-key"), 1, "The model had asked")
    keyed = ("--model-calls", 'create_ticket={"subject": "hi", "idempotency_key": "{intent_id}"}', "--mcp")
    yield Case(keyed, (*AGENT, "openai_agents_on_mcp", "no-key"), 0, "again, under a new call ID")


def scenarios(case: Case) -> str:
    if case.gets_every_scenario or "EVERY_SCENARIO" in os.environ:
        return "default"
    if "--mcp" in case.flags:
        return "handler-fails"
    # Stripe's SDK for Node repeats a call whose reply is lost by itself.
    return f"response-lost@{case.call}" if "--model-calls" in case.flags else "response-lost,error-after-commit"


def passes(case: Case) -> bool:
    ran = subprocess.run(
        [BINARY, "check-client", "--json", "--scenario", scenarios(case), *case.flags, "--", *case.command],
        env={**os.environ, **MODEL_HOSTS},
        capture_output=True,
        text=True,
        check=False,
    )
    if ran.returncode == case.status and case.text in ran.stdout:
        return True
    print(f"MISMATCH: exit status {ran.returncode} for {case}\n{ran.stderr}", flush=True)
    for scenario in json.loads(ran.stdout or "{}").get("scenarios", []):
        result = scenario["results"][0]
        print(f"  {scenario['name']}: {result['verdict']}, {result['inconclusive'] or result['cause']}", flush=True)
    return False


results = [passes(case) for case in (*clients(), *agents())]
print(f"{sum(results)} passed, {results.count(False)} failed")
sys.exit(not all(results))
