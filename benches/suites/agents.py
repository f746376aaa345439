"""Each MCP tool that reads, and a push, on a day of data and on a year."""

import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import synthetic
import workspaces
from measure import duration, heading, row
from tools import CACHE, FLIPSIDE, call, emptied

APP, ROUNDS = 3, 7
PROMPT = "Answer from the context, and say so when it does not hold the answer.\n" * 60
META = {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}
CALLS: list[tuple[str, dict[str, str]]] = [
    ("list_apps", {}),
    ("list_runs", {}),
    ("get_report", {"run": "RUN"}),
    ("get_failures", {"run": "RUN", "criterion": "criterion-1"}),
    ("compare_runs", {"run": "RUN"}),
    ("get_prompt", {}),
    ("push_prompt", {"text": PROMPT + "Be brief.\n", "note": "Shorter answers"}),
    ("get_promotion_status", {}),
    ("sql", {"sql": "SELECT run_id, pass_rate FROM runs ORDER BY created_at DESC"}),
    ("sql", {"sql": "SELECT case_id, output FROM results WHERE NOT passed"}),
]


def with_prompt(workspace: Path) -> list[str]:
    """The flags for a copy that has a golden set, a quarter of it held out, and a prompt in production."""
    copy, folder = emptied(CACHE / "copies" / f"{workspace.name}-agents"), emptied(CACHE / "incoming-agents")
    workspaces.copy_of(workspace, copy)
    flags = ["--workspace", str(copy), "--app", f"app{APP}"]
    cases = enumerate(synthetic.golden_set(APP, synthetic.SHORT))
    lines = (f'{{{case.fields},"split":"{"tune" if number % 4 else "heldout"}"}}\n' for number, case in cases)
    (folder / "cases.jsonl").write_text("".join(lines))
    (folder / "prompt.md").write_text(PROMPT)
    call(FLIPSIDE, *flags, "import", folder / "cases.jsonl", "--kind", "cases")
    version = newest_full_run(flags)["prompt_version"]
    call(FLIPSIDE, *flags, "prompt", "push", folder / "prompt.md", "--production", "--name", version)
    return flags


def newest_full_run(flags: list[str]) -> dict[str, str]:
    return next(dict(run) for run in json.loads(call(FLIPSIDE, *flags, "runs", "--json")) if run["mode"] == "full")


class Server:
    def __init__(self, workspace: Path) -> None:
        flags = with_prompt(workspace)
        self.run_id = newest_full_run(flags)["run_id"]
        self.process = subprocess.Popen([FLIPSIDE, *flags, "mcp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def time(self, tool: str, arguments: dict[str, str]) -> tuple[float, int]:
        """Seconds, and the bytes of the reply's text."""
        assert self.process.stdin and self.process.stdout
        named = {key: self.run_id if value == "RUN" else value for key, value in arguments.items()}
        params = {"name": tool, "arguments": named, "_meta": META}
        request = json.dumps({"jsonrpc": "2.0", "id": time.monotonic_ns(), "method": "tools/call", "params": params})
        start = time.perf_counter()
        os.write(self.process.stdin.fileno(), f"{request}\n".encode())
        reply = self.process.stdout.readline()
        seconds, result = time.perf_counter() - start, json.loads(reply).get("result", {"isError": True})
        if result.get("isError"):
            sys.exit(f"{tool} failed: {reply!r}")
        return seconds, len(result["content"][0]["text"].encode())


def compare(small: Path, large: Path) -> None:
    servers = [Server(small), Server(large)]
    title = "MCP tools on a running server (goal: a year within 2 times a day)"
    heading(title, "Tool", "Day", "Year", "Year over day", "Year's first call", "Reply")
    for tool, arguments in CALLS:
        day, year = zip(*([server.time(tool, arguments) for server in servers] for _ in range(ROUNDS)), strict=True)
        on_day, on_year = (statistics.median(seconds for seconds, _ in turns) for turns in (day, year))
        first, size = year[0]
        name = f"`{arguments.get('sql', tool)}`"
        row(
            name,
            duration(on_day),
            duration(on_year),
            f"{on_year / on_day:.1f}",
            duration(first),
            f"{size / 1e3:.1f} KB",
        )
    for server in servers:
        server.process.communicate()


def main() -> None:
    compare(workspaces.day(), workspaces.year())
