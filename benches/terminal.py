"""Drives the real workbench on a pseudo-terminal, and times what it draws."""

import contextlib
import fcntl
import os
import pty
import select
import signal
import struct
import sys
import termios
import time
from dataclasses import dataclass
from pathlib import Path

from tools import FLIPSIDE

ROWS, COLUMNS = 50, 160
# The workbench draws every 100 ms while any work goes on, so a longer silence means that it is done.
SILENCE = 0.13
PATIENCE = 60
# Each frame ends by hiding the cursor, and so does taking over the terminal.
FRAME_END = b"\x1b[?25l"


@dataclass(frozen=True)
class Drawing:
    """Seconds from a key to the end of its first frame, and to the end of the last one that it causes."""

    frame: float
    done: float


class Workbench:
    def __init__(self, *arguments: object) -> None:
        start = time.perf_counter()
        self.pid, self.terminal = pty.fork()
        if self.pid == 0:
            fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("4H", ROWS, COLUMNS, 0, 0))
            environment = os.environ | {"TERM": "xterm-256color", "FLIPSIDE_THEME": "dark"}
            os.execve(FLIPSIDE, [str(FLIPSIDE), *map(str, arguments)], environment)
        self.launch = self.watch(start, first="Runs")

    def press(self, keys: str, until: str = "") -> Drawing:
        """With `until`, it ends at the frame that draws those letters, while work may go on."""
        start = time.perf_counter()
        os.write(self.terminal, keys.encode())
        return self.watch(start, until=until)

    def watch(self, start: float, first: str = "", until: str = "") -> Drawing:
        written = b""
        times: list[float] = []
        while select.select([self.terminal], [], [], SILENCE if times and not until else PATIENCE)[0]:
            written += os.read(self.terminal, 1 << 16)
            if written.endswith(FRAME_END) and first.encode() in written:
                times.append(time.perf_counter() - start)
                if until and until.encode() in written:
                    break
        if not times or until.encode() not in written:
            sys.exit(f"The workbench drew nothing of use:\n{written[-2000:]!r}")
        return Drawing(times[0], times[-1])

    def cpu_seconds(self) -> float:
        """So far, on Linux."""
        user, system = Path(f"/proc/{self.pid}/stat").read_text().split()[13:15]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def close(self) -> float:
        """Its peak memory in MB."""
        os.kill(self.pid, signal.SIGTERM)
        with contextlib.suppress(OSError):
            while os.read(self.terminal, 1 << 16):
                pass
        usage = os.wait4(self.pid, 0)[2]
        os.close(self.terminal)
        return usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
