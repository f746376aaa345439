"""`formats.py FOLDER CASES`: the same seeded, synthetic cases in each format that Flipside reads."""

import csv
import gzip
import json
import random
import sys
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

import polars as pl

from synthetic import text

Row = dict[str, Any]


def make_rows(cases: int) -> list[Row]:
    """About 800 bytes each."""
    rng = random.Random(3)

    def prose(sentences: int) -> str:
        return str(json.loads(f'"{text(rng, sentences)}"'))

    return [
        {
            "case_id": f"case-{rng.getrandbits(48):x}",
            "input": prose(3),
            "output": prose(7),
            "passed": rng.random() < 0.9,
        }
        for _ in range(cases)
    ]


def lines(records: Iterable[Row]) -> str:
    return "".join(json.dumps(record) + "\n" for record in records)


def tables(folder: Path, rows: list[Row]) -> None:
    (folder / "table.jsonl").write_text(lines(rows))
    (folder / "table.jsonl.gz").write_bytes(gzip.compress(lines(rows).encode(), 1))
    (folder / "table.json").write_text(json.dumps(rows, indent=2))
    for name, separator, encoding in [("table.csv", ",", "utf-8"), ("utf-16.tsv", "\t", "utf-16")]:
        with (folder / name).open("w", newline="", encoding=encoding) as file:
            writer = csv.DictWriter(file, list(rows[0]), delimiter=separator)
            writer.writeheader()
            writer.writerows(rows)
    frame = pl.DataFrame(rows)
    frame.write_ndjson(folder / "table.jsonl.zst", compression="zstd")
    frame.write_parquet(folder / "table.parquet")
    frame.write_excel(folder / "table.xlsx")


def inspect(folder: Path, rows: list[Row]) -> None:
    header = {"version": 2, "status": "success", "eval": {"task": "bench", "model": "mock"}}
    samples = [
        {
            "id": row["case_id"],
            "epoch": 1,
            "input": row["input"],
            "output": {"completion": row["output"]},
            "scores": {"match": {"value": "C" if row["passed"] else "I"}},
        }
        for row in rows
    ]
    (folder / "inspect.json").write_text(json.dumps(header | {"samples": samples}, indent=2))
    with zipfile.ZipFile(folder / "inspect.eval", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("header.json", json.dumps(header))
        for sample in samples:
            archive.writestr(f"samples/{sample['id']}_epoch_1.json", json.dumps(sample))


def promptfoo(folder: Path, rows: list[Row]) -> None:
    results = [
        {
            "testIdx": index,
            "promptIdx": 0,
            "testCase": {"description": row["case_id"], "vars": {"question": row["input"]}},
            "response": {"output": row["output"]},
            "success": row["passed"],
            "gradingResult": {"componentResults": [{"pass": row["passed"], "assertion": {"type": "equals"}}]},
        }
        for index, row in enumerate(rows)
    ]
    document = {"evalId": "bench", "results": {"version": 3, "results": results}}
    (folder / "promptfoo.json").write_text(json.dumps(document, indent=2))
    (folder / "promptfoo.jsonl").write_text(lines(results))
    with (folder / "promptfoo.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["question", "[echo] plain", "Status"])
        writer.writerows([row["input"], row["output"], "PASS" if row["passed"] else "FAIL"] for row in rows)


def deepeval(folder: Path, rows: list[Row]) -> None:
    cases = [
        {
            "name": row["case_id"],
            "input": row["input"],
            "actualOutput": row["output"],
            "success": row["passed"],
            "metricsData": [{"name": "Correct", "success": row["passed"]}],
        }
        for row in rows
    ]
    (folder / "deepeval.json").write_text(json.dumps({"testCases": cases}))


def lm_eval(folder: Path, rows: list[Row]) -> None:
    samples = (
        {"doc_id": index, "doc": {"q": row["input"]}, "filtered_resps": [row["output"]], "acc": float(row["passed"])}
        for index, row in enumerate(rows)
    )
    (folder / "lm-eval.jsonl").write_text(lines(samples))


def openai_evals(folder: Path, rows: list[Row]) -> None:
    events = (
        {"event_id": index, "sample_id": f"bench.dev.{index}", "type": kind, "data": data}
        for index, row in enumerate(rows)
        for kind, data in [
            ("sampling", {"prompt": row["input"], "sampled": [row["output"]]}),
            ("match", {"correct": row["passed"]}),
        ]
    )
    (folder / "openai-evals.jsonl").write_text(lines([{"spec": {"eval_name": "bench"}}, {"final_report": {}}, *events]))


def junit(folder: Path, rows: list[Row]) -> None:
    tests = (
        f'<testcase name="test[{row["case_id"]}]">{"" if row["passed"] else "<failure/>"}'
        f"<system-out>{escape(row['input'] + row['output'])}</system-out></testcase>"
        for row in rows
    )
    (folder / "junit.xml").write_text(f"<testsuite>{''.join(tests)}</testsuite>")


if __name__ == "__main__":
    made = make_rows(int(sys.argv[2]))
    for write in [tables, inspect, promptfoo, deepeval, lm_eval, openai_evals, junit]:
        write(Path(sys.argv[1]), made)
