"""Decisions on a day and a year of data, and the search for a baseline in a short and a long git history."""

import itertools
import json
import subprocess
from pathlib import Path

import workspaces
from measure import Job, duration, heading, row, side_by_side
from suites.scale import APP, newest_full_run
from tools import CACHE, FLIPSIDE, call, emptied

CASE = "app3-case-00007"
COMMANDS = [
    ["note", CASE, "Seen before", *APP],
    ["quarantine", CASE, "--why", "Flaky", *APP],
    ["gate", "{run}"],
    ["runs", *APP],
]


def project_on(workspace: Path) -> Path:
    """A copy in a folder of its own, which the file of decisions is written beside."""
    return workspaces.copy_of(workspace, emptied(CACHE / "copies" / f"decided-{workspace.name}") / ".flipside")


def repository(commits: int) -> Path:
    folder = emptied(CACHE / "copies" / f"commits-{commits}")
    (folder / "flipside.toml").touch()
    call("git", "init", "--initial-branch=main", folder)
    stream = "".join(
        f"commit refs/heads/main\ncommitter Bench <bench@example.com> {1_700_000_000 + number} +0000\ndata 0\n"
        for number in range(commits)
    )
    subprocess.run(["git", "-C", folder, "fast-import", "--quiet"], input=stream, text=True, check=True)
    return folder


def import_at_head(folder: Path, file: Path) -> Job:
    """Main's only run is of the first commit, so the search has the whole history to walk."""
    flipside: list[object] = [FLIPSIDE, "--config", folder / "flipside.toml", "--workspace", folder / ".flipside"]
    first = call("git", "-C", folder, "rev-list", "--max-parents=0", "main").strip()
    head = call("git", "-C", folder, "rev-parse", "main").strip()
    call(*flipside, "import", file, "--branch", "main", "--commit", first, "--run-id", "first")
    command, numbers = (
        [*flipside, "import", file, "--branch", "fix", "--commit", head, "--run-id", "pr"],
        itertools.count(),
    )
    call(*command)
    assert json.loads(call(*flipside, "gate", "pr", "--json"))["chosen_by"] == "ancestry"

    def next_id() -> None:
        command[-1] = f"pr-{next(numbers)}"

    return Job("import", command, next_id)


def main() -> None:
    spaces = [project_on(workspaces.day()), project_on(workspaces.year())]
    runs = [newest_full_run(workspace) for workspace in spaces]
    heading("With a case in quarantine (goal: a year within 2 times a day)", "Command", "Day", "Year", "Ratio")
    for command in COMMANDS:
        jobs = [
            Job(command[0], [FLIPSIDE, "--workspace", workspace, *(part.format(run=run) for part in command)])
            for workspace, run in zip(spaces, runs, strict=True)
        ]
        day, year = side_by_side(*jobs, rounds=7)
        row(f"`{command[0]}`", duration(day.wall), duration(year.wall), f"{year.wall / day.wall:.1f}")

    file, _ = workspaces.pair(400, is_long=False)
    short, long = side_by_side(*(import_at_head(repository(commits), file) for commits in [10, 10_000]), rounds=7)
    heading("Importing a pull request's run", "10 commits behind it", "10,000", "Ratio")
    row(short, long, f"{long.wall / short.wall:.1f}")
