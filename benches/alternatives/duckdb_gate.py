"""The paired test on two JSONL files, as one would write it on DuckDB."""

import sys

import duckdb

QUERY = """
WITH verdicts AS (
    SELECT filename, case_id, list_bool_and([score.verdict = 'PASS' FOR score IN scores]) AS passed
    FROM read_ndjson([$1, $2], filename = true, columns = {case_id: 'VARCHAR', scores: 'STRUCT(verdict VARCHAR)[]'})
)
SELECT count(*) FILTER (was.passed AND NOT now.passed), count(*) FILTER (now.passed AND NOT was.passed)
FROM verdicts was JOIN verdicts now USING (case_id)
WHERE was.filename = $1 AND now.filename = $2
"""

[(broken, fixed)] = duckdb.execute(QUERY, sys.argv[1:3]).fetchall()
print(broken, fixed, (broken - fixed) / max(broken + fixed, 1) ** 0.5)
