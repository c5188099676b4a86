"""The retry loop that safe.py and unsafe.py share. No MCP SDK sends a call again by itself."""

import asyncio
import os
import sys
import time
from collections.abc import Callable

from mcp import Client

UNKNOWN = 75


async def call(tool: str, arguments: dict[str, str]) -> bool:
    async with Client(os.environ["MCP_URL"]) as client:
        # Without a timeout, a lost reply would be waited for without end.
        result = await client.call_tool(tool, arguments, read_timeout_seconds=2)
        return not result.is_error


def call_until_it_works(tool: str, make_arguments: Callable[[], dict[str, str]]) -> None:
    for attempt in range(4):
        try:
            if asyncio.run(call(tool, make_arguments())):
                return
        except Exception as error:  # noqa: BLE001 - Each transport raises errors of its own.
            print(repr(error), file=sys.stderr)
        time.sleep(2**attempt)
    # Some attempt may have been written, so this is no failure.
    sys.exit(UNKNOWN)
