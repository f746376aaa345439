"""A 1% sample of traces and the flagged ones into Parquet, as one would write it on DuckDB. It masks nothing."""

import sys

import duckdb

QUERY = """
COPY (
    SELECT *, CASE WHEN hash(trace_id) % 100 = 0 THEN 'random' WHEN escalated THEN 'escalated' ELSE 'thumbs_down' END
        AS sample_reason
    FROM read_ndjson($1)
    WHERE hash(trace_id) % 100 = 0 OR thumbs_down OR escalated
) TO $2 (FORMAT parquet, COMPRESSION zstd)
"""

[(kept,)] = duckdb.execute(QUERY, sys.argv[1:3]).fetchall()
print(kept)
