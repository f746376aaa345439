-- One row for each test of the gate: an A/A pair (seeded is NULL) or a seeded break.
SELECT * EXCLUDE (row_key)
FROM stored_trials
QUALIFY row_number() OVER (PARTITION BY app, seeded, run_id, baseline_run_id ORDER BY recorded_at DESC) = 1
