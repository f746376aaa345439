"""The workbench on a terminal: keys on large runs, and screens and memory on a day and a year."""

import json
import random
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import synthetic
import workspaces
from measure import Job, duration, heading, row, side_by_side
from terminal import Drawing, Workbench
from tools import FLIPSIDE, made

LEFT, ESCAPE, PAGE_DOWN = "\x1b[D", "\x1b", "\x1b[6~"
PRESSES = 9
LAUNCHES = 3
IDLE_SECONDS = 5
TABS = ["Runs", "Gate", "Criteria", "Wrong", "Golden", "Online", "Judges", "SQL"]

Timings = dict[str, list[Drawing]]


def long_outputs(folder: Path) -> None:
    """100 cases that all break. The first has an output of 2 MB, with every 40th sentence rewritten."""
    rng = random.Random(3)
    before = rng.choices(synthetic.sentences(), k=25_000)
    after = [synthetic.text(rng, 1) if index % 40 == 0 else text for index, text in enumerate(before)]
    for name, sentences, verdict in [("baseline", before, "PASS"), ("candidate", after, "FAIL")]:
        outputs = [json.loads(f'"{"".join(sentences)}"'), *["Short."] * 99]
        rows = ({"case_id": f"c{index:03}", "output": text, "verdict": verdict} for index, text in enumerate(outputs))
        (folder / f"{name}.jsonl").write_text("".join(json.dumps(one) + "\n" for one in rows))


def keys_on(files: tuple[Path, Path]) -> tuple[Timings, float]:
    ui, timings = Workbench("open", *files), Timings()

    def time_keys(name: str, keys: Callable[[int], str], between: str = "") -> None:
        for turn in range(PRESSES):
            timings.setdefault(name, []).append(ui.press(keys(turn)))
            if between:
                ui.press(between)

    ui.press(LEFT)
    time_keys("Move in the list of all cases", lambda turn: "jk"[turn % 2 == 0])
    time_keys("Go to its end and back", lambda turn: "gG"[turn % 2])
    time_keys("Open a case", lambda _: "\r", between=ESCAPE)
    ui.press("\r")
    time_keys("Scroll its outputs a page", lambda _: PAGE_DOWN)
    time_keys("Go to their end and back", lambda turn: "Gg"[turn % 2])
    ui.press(ESCAPE)
    time_keys("Sort the list", lambda turn: "sS"[turn % 2])
    ui.press("/")
    time_keys("Type in its filter", lambda turn: "1\x7f"[turn % 2])
    return timings, ui.close()


def screens_of(workspace: Path) -> tuple[Timings, float]:
    timings, peak_mb = Timings(), 0.0
    for _ in range(LAUNCHES):
        ui = Workbench("--workspace", workspace)
        steps = {"Launch": ui.launch}
        steps |= {name: ui.press(str(digit)) for digit, name in enumerate(TABS, 1)}
        ui.press("1")
        steps["Another app"] = ui.press("j")
        steps["All of its runs"] = ui.press("\t")
        steps["A run's gate"] = ui.press("\r")
        steps["A case"] = ui.press("\r")
        steps["The palette"] = ui.press(":")
        ui.press(ESCAPE)
        ui.press("F")
        steps["Search, to the first hits"] = ui.press("café", until=" hits")
        for name, drawing in steps.items():
            timings.setdefault(name, []).append(drawing)
        peak_mb = max(peak_mb, ui.close())
    return timings, peak_mb


def medians(drawings: list[Drawing]) -> Drawing:
    return Drawing(*(statistics.median(getattr(one, part) for one in drawings) for part in ["frame", "done"]))


def main() -> None:
    long = made("long-outputs", long_outputs)
    pairs = [workspaces.pair(100, False), workspaces.pair(100_000, False)]
    found = [keys_on(files) for files in [*pairs, (long / "baseline.jsonl", long / "candidate.jsonl")]]
    title = "A key to its frame, and in brackets to the end of its work (goal: within 2 times the first, 16 ms)"
    heading(title, "Key", "100 rows", "100,000 rows", "2 MB output", "Slowest frame over the first")
    for name in found[0][0]:
        typical = [medians(timings[name]) for timings, _ in found]
        cells = [f"{duration(one.frame)} ({duration(one.done)})" for one in typical]
        row(name, *cells, f"{max(one.frame for one in typical) / typical[0].frame:.1f}")
    row("Peak memory", *(f"{peak_mb:.0f} MB" for _, peak_mb in found), "")

    (day, day_mb), (year, year_mb) = screens_of(workspaces.day()), screens_of(workspaces.year())
    title = "Screens, until they are whole (goal: a year within 2 times a day, and under 300 MB)"
    heading(title, "Screen", "Day", "Year", "Year over day")
    for name in day:
        small, large = medians(day[name]).done, medians(year[name]).done
        row(name, duration(small), duration(large), f"{large / small:.1f}")
    row("Peak memory", f"{day_mb:.0f} MB", f"{year_mb:.0f} MB", f"{year_mb / day_mb:.1f}")

    ui = Workbench("--workspace", workspaces.year())
    before = ui.cpu_seconds()
    time.sleep(IDLE_SECONDS)
    heading("Idle on a year (goal: no CPU)", "Seconds", "CPU")
    row(IDLE_SECONDS, duration(ui.cpu_seconds() - before))
    ui.close()

    heading("Loading the demo", "Command", "Time")
    row("`demo --no-ui`", *side_by_side(Job("demo", [FLIPSIDE, "demo", "--no-ui"])))
