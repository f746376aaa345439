"""`check_spark.py FLIPSIDE`: runs queries/spark on a snapshot with PySpark, and compares with Flipside's figures."""

import json
import random
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pyspark.sql import SparkSession

QUERIES = Path(__file__).resolve().parent.parent / "queries" / "spark"
APPS = ["support", "entrevistas/año 2"]
CASES = 400
CRITERIA = ["facts", "format", "tone", "transport", "language"]


def attempts(app: str, run: str, created_at: str) -> Iterator[dict[str, Any]]:
    """Synthetic, with all that makes counting hard: repeats, ties, errors, double checks and edited cases."""
    rng = random.Random(run)
    for case in rng.sample(range(CASES + 10), CASES):
        # Drawn with replacement, so that some are checked twice.
        criteria = random.Random(case).choices(CRITERIA, k=3)
        fields = {"app": app, "run_id": run, "created_at": created_at, "case_id": f"case-{case}"}
        fields["input"] = f"question {case}" + rng.choices(["", ", reworded"], [97, 3])[0]
        fields["expected"] = rng.choices(["yes", "no"], [97, 3])[0]
        for repeat in range(rng.choice([1, 1, 2, 3])):
            verdicts = rng.choices(["PASS", "FAIL", "ERROR", None], [88, 6, 2, 4], k=3)
            scores = [{"criterion": c, "verdict": v} for c, v in zip(criteria, verdicts, strict=True) if v]
            outcomes: list[dict[str, Any]] = [
                {"output": "an answer", "scores": scores},
                {"output": "not judged"},
                {"error": "timed out"},
                {"error": "crashed after it was judged", "scores": scores},
            ]
            yield fields | {"repeat": repeat} | rng.choices(outcomes, [92, 2, 4, 2])[0]


def check(folder: Path, spark: SparkSession) -> None:
    def flipside(*arguments: str | Path) -> Any:  # noqa: ANN401
        command = [sys.argv[1], "--workspace", folder / "workspace", "--json", *arguments]
        return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)

    def on_spark(query: str, **parameters: str) -> list[dict[str, Any]]:
        return [row.asDict() for row in spark.sql((QUERIES / f"{query}.sql").read_text(), args=parameters).collect()]

    with (folder / "results.jsonl").open("w") as file:
        for index, app in enumerate(APPS):
            for run, day in [(f"old-{index}", "2026-02-28"), (f"new-{index}", "2026-03-01")]:
                file.writelines(json.dumps(row) + "\n" for row in attempts(app, run, f"{day}T09:00:00Z"))
    flipside("import", folder / "results.jsonl")
    for table in flipside("export", "--lake", folder / "lake"):
        rows = spark.read.parquet(str(folder / "lake" / table["table"]))
        rows.createOrReplaceTempView(table["table"])
        [own] = flipside("sql", f"SELECT count(*) AS n FROM {table['table']}")
        assert len(rows.collect()) == own["n"], table
        assert {row.app for row in rows.select("app").distinct().collect()} == set(APPS), table
        print(f"{table['table']}: {own['n']} rows in both")

    for index in range(len(APPS)):
        baseline, run = f"old-{index}", f"new-{index}"
        found = on_spark("stability", run=run)
        assert found == [{key: row[key] for key in found[0]} for row in flipside("report", run)["criteria"]], found
        flips = {row["case_id"]: row["flip"] for row in on_spark("flips", run=run, baseline=baseline)}
        assert flips == {row["case_id"]: row["flip"] for row in flipside("flips", run, "--baseline", baseline)}
        print(f"{run}: the same {len(found)} accuracies, and the same flips: {dict(Counter(flips.values()))}")


if __name__ == "__main__":
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.sql.shuffle.partitions": "1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    session = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
    with tempfile.TemporaryDirectory() as scratch:
        check(Path(scratch), session)
    print(f"Spark {session.version} agrees with Flipside.")
