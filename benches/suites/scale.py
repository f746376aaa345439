"""Each command on a day of data, a month, a year, and a week of long texts."""

import itertools
import json
from pathlib import Path

import workspaces
from measure import Job, duration, heading, row, side_by_side
from tools import CACHE, FLIPSIDE, call, emptied

APP = ["--app", "app3"]
COMMANDS = [
    ["runs"],
    ["runs", *APP],
    ["open"],
    ["report", "{run}"],
    ["gate", "{run}"],
    ["flips", "{run}"],
    ["case", "app3-case-00007"],
    ["search", "café", *APP],
    ["sql", "SELECT * FROM runs ORDER BY created_at DESC LIMIT 20"],
    ["sql", "SELECT count(*) FROM results WHERE run_id = '{run}' AND NOT passed"],
    ["sql", "SELECT app, avg(passed::INT) FROM results GROUP BY app"],
]


def newest_full_run(workspace: Path) -> str:
    runs = json.loads(call(FLIPSIDE, "--workspace", workspace, "runs", *APP, "--json"))
    return next(str(run["run_id"]) for run in runs if run["mode"] == "full")


def one_more_run(workspace: Path | None, file: Path) -> Job:
    copy, numbers = emptied(CACHE / "copies" / (workspace.name if workspace else "empty")), itertools.count()
    if workspace:
        workspaces.copy_of(workspace, copy)
    command: list[object] = [FLIPSIDE, "--workspace", copy, "import", file, "--run-id", ""]

    def next_id() -> None:
        command[-1] = f"extra-{next(numbers)}"

    return Job("import", command, next_id)


def main() -> None:
    spaces = [workspaces.day(), workspaces.month(), workspaces.year(), workspaces.long_week()]
    runs = [newest_full_run(workspace) for workspace in spaces]
    columns = ["Day", "Month", "Year", "Week at 8 KB", "Year over day", "Year's peak memory"]
    heading("Commands by size of workspace (goal: a year within 2 times a day)", "Command", *columns)
    for command in COMMANDS:
        jobs = [
            Job(command[0], [FLIPSIDE, "--workspace", workspace, *(part.format(run=run) for part in command)])
            for workspace, run in zip(spaces, runs, strict=True)
        ]
        day, _, year, _ = timings = side_by_side(*jobs, rounds=7)
        name = " ".join(command).format(run="RUN")
        walls = [duration(timing.wall) for timing in timings]
        row(f"`{name}`", *walls, f"{year.wall / day.wall:.1f}", f"{year.peak_mb:.0f} MB")

    file = workspaces.generate("runs", emptied(CACHE / "incoming"), 365) / "000.jsonl"
    empty, full = side_by_side(one_more_run(None, file), one_more_run(workspaces.year(), file), rounds=21)
    heading("Importing one more run of 400 cases (goal: the same)", "Into a new workspace", "Into a year", "Ratio")
    row(empty, full, f"{full.wall / empty.wall:.1f}")

    heading("Size on disk", "Workspace", "Files", "Size")
    for workspace in spaces:
        sizes = [path.stat().st_size for path in workspace.rglob("*") if path.is_file()]
        row(workspace.name, len(sizes), f"{sum(sizes) / 1e6:.0f} MB")
