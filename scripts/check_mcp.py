"""Drives the whole prompt loop on the demo's interviewer with the official Python MCP client.

As a program: `check_mcp.py FLIPSIDE`. It fails at the first step that does not go as it should.
"""

import asyncio
import json
import os
import subprocess
import sys
import tempfile
from itertools import pairwise
from pathlib import Path
from typing import Any

from mcp import Client, StdioServerParameters

CRITERION = "pay_accepted"
ANCHOR = "- pay_accepted: the worker agrees to the rate.\n"
RULE = "- A yes that comes with a condition, such as a higher rate, is BAD.\n"
OVERREACH = "- Any hesitation is BAD.\n"


class Refused(Exception):
    pass


async def call(client: Client, tool: str, **arguments: object) -> dict[str, Any]:
    """The client checks each reply against the tool's output schema."""
    result = await client.call_tool(tool, arguments)
    if result.is_error:
        raise Refused(result.content[0].text)
    return dict(result.structured_content)


async def refusal(client: Client, tool: str, **arguments: object) -> str:
    try:
        reply = await call(client, tool, **arguments)
    except Refused as refused:
        return str(refused)
    sys.exit(f"{tool} was not refused: {reply}")


def adding(lines: str) -> dict[str, object]:
    return {"edits": [{"old": ANCHOR, "new": ANCHOR + lines}], "note": lines.strip("- \n")}


async def run(client: Client, version: str) -> dict[str, Any]:
    started = await call(client, "start_run", version=version)
    while (followed := await call(client, "follow_run", run_id=started["run_id"]))["status"] == "running":
        pass
    result = dict(followed["result"])
    print(f"  {version}: gate {result['gate']}, {result['broken']} broken, {result['fixed']} fixed")
    return result


async def improve(client: Client) -> str:
    """The version that awaits approval."""
    baseline = (await call(client, "get_promotion_status", version="production"))["baseline_run_id"]
    report = await call(client, "get_report", run=baseline)
    target = next(one for one in report["criteria"]["items"] if one["criterion"] == CRITERION)
    assert target["accuracy"] < 0.95, target
    failures = await call(client, "get_failures", run=baseline, criterion=CRITERION)
    assert failures["total"] + failures["withheld"] == target["total"] - target["passed"], failures
    print(f"{CRITERION} is at {target['accuracy']:.1%}, and {failures['withheld']} of its failures are held out")

    turns = failures["items"][0]["input"].splitlines()
    said = next(answer for question, answer in pairwise(turns) if "$" in question)
    refused = await refusal(client, "push_prompt", **adding(f"- {said} That is BAD.\n"))
    assert "quotes case" in refused, refused
    print("An edit that memorises a case:", refused)

    print("An edit that regresses another criterion:")
    rash = (await call(client, "push_prompt", **adding(RULE + OVERREACH)))["version"]
    regressed = {one["criterion"] for one in (await run(client, rash))["criteria"] if one["regressed"]}
    assert regressed - {CRITERION}, regressed
    print(" ", await refusal(client, "request_promotion", version=rash, criterion=CRITERION, note=""))

    print("A good edit:")
    good = str((await call(client, "push_prompt", **adding(RULE)))["version"])
    request = {"version": good, "criterion": CRITERION, "note": "A yes with a condition is a no."}
    for _ in range(3):
        await refusal(client, "request_promotion", **request)
        assert (await run(client, good))["gate"] == "pass"
    status = await call(client, "request_promotion", **request)
    assert status["awaits_approval"] and status["streak"] == 3 and status["production"] != good, status
    print(f"  {good} awaits approval, and {status['production']} is still in production")
    return good


async def main(program: str, workspace: str) -> None:
    flags = ["--workspace", workspace, "--app", "vetting"]
    subprocess.run([program, "demo", "--no-ui", "--workspace", workspace], check=True, capture_output=True)
    server = StdioServerParameters(command=program, args=["mcp", *flags])
    async with Client(server, mode="legacy") as client:
        print(f"With a handshake: {len((await client.list_tools()).tools)} tools")
    async with Client(server) as client:
        recipe = await client.get_prompt("improve_criterion", {"criterion": CRITERION})
        assert CRITERION in recipe.messages[0].content.text
        seen = await call(client, "sql", sql="SELECT count(*), count(input) FROM golden_cases WHERE split = 'heldout'")
        assert seen["rows"][0][0] > 0 and seen["rows"][0][1] == 0, seen
        good = await improve(client)
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"y\n")
    approval = [program, "prompt", "promote", "--json", *flags]
    approved = subprocess.run(approval, stdin=terminal, check=True, capture_output=True)
    assert json.loads(approved.stdout)["production"] == good
    print(f"A person promotes {good}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(main(str(Path(sys.argv[1]).resolve()), folder))
