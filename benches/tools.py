"""Where Flipside, its alternatives and the generated data are. Alternatives install on first use."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path

BENCHES = Path(__file__).resolve().parent
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", BENCHES.parent / "target"))
FLIPSIDE = Path(os.environ.get("FLIPSIDE_BINARY", TARGET / "release" / "flipside"))
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "flipside" / "bench"
PROMPTFOO_VERSION = "0.126.0"

# Telemetry is off, and whatever a tool still sends goes to a closed port on this machine.
OFFLINE = {
    "PROMPTFOO_DISABLE_TELEMETRY": "1",
    "PROMPTFOO_DISABLE_UPDATE": "1",
    "PROMPTFOO_DISABLE_SHARING": "1",
    "PROMPTFOO_DISABLE_REMOTE_GENERATION": "1",
    "PROMPTFOO_CONFIG_DIR": str(CACHE / "promptfoo-home"),
    "HTTP_PROXY": "http://127.0.0.1:9",
    "HTTPS_PROXY": "http://127.0.0.1:9",
    "NO_PROXY": "127.0.0.1,localhost",
}


def made(name: str, make: Callable[[Path], object]) -> Path:
    """A folder in the cache, which `make` fills the first time."""
    folder, marker = CACHE / name, CACHE / f"{name}.done"
    if not (marker.exists() and folder.exists()):
        print(f"making {name}", file=sys.stderr)
        marker.unlink(missing_ok=True)
        make(emptied(folder))
        marker.touch()
    return folder


def emptied(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def call(*command: object) -> str:
    """Runs a step that is not timed, and returns what it prints."""
    done = subprocess.run(
        [str(part) for part in command], env=os.environ | OFFLINE, capture_output=True, text=True, check=False
    )
    if done.returncode not in (0, 1) or "Traceback" in done.stderr:
        sys.exit(f"{command} exited {done.returncode}:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return done.stdout


@cache
def python() -> Path:
    """The interpreter that has requirements.txt installed."""

    def install(folder: Path) -> None:
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "-qr", BENCHES / "requirements.txt"], check=True)

    return made("python", install) / "bin/python"


@cache
def promptfoo() -> list[Path]:
    """The command that starts promptfoo, which needs a newer Node.js than many systems have."""

    def install(folder: Path) -> None:
        node = folder / "node"
        if shutil.which("micromamba"):
            subprocess.run(["micromamba", "create", "-qyp", node, "-c", "conda-forge", "nodejs=24"], check=True)
        else:
            (node / "bin").mkdir(parents=True)
            (node / "bin/node").symlink_to(shutil.which("node") or sys.exit("promptfoo needs Node.js 22.22+"))
        subprocess.run(
            ["npm", "install", "--silent", "--ignore-scripts", "--prefix", folder, f"promptfoo@{PROMPTFOO_VERSION}"],
            env=os.environ | {"PATH": f"{node / 'bin'}{os.pathsep}{os.environ['PATH']}"},
            check=True,
        )

    folder = made("promptfoo", install)
    return [folder / "node/bin/node", folder / "node_modules/.bin/promptfoo"]
