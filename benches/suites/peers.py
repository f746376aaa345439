"""Inspect logs and promptfoo files of 10,000 cases, against those tools' own readers."""

import json
from pathlib import Path

from measure import Job, race
from tools import BENCHES, CACHE, FLIPSIDE, OFFLINE, call, emptied, made, promptfoo, python

INSPECT = BENCHES / "alternatives" / "inspect_logs.py"
CASES = 10_000


def write_promptfoo_results(folder: Path) -> None:
    checks = [{"type": "icontains", "value": "left", "metric": "topic"}, {"type": "regex", "value": r"\d"}]
    tests = [{"vars": {"question": f"What is left of {index} after taking sevens? " * 6}} for index in range(50)]
    config = {"prompts": ["{{question}}"], "providers": ["echo"], "defaultTest": {"assert": checks}, "tests": tests}
    (folder / "config.json").write_text(json.dumps(config))
    call(*promptfoo(), "eval", "--config", folder / "config.json", "--no-write", "--output", folder / "small.json")
    call(python(), BENCHES / "alternatives" / "promptfoo_results.py", folder)


def report(file: Path) -> Job:
    job = Job("Flipside `report`", [FLIPSIDE, "report", file, "--json"])
    assert json.loads(call(*job.command))["cases"] == CASES
    return job


def main() -> None:
    logs = made("inspect-logs", lambda folder: call(python(), INSPECT, "write", folder))
    for log in [logs / "log.eval", logs / "log.json"]:
        readers = [Job(f"`{name}`", [python(), INSPECT, name, log]) for name in ["read_eval_log", "samples_df"]]
        race(f"An Inspect {log.suffix} log of 10,000 cases", "10 times", report(log), *readers, rounds=1)

    results = made("promptfoo-results", write_promptfoo_results) / "results.json"
    report(results)
    out, home = CACHE / "imported", Path(OFFLINE["PROMPTFOO_CONFIG_DIR"])
    ours = Job("Flipside `import`", [FLIPSIDE, "--workspace", out, "import", results], lambda: emptied(out))
    theirs = Job("`promptfoo import`", [*promptfoo(), "import", results], lambda: emptied(home))
    race("A promptfoo file of 10,000 cases", "10 times", ours, theirs, rounds=1)
