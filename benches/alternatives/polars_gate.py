"""The paired test on two JSONL files, as one would write it on Polars."""

import sys

import polars as pl


def verdicts(path: str, name: str) -> pl.LazyFrame:
    rows = pl.scan_ndjson(path, schema={"case_id": pl.String, "scores": pl.List(pl.Struct({"verdict": pl.String}))})
    passed = pl.col("scores").list.eval(pl.element().struct.field("verdict") == "PASS").list.all()
    return rows.select("case_id", passed.alias(name))


was, now = pl.col("was"), pl.col("now")
pairs = verdicts(sys.argv[1], "was").join(verdicts(sys.argv[2], "now"), on="case_id")
broken, fixed = pairs.select((was & ~now).sum(), (now & ~was).sum()).collect().row(0)
print(broken, fixed, (broken - fixed) / max(broken + fixed, 1) ** 0.5)
