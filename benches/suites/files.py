"""JSONL files to a verdict, and into a workspace, against scripts on DuckDB and Polars."""

import json
from pathlib import Path

from measure import Job, race
from tools import BENCHES, CACHE, FLIPSIDE, call, emptied, python
from workspaces import pair

ALTERNATIVES = BENCHES / "alternatives"


def verdict(title: str, baseline: Path, candidate: Path) -> None:
    ours = Job("Flipside", [FLIPSIDE, "gate", candidate, "--baseline", baseline, "--json"])
    others = [
        Job(name, [python(), ALTERNATIVES / f"{name.lower()}_gate.py", baseline, candidate])
        for name in ["DuckDB", "Polars"]
    ]
    found = json.loads(call(*ours.command))["vs_baseline"]
    for other in others:
        assert call(*other.command).split()[:2] == [str(found["broken"]), str(found["fixed"])], other.name
    race(f"Two files of {title} to a verdict", "2 times DuckDB, in less memory", ours, *others, rounds=9)


def importing(title: str, file: Path, rounds: int) -> None:
    out = CACHE / "imported"
    ours = Job("Flipside", [FLIPSIDE, "--workspace", out, "import", file], lambda: emptied(out))
    others = [
        Job(name, [python(), ALTERNATIVES / "to_parquet.py", name.lower(), file, out / "results.parquet"])
        for name in ["DuckDB", "Polars"]
    ]
    race(f"Importing {title}", "2 times DuckDB, under 300 MB", ours, *others, rounds=rounds)


def main() -> None:
    verdict("20,000 cases at 8 KB", *pair(20_000, is_long=True))
    verdict("400 cases at 8 KB", *pair(400, is_long=True))
    verdict("200,000 short cases", *pair(200_000, is_long=False))
    importing("20,000 cases at 8 KB", pair(20_000, is_long=True)[0], rounds=5)
    importing("200,000 cases at 8 KB", pair(200_000, is_long=True)[0], rounds=3)
    importing("200,000 short cases", pair(200_000, is_long=False)[0], rounds=3)
