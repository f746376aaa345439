-- The pass rate of the 50 newest runs.
SELECT app, run_id, created_at, cases, passed, round(100 * pass_rate, 1) AS pass_percent
FROM runs
ORDER BY created_at DESC
LIMIT 50
