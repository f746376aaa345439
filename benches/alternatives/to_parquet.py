"""`to_parquet.py duckdb|polars SOURCE DESTINATION`: JSONL to zstd Parquet."""

import sys

engine, source, destination = sys.argv[1:]
if engine == "duckdb":
    import duckdb

    duckdb.execute(f"COPY (FROM read_ndjson('{source}')) TO '{destination}' (FORMAT parquet, COMPRESSION zstd)")
else:
    import polars as pl

    pl.scan_ndjson(source).sink_parquet(destination, compression="zstd")
