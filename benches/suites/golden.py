"""A golden set's health on a day of data and on a year, and the search for leaks in a large file."""

import json
import random
import sys
from pathlib import Path

import synthetic
import workspaces
from measure import Job, duration, heading, race, row, side_by_side
from tools import BENCHES, CACHE, FLIPSIDE, call, emptied, made

APP, HELDOUT_CASES, TRAINING_LINES = 3, 2000, 500_000
COMMANDS = [["health"], ["list", "--only", "flaky"], ["versions"], ["diff"]]


def with_golden_set(workspace: Path, versions: int) -> Path:
    copy = emptied(CACHE / "copies" / f"golden-{workspace.name}")
    workspaces.copy_of(workspace, copy)
    cases = emptied(CACHE / "incoming") / "cases.jsonl"
    cases.write_text("".join(f"{{{case.fields}}}\n" for case in synthetic.golden_set(APP, synthetic.SHORT)))
    flipside: list[object] = [FLIPSIDE, "--workspace", copy, "--app", f"app{APP}"]
    call(*flipside, "import", "--kind", "cases", cases)
    for number in range(1, versions):
        call(*flipside, "golden", "retag", f"app{APP}-case-{number:05}", "--split", "heldout")
    return copy


def write_corpus(folder: Path) -> None:
    """Held-out inputs, and a training file of the same vocabulary that holds three of them."""
    rng = random.Random(3)
    words = " ".join(synthetic.sentences()[:2000]).replace("\\n", " ").replace('\\"', "").split()
    inputs = [" ".join(rng.choices(words, k=rng.randrange(8, 80))) for _ in range(HELDOUT_CASES)]
    (folder / "inputs.txt").write_text("".join(f"{text}\n" for text in inputs))
    cases = (json.dumps({"input": text, "split": "heldout"}) + "\n" for text in inputs)
    (folder / "cases.jsonl").write_text("".join(cases))
    every = TRAINING_LINES // 3
    with (folder / "train.jsonl").open("w") as train:
        for line in range(TRAINING_LINES):
            leak = inputs[line // every] if line % every == 7 else ""
            train.write(f'{{"prompt":"{synthetic.text(rng, 4)}{leak}","completion":"{synthetic.text(rng, 8)}"}}\n')


def corpus() -> Path:
    def build(folder: Path) -> None:
        script = "import sys, pathlib, suites.golden as suite; suite.write_corpus(pathlib.Path(sys.argv[1]))"
        call("env", f"PYTHONPATH={BENCHES}", sys.executable, "-c", script, folder)
        call(FLIPSIDE, "--workspace", folder / "workspace", "import", "--kind", "cases", folder / "cases.jsonl")

    return made("leaks", build)


def leaks() -> None:
    folder = corpus()
    train = folder / "train.jsonl"
    ours: list[object] = [FLIPSIDE, "--workspace", folder / "workspace", "golden", "leaks", train, "--json"]
    if (found := len(json.loads(call(*ours)))) != 3:
        sys.exit(f"The search found {found} leaks, and the file holds 3.")
    grep = Job("grep -iFf (whole inputs only)", ["env", "LC_ALL=C", "grep", "-niFf", folder / "inputs.txt", train])
    title = f"Looking for {HELDOUT_CASES:,} held-out inputs in {train.stat().st_size / 1e6:.0f} MB"
    # With its output thrown away, grep would stop at the first match.
    race(title, "2 times faster", Job("flipside", ours), piped(grep), rounds=3)


def piped(job: Job) -> Job:
    return Job(job.name, ["sh", "-c", '"$@" | cat', "sh", *job.command])


def health() -> None:
    spaces = [with_golden_set(workspaces.day(), 2), with_golden_set(workspaces.year(), 365)]
    columns = ["Day (2 versions)", "Year (365 versions)", "Year over day"]
    heading("A golden set of 400 cases (goal: a year within 2 times a day)", "Command", *columns)
    for command in COMMANDS:
        jobs = [Job("", [FLIPSIDE, "--workspace", at, "--app", f"app{APP}", "golden", *command]) for at in spaces]
        day, year = side_by_side(*jobs, rounds=11)
        row(f"`golden {' '.join(command)}`", duration(day.wall), duration(year.wall), f"{year.wall / day.wall:.1f}")


def main() -> None:
    health()
    leaks()
