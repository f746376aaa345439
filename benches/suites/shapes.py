"""Commands and screens on runs of unusual shapes, beside a usual one."""

from pathlib import Path

import workspaces
from measure import Job, duration, heading, row, side_by_side
from odd_shapes import SHAPES
from terminal import Workbench
from tools import CACHE, FLIPSIDE, call, emptied, made

PAIR = ["new", "--baseline", "old"]
COMMANDS: dict[str, list[object]] = {
    "`report`": ["report", "new"],
    "`gate`": ["gate", *PAIR],
    "`flips`": ["flips", *PAIR],
    "`case`": ["case", "c7"],
    "`search`, with no hit": ["search", "no such words"],
    "`export` to Markdown": ["export", *PAIR, "--to", CACHE / "shape.md"],
    "`export` to HTML": ["export", *PAIR, "--to", CACHE / "shape.html"],
    "`export` to xlsx": ["export", *PAIR, "--to", CACHE / "shape.xlsx"],
}
KEYS = {"The next case": "j", "Opening it": "\r", "Criteria": "3", "Wrong": "4"}


def prepared(shape: str) -> Path:
    def build(folder: Path) -> None:
        workspaces.generate(shape, folder, script="odd_shapes.py")
        for run in ["old", "new"]:
            call(FLIPSIDE, "--workspace", folder / "workspace", "import", folder / f"{run}.jsonl", "--app", "app")

    return made(f"shape-{shape}", build)


def timings(folder: Path) -> dict[str, float]:
    workspace, out = ["--workspace", folder / "workspace"], CACHE / "imported"
    jobs = [
        Job("`import`", [FLIPSIDE, "--workspace", out, "import", folder / "new.jsonl"], lambda: emptied(out)),
        *(Job(name, [FLIPSIDE, *workspace, *command]) for name, command in COMMANDS.items()),
    ]
    found = {timing.name: timing.wall for timing in side_by_side(*jobs, rounds=3)}
    ui = Workbench(*workspace, "open", "old", "new")
    found["Launch on the gate"] = ui.launch.done
    found |= {name: ui.press(key).done for name, key in KEYS.items()}
    ui.close()
    return found


def main() -> None:
    columns = [timings(prepared(shape)) for shape in SHAPES]
    heading("Unusual shapes", "Work", *(title for title, _, _ in SHAPES.values()))
    for name in columns[0]:
        row(name, *(duration(column[name]) for column in columns))
