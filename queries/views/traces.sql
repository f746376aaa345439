-- The production traces that were kept, with personal data masked. A trace whose feedback came
-- later has a second row.
SELECT * EXCLUDE (row_key, trace_key)
FROM stored_traces
