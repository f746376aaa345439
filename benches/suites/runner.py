"""400 cases through an HTTP app, 32 at a time, against the ideal time and against promptfoo and Inspect.

Then a run under a rate limit, against the least time that the limit allows.
"""

import json
import math
import subprocess
import sys
import time
from itertools import product
from pathlib import Path

from measure import Job, duration, heading, row, side_by_side
from tools import BENCHES, CACHE, FLIPSIDE, call, emptied, promptfoo, python

CASES, AT_ONCE = 400, 32
LIMITED_CASES, LIMIT, PERIOD_S, DELAY_MS = 200, 50, 10, 600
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


def least_time(kind: str) -> float:
    """With an oracle that sends each call at the first moment that the limit and a free place allow."""
    ends = [0.0] * AT_ONCE
    for number in range(LIMITED_CASES):
        if kind == "window":
            allowed = float(number // LIMIT * PERIOD_S)
        else:
            allowed = max(0, number + 1 - LIMIT) * PERIOD_S / LIMIT
        ends[number % AT_ONCE] = max(ends[number % AT_ONCE], allowed) + DELAY_MS / 1000
    return max(ends)


def limited(port: int, callee: str, kind: str, told: str) -> None:
    folder = emptied(CACHE / "runner")
    slow = f"http://127.0.0.1:{port}/{DELAY_MS}/{kind}/{LIMIT}/{PERIOD_S}/{told}/{callee}"
    settings = f'[apps.shop]\ntarget = {{ url = "{slow}" }}\n'
    if callee == "judge":
        settings = (
            f'[apps.shop]\ntarget = {{ url = "http://127.0.0.1:{port}/0" }}\n'
            'checks = [{ type = "judge", name = "tone" }]\n[judges.tone]\nmodel = "m"\nrubric = "Polite?"\n'
            f'[models.m]\nmodel = "m-1"\nbase_url = "{slow}"\n'
        )
    (folder / "flipside.toml").write_text(settings)
    cases = [{"case_id": f"c{n}", "input": f"q{n}", "expected": f"q{n}"} for n in range(LIMITED_CASES)]
    (folder / "cases.jsonl").write_text("".join(json.dumps(case) + "\n" for case in cases))
    flipside = [FLIPSIDE, "--config", folder / "flipside.toml", "--workspace", folder / ".flipside"]
    call(*flipside, "import", "--kind", "cases", folder / "cases.jsonl")
    began = time.monotonic()
    assert json.loads(call(*flipside, "run", "--no-cache", "--json"))["passed"] == LIMITED_CASES
    wall, least = time.monotonic() - began, least_time(kind)
    row(callee, kind, "yes" if told == "told" else "no", duration(wall), duration(least), f"{wall / least - 1:.1%}")


def rate_limits(port: int) -> None:
    title = f"{LIMITED_CASES} cases at {LIMIT} calls in {PERIOD_S} s (goal: within 10% of what the limit allows)"
    heading(title, "Limited", "Kind", "Retry-After", "Wall", "The least", "Over")
    for callee, kind, told in product(["app", "judge"], ["window", "bucket"], ["told", "untold"]):
        limited(port, callee, kind, told)


def main() -> None:
    with subprocess.Popen([sys.executable, ALTERNATIVES / "slow_app.py"], stdout=subprocess.PIPE) as app:
        try:
            assert app.stdout
            port = int(app.stdout.readline())
            compare(port, 0)
            compare(port, 600)
            rate_limits(port)
        finally:
            app.terminate()
