"""Seeded, synthetic result rows. As a program: `synthetic.py FUNCTION FOLDER [NUMBER...]`."""

import itertools
import json
import random
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

APPS = 30
FULL_RUNS_A_DAY, FULL_CASES = 40, 400
SMOKE_RUNS_A_DAY, SMOKE_CASES = 110, 50
CRITERIA, CRITERIA_A_CASE = 12, 3
FIRST_DAY = datetime(2026, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Lengths:
    """Sentences, of about 80 bytes, in each text."""

    input: int
    context: int
    output: int


SHORT = Lengths(1, 1, 1)
EIGHT_KB = Lengths(10, 62, 23)


@cache
def sentences() -> list[str]:
    """JSON-escaped prose over a Zipf vocabulary, which compresses about as English does."""
    rng = random.Random(1)
    syllables = [first + second for first in "bcdfghklmnprstvw" for second in ["a", "e", "i", "o", "u", "an", "er"]]
    words = ["".join(rng.choices(syllables, k=1 + min(rank // 60, 1) + rank % 2)) for rank in range(8000)]
    words[90:92] = ["café", '"so"']
    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))
    plain = (" ".join(rng.choices(words, cum_weights=weights, k=15)).capitalize() for _ in range(40_000))
    return [json.dumps(text + rng.choice([". "] * 4 + [".\n"]), ensure_ascii=False)[1:-1] for text in plain]


def text(rng: random.Random, length: int) -> str:
    return "".join(rng.choices(sentences(), k=length))


@dataclass(frozen=True)
class Case:
    fields: str
    criteria: list[str]
    failure_rate: float


def case(app: int, number: int, lengths: Lengths) -> Case:
    rng = random.Random(app * 10_000_019 + number)
    fields = (
        f'"case_id":"app{app}-case-{number:05}","input":"{text(rng, lengths.input)}",'
        f'"context":"{text(rng, lengths.context)}","expected":"answer {number}",'
        f'"tags":["topic-{rng.randrange(10)}","{rng.choice(["en", "es"])}"]'
    )
    criteria = [f"criterion-{index}" for index in rng.sample(range(CRITERIA), CRITERIA_A_CASE)]
    return Case(fields, criteria, rng.choices([0.002, 0.15, 0.9], [88, 7, 5])[0])


@cache
def golden_set(app: int, lengths: Lengths) -> list[Case]:
    return [case(app, number, lengths) for number in range(FULL_CASES)]


def result(rng: random.Random, of: Case, lengths: Lengths, run_fields: str = "") -> str:
    failed = f'"FAIL","reason":"{text(rng, 1)}"'
    scores = ",".join(
        f'{{"criterion":"{name}","verdict":' + (failed if rng.random() < of.failure_rate else '"PASS"') + "}"
        for name in of.criteria
    )
    return (
        f'{{{run_fields}{of.fields},"output":"{text(rng, lengths.output)}","scores":[{scores}],'
        f'"latency_ms":{int(300 + 900 * rng.random())},"cost_usd":0.00{int(10 + 80 * rng.random())}}}\n'
    )


def runs_of_day(day: int, lengths: Lengths) -> Iterator[tuple[str, str]]:
    """Each run's id and its rows. Half of the full runs are on main."""
    rng = random.Random(day)
    runs = FULL_RUNS_A_DAY + SMOKE_RUNS_A_DAY
    for index in range(runs):
        # Full runs come first, so that every app has a baseline from its first day.
        is_full, number = index < FULL_RUNS_A_DAY, day * runs + index
        app = (index + day * 10) % APPS
        branch = "main" if is_full and index < APPS and (day == 0 or index % 3) else f"pr-{number}"
        run_id = f"app{app}-{number:05}-{rng.getrandbits(24):06x}"
        fields = {
            "run_id": run_id,
            "app": f"app{app}",
            "mode": "full" if is_full else "smoke",
            "branch": branch,
            "commit": f"{rng.getrandbits(48):012x}",
            "prompt_version": f"v{day // 7 + 1}",
            "model": "model-a",
            "created_at": (FIRST_DAY + timedelta(days=day + index / runs)).isoformat(),
        }
        prefix = json.dumps(fields, separators=(",", ":"))[1:-1] + ","
        cases = golden_set(app, lengths)[: FULL_CASES if is_full else SMOKE_CASES]
        yield run_id, "".join(result(rng, one, lengths, prefix) for one in cases)


def days(folder: Path, first: int, count: int, is_long: int) -> None:
    """One file that holds every run of those days."""
    with (folder / "days.jsonl").open("w") as file:
        for day in range(first, first + count):
            file.writelines(rows for _, rows in runs_of_day(day, EIGHT_KB if is_long else SHORT))


def runs(folder: Path, day: int) -> None:
    """A file for each run of that day."""
    for index, (_, rows) in enumerate(runs_of_day(day, SHORT)):
        (folder / f"{index:03}.jsonl").write_text(rows)


def pair(folder: Path, cases: int, is_long: int) -> None:
    """baseline.jsonl and candidate.jsonl."""
    lengths, rng = EIGHT_KB if is_long else SHORT, random.Random(2)
    with (folder / "baseline.jsonl").open("w") as baseline, (folder / "candidate.jsonl").open("w") as candidate:
        for number in range(cases):
            one = case(0, number, lengths)
            baseline.write(result(rng, one, lengths))
            candidate.write(result(rng, one, lengths))


if __name__ == "__main__":
    function, folder, *numbers = sys.argv[1:]
    globals()[function](Path(folder), *map(int, numbers))
