"""Sampling a day of traces against DuckDB, and the production commands on a day and on a year."""

import json
from pathlib import Path

import workspaces
from measure import Job, duration, heading, race, row, side_by_side
from tools import BENCHES, CACHE, FLIPSIDE, call, emptied, python

APP = ["--app", "app3"]
COMMANDS = [
    ["online", "report", *APP],
    ["online", "report"],
    ["online", "traces", "--failed", *APP],
    ["deltas", *APP],
    ["deltas"],
    ["harness", "report", *APP],
    ["harness", "report"],
]


def sampling(title: str, file: Path, rounds: int) -> None:
    out = CACHE / "sampled"
    ours = Job("Flipside", [FLIPSIDE, "--workspace", out, "online", "sample", file, "--json"], lambda: emptied(out))
    theirs = Job("DuckDB", [python(), BENCHES / "alternatives/duckdb_sample.py", file, out / "sample.parquet"])
    emptied(out)
    # The two hashes differ, so the samples agree in size only.
    kept = json.loads(call(*ours.command))["kept"], int(call(*theirs.command))
    assert abs(kept[0] - kept[1]) < 5 * (2 * kept[0]) ** 0.5, kept
    race(f"Sampling {title}", "as fast as DuckDB", ours, theirs, rounds=rounds)


def main() -> None:
    plain, packed = workspaces.traces(2_000_000)
    sampling("2 million traces of 650 bytes", plain, rounds=3)
    sampling("the same, packed with gzip", packed, rounds=1)
    sampling("20,000 traces", workspaces.traces(20_000)[0], rounds=5)

    spaces = [workspaces.day(), workspaces.year()]
    columns = ["Day", "Year", "Year over day", "Year's peak memory"]
    heading("Production commands (goal: a year within 2 times a day)", "Command", *columns)
    for command in COMMANDS:
        jobs = [Job(command[0], [FLIPSIDE, "--workspace", workspace, *command]) for workspace in spaces]
        day, year = side_by_side(*jobs, rounds=7)
        figures = [duration(day.wall), duration(year.wall), f"{year.wall / day.wall:.1f}", f"{year.peak_mb:.0f} MB"]
        row(f"`{' '.join(command)}`", *figures)
