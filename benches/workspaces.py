"""Seeded workspaces and result files, built once through `flipside import` and then kept."""

import os
import shutil
import sys
from pathlib import Path

from tools import BENCHES, CACHE, FLIPSIDE, call, emptied, made

DAYS_A_FILE = 7
# Each app releases its first full run of each week.
RELEASED_RUNS = """
SELECT app, arg_min(run_id, created_at) AS run_id, min(created_at) AS created_at FROM runs WHERE mode = 'full'
GROUP BY app, prompt_version ORDER BY app, 3
"""


def generate(function: str, folder: Path, *numbers: int, script: str = "synthetic.py") -> Path:
    call(sys.executable, BENCHES / script, function, folder, *numbers)
    return folder


def copy_of(workspace: Path, copy: Path) -> Path:
    """Data files never change, so hard links make a copy that can be written to."""
    shutil.copytree(workspace, copy, copy_function=os.link, dirs_exist_ok=True)
    return copy


def pair(cases: int, is_long: bool) -> tuple[Path, Path]:
    folder = made(f"pair-{cases}-{int(is_long)}", lambda folder: generate("pair", folder, cases, int(is_long)))
    return folder / "baseline.jsonl", folder / "candidate.jsonl"


def traces(count: int) -> tuple[Path, Path]:
    """Plain, and packed with gzip."""

    def build(folder: Path) -> None:
        call("gzip", "-1", "--keep", generate("traces", folder, count, script="production.py") / "traces.jsonl")

    folder = made(f"traces-{count}", build)
    return folder / "traces.jsonl", folder / "traces.jsonl.gz"


def import_in_bulk(workspace: Path, days: range, is_long: bool = False) -> None:
    for first in days[::DAYS_A_FILE]:
        count = min(DAYS_A_FILE, days.stop - first)
        folder = generate("days", emptied(CACHE / "incoming"), first, count, int(is_long))
        call(FLIPSIDE, "--workspace", workspace, "import", folder / "days.jsonl")


def import_one_at_a_time(workspace: Path, days: range) -> None:
    for day in days:
        for file in sorted(generate("runs", emptied(CACHE / "incoming"), day).iterdir()):
            call(FLIPSIDE, "--workspace", workspace, "import", file)


def with_production(runs: Path, days: range) -> Path:
    """Those runs, with 20,000 online scores a day, weekly releases, their A/B tests and their incidents."""

    def build(workspace: Path) -> None:
        copy_of(runs, workspace)
        flipside, folder = [FLIPSIDE, "--workspace", workspace], emptied(CACHE / "incoming-production")
        for first in days[::DAYS_A_FILE]:
            generate("scores", folder, first, min(DAYS_A_FILE, days.stop - first), script="production.py")
            call(*flipside, "import", folder / "scores.jsonl", "--kind", "online")
        (folder / "runs.json").write_text(call(*flipside, "sql", RELEASED_RUNS, "--json"))
        generate("releases", folder, script="production.py")
        for kind in ["releases", "outcomes", "incidents"]:
            call(*flipside, "import", folder / f"{kind}.csv", "--kind", kind)
        shutil.rmtree(folder)

    return made(f"{runs.name}-with-production", build)


def day() -> Path:
    return with_production(made("day", lambda workspace: import_one_at_a_time(workspace, range(1))), range(1))


def month() -> Path:
    """As CI would build it: 4,500 imports. It has runs alone."""
    return made("month", lambda workspace: import_one_at_a_time(workspace, range(30)))


def year() -> Path:
    """Its last day arrives a run at a time, so that it has loose files as a workspace in use does."""

    def build(workspace: Path) -> None:
        import_in_bulk(workspace, range(364))
        import_one_at_a_time(workspace, range(364, 365))

    return with_production(made("year", build), range(365))


def long_week() -> Path:
    """At 8 KB a row."""
    return made("long-week", lambda workspace: import_in_bulk(workspace, range(7), is_long=True))
