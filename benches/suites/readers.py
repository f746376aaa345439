"""Each reader on a large run and on ten times that: time and memory should grow in proportion."""

import json
from pathlib import Path

from measure import Job, heading, row, side_by_side
from tools import BENCHES, FLIPSIDE, call, made, python

CASES = 5_000


def files(cases: int) -> Path:
    return made(f"formats-{cases}", lambda folder: call(python(), BENCHES / "formats.py", folder, cases))


def report(file: Path) -> Job:
    return Job(file.name, [FLIPSIDE, "report", file, "--json"])


def main() -> None:
    small, large = files(CASES), files(10 * CASES)
    passed = sum(json.loads(line)["passed"] for line in (small / "table.jsonl").open())
    title = "`report` on each format, at 800 bytes a case (goal: at most 10 times as long for 10 times the cases)"
    heading(title, "File", f"{CASES:,} cases", f"{10 * CASES:,} cases", "CPU, as a multiple")
    for file in sorted(small.iterdir()):
        found = json.loads(call(*report(file).command))
        assert (found["cases"], found["passed"]) == (CASES, passed), file.name
        once, tenfold = side_by_side(report(file), report(large / file.name), rounds=3)
        row(file.name, once, tenfold, f"{tenfold.cpu / once.cpu:.1f}")
