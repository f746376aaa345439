-- The least accurate criteria in each app's newest full run.
WITH newest AS (
    SELECT arg_max(run_id, created_at) AS run_id FROM runs WHERE mode = 'full' GROUP BY app
)
SELECT app, run_id, criterion, passed, total, round(100 * accuracy, 1) AS percent
FROM criteria JOIN newest USING (run_id)
WHERE passed < total
ORDER BY accuracy, app, criterion
