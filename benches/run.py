"""Runs the benchmarks: `make bench`, or `make bench ONLY="files scale"` for some of them.

A suite is a file in suites/ with a `main()` that prints Markdown through `measure`. Data is seeded,
generated on first use by `tools.made`, and kept in the cache folder. FLIPSIDE_BINARY names another
build to time.
"""

import os
import subprocess
import sys

from tools import BENCHES


def main() -> None:
    suites = sorted(path.stem for path in (BENCHES / "suites").glob("*.py"))
    if unknown := set(sys.argv[1:]) - set(suites):
        sys.exit(f"There is no suite {', '.join(unknown)}. The suites are {', '.join(suites)}.")
    environment = os.environ | {"PYTHONPATH": str(BENCHES)}
    failed = [
        suite
        for suite in sys.argv[1:] or suites
        if subprocess.call([sys.executable, "-c", f"import suites.{suite} as suite; suite.main()"], env=environment)
    ]
    if failed:
        sys.exit(f"These suites did not finish: {', '.join(failed)}")


if __name__ == "__main__":
    main()
