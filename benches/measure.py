"""Times commands side by side, and writes what it finds as Markdown."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tools import OFFLINE


@dataclass(frozen=True)
class Job:
    name: str
    command: Sequence[object]
    # Runs before each timing, and is not timed.
    prepare: Callable[[], object] = lambda: None


@dataclass(frozen=True)
class Timing:
    name: str
    wall: float
    cpu: float
    peak_mb: float

    def __str__(self) -> str:
        return f"{duration(self.wall)}, {duration(self.cpu)} CPU, {self.peak_mb:.0f} MB"


def once(job: Job) -> Timing:
    """A child's peak memory starts from its parent's, so data is generated in other processes."""
    job.prepare()
    with tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        child = subprocess.Popen(
            [str(part) for part in job.command],
            env=os.environ | OFFLINE,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=errors,
        )
        _, status, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        errors.seek(0)
        message = errors.read()
    # Exit 1 is a failed gate.
    if child.returncode not in (0, 1) or "Traceback" in message:
        sys.exit(f"{job.name} exited {child.returncode}:\n{message[-2000:]}")
    peak_mb = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    return Timing(job.name, wall, usage.ru_utime + usage.ru_stime, peak_mb)


def side_by_side(*jobs: Job, rounds: int = 5) -> list[Timing]:
    """Each job's medians. The jobs take turns, so that a busy spell slows all of them alike."""
    turns = [[once(job) for job in jobs] for _ in range(rounds)]
    return [
        Timing(
            timings[0].name,
            statistics.median(timing.wall for timing in timings),
            statistics.median(timing.cpu for timing in timings),
            max(timing.peak_mb for timing in timings),
        )
        for timings in zip(*turns, strict=True)
    ]


def duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:.2f} s"
    return f"{seconds * 1000:.0f} ms" if seconds >= 0.01 else f"{seconds * 1000:.2g} ms"


def heading(title: str, *columns: str) -> None:
    print(f"\n### {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def race(title: str, goal: str, ours: Job, *others: Job, rounds: int = 5) -> None:
    """A table of Flipside against its alternatives."""
    timings = side_by_side(ours, *others, rounds=rounds)
    heading(f"{title} (goal: {goal})", "Program", "Wall", "CPU", "Peak memory", "Wall, as a multiple of Flipside's")
    for timing in timings:
        ratio = f"{timing.wall / timings[0].wall:.1f}"
        row(timing.name, duration(timing.wall), duration(timing.cpu), f"{timing.peak_mb:.0f} MB", ratio)
