"""400 cases through an HTTP app, 32 at a time, against the ideal time and against promptfoo and Inspect."""

import json
import math
import subprocess
import sys
from pathlib import Path

from measure import Job, duration, heading, row, side_by_side
from tools import BENCHES, CACHE, FLIPSIDE, call, emptied, promptfoo, python

CASES, AT_ONCE = 400, 32
ALTERNATIVES = BENCHES / "alternatives"


def jobs(folder: Path, url: str) -> list[Job]:
    """Each tool sends the same cases, checks that the answer contains the expected text, and stores the run."""
    cases = [
        {"case_id": f"c{n}", "input": f"Where is order {n}? " * 8, "expected": f"order {n}?"} for n in range(CASES)
    ]
    listed, settings, config = folder / "cases.jsonl", folder / "flipside.toml", folder / "promptfoo.json"
    listed.write_text("".join(json.dumps(case) + "\n" for case in cases))
    settings.write_text(f'[apps.shop]\ntarget = {{ url = "{url}" }}\nchecks = [{{ type = "contains" }}]\n')
    flipside = [FLIPSIDE, "--config", settings, "--workspace", folder / ".flipside"]
    call(*flipside, "import", "--kind", "cases", listed)

    request = {"url": url, "method": "POST", "body": {"input": "{{prompt}}"}, "transformResponse": "json.output"}
    request["headers"] = {"Content-Type": "application/json"}
    tests = [
        {"vars": {"q": case["input"]}, "assert": [{"type": "contains", "value": case["expected"]}]} for case in cases
    ]
    config.write_text(
        json.dumps({"prompts": ["{{q}}"], "providers": [{"id": "http", "config": request}], "tests": tests})
    )
    quiet = ["--no-cache", "--no-table", "--no-progress-bar"]
    return [
        Job("Flipside", [*flipside, "run", "--no-cache", "--json"]),
        Job("promptfoo", [*promptfoo(), "eval", "--config", config, "--max-concurrency", AT_ONCE, *quiet]),
        Job("Inspect", [python(), ALTERNATIVES / "inspect_task.py", listed, url, folder / "logs"]),
    ]


def compare(port: int, delay_ms: int) -> None:
    ours, *theirs = jobs(emptied(CACHE / "runner"), f"http://127.0.0.1:{port}/{delay_ms}")
    assert json.loads(call(*ours.command))["passed"] == CASES
    timings = side_by_side(ours, *theirs, rounds=1)
    ideal = math.ceil(CASES / AT_ONCE) * delay_ms / 1000
    goal = f"within 3% of {ideal:.1f} s" if ideal else "a tenth of their CPU"
    title = f"{CASES} cases, {AT_ONCE} at a time, on an app that takes {delay_ms} ms (goal: {goal})"
    heading(title, "Program", "Wall", "Over the ideal", "CPU", "CPU, as a multiple of Flipside's", "Peak memory")
    for timing in timings:
        over = f"{timing.wall / ideal - 1:.1%}" if ideal else duration(timing.wall)
        ratio = f"{timing.cpu / timings[0].cpu:.1f}"
        row(timing.name, duration(timing.wall), over, duration(timing.cpu), ratio, f"{timing.peak_mb:.0f} MB")


def main() -> None:
    with subprocess.Popen([sys.executable, ALTERNATIVES / "slow_app.py"], stdout=subprocess.PIPE) as app:
        try:
            assert app.stdout
            port = int(app.stdout.readline())
            compare(port, 0)
            compare(port, 600)
        finally:
            app.terminate()
