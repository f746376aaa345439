"""The Wrong and Judges screens and their commands, on a day and on a year with 50 labels a day."""

import statistics
from pathlib import Path

import workspaces
from measure import Job, duration, heading, row, side_by_side
from terminal import Workbench
from tools import CACHE, FLIPSIDE, call, emptied, made

APP = ["--app", "app3"]
ROUNDS = 5
LABELS = """
    SELECT app, trace_id AS target_id, 'simulated' AS labeller, scored_at AS "at",
        CASE WHEN (verdict = 'PASS') = (hash(trace_id, 1) % 20 > 0) THEN 'PASS' ELSE 'FAIL' END AS label
    FROM online_scores WHERE hash(trace_id) % 400 = 0 ORDER BY scored_at
"""
COMMANDS = [
    ["wrong", *APP],
    ["wrong", "latest", *APP],
    ["review", *APP],
    ["localise", "{trace}", *APP],
    ["label", "{trace}", "FAIL", *APP],
    ["judge", "list"],
    ["judge", "calibration", "quality"],
    ["sql", "SELECT status, count(*) FROM review_queue WHERE app = 'app3' GROUP BY status"],
]
KEYS = {"Wrong": "4", "The review queue": "R", "Judges": "7"}


def with_labels(source: Path) -> Path:
    def build(workspace: Path) -> None:
        flipside, file = [FLIPSIDE, "--workspace", workspaces.copy_of(source, workspace)], CACHE / "labels.parquet"
        call(*flipside, "sql", LABELS, "--to", file)
        call(*flipside, "import", file, "--kind", "labels")

    return made(f"{source.name}-with-labels", build)


def screens(workspace: Path) -> list[float]:
    """The time from each key to its filled screen."""
    ui = Workbench("--workspace", workspace, *APP, "open")
    times = [ui.press(key).done for key in KEYS.values()]
    ui.close()
    return times


def compare(day: Path, year: Path) -> None:
    spaces = [
        workspaces.copy_of(with_labels(source), emptied(CACHE / "copies" / f"review-{source.name}"))
        for source in (day, year)
    ]
    newest = (
        "SELECT trace_id FROM online_scores WHERE app = 'app3' AND verdict = 'FAIL' ORDER BY scored_at DESC LIMIT 1"
    )
    traces = [call(FLIPSIDE, "--workspace", workspace, "sql", newest).split()[-1] for workspace in spaces]
    heading("Wrong answers and judges (goal: a year within 2 times a day)", "Work", "Day", "Year", "Year over day")

    turns = [[screens(workspace) for workspace in spaces] for _ in range(ROUNDS)]
    for index, name in enumerate(KEYS):
        small, large = (statistics.median(turn[side][index] for turn in turns) for side in (0, 1))
        row(f"{name}, from its key", duration(small), duration(large), f"{large / small:.1f}")

    for command in COMMANDS:
        jobs = [
            Job(command[0], [FLIPSIDE, "--workspace", workspace, *(part.format(trace=trace) for part in command)])
            for workspace, trace in zip(spaces, traces, strict=True)
        ]
        small, large = (timing.wall for timing in side_by_side(*jobs, rounds=ROUNDS))
        row(f"`{' '.join(command).format(trace='TRACE')}`", duration(small), duration(large), f"{large / small:.1f}")


def main() -> None:
    compare(workspaces.day(), workspaces.year())
