"""Seeded workspaces and result files, built once through `flipside import` and then kept."""

import sys
from pathlib import Path

from tools import BENCHES, CACHE, FLIPSIDE, call, emptied, made

DAYS_A_FILE = 7


def generate(function: str, folder: Path, *numbers: int) -> Path:
    call(sys.executable, BENCHES / "synthetic.py", function, folder, *numbers)
    return folder


def pair(cases: int, is_long: bool) -> tuple[Path, Path]:
    folder = made(f"pair-{cases}-{int(is_long)}", lambda folder: generate("pair", folder, cases, int(is_long)))
    return folder / "baseline.jsonl", folder / "candidate.jsonl"


def import_in_bulk(workspace: Path, days: range, is_long: bool = False) -> None:
    for first in days[::DAYS_A_FILE]:
        count = min(DAYS_A_FILE, days.stop - first)
        folder = generate("days", emptied(CACHE / "incoming"), first, count, int(is_long))
        call(FLIPSIDE, "--workspace", workspace, "import", folder / "days.jsonl")


def import_one_at_a_time(workspace: Path, days: range) -> None:
    for day in days:
        for file in sorted(generate("runs", emptied(CACHE / "incoming"), day).iterdir()):
            call(FLIPSIDE, "--workspace", workspace, "import", file)


def day() -> Path:
    return made("day", lambda workspace: import_one_at_a_time(workspace, range(1)))


def month() -> Path:
    """As CI would build it: 4,500 imports."""
    return made("month", lambda workspace: import_one_at_a_time(workspace, range(30)))


def year() -> Path:
    """Its last day arrives a run at a time, so that it has loose files as a workspace in use does."""

    def build(workspace: Path) -> None:
        import_in_bulk(workspace, range(364))
        import_one_at_a_time(workspace, range(364, 365))

    return made("year", build)


def long_week() -> Path:
    """At 8 KB a row."""
    return made("long-week", lambda workspace: import_in_bulk(workspace, range(7), is_long=True))
