-- Pass rate, cost and latency of each model's full runs.
SELECT
    app,
    model,
    count(*) AS full_runs,
    round(100 * sum(passed) / sum(cases), 1) AS pass_percent,
    round(avg(cost_usd), 4) AS usd_per_run,
    round(median(p95_latency_ms)) AS p95_latency_ms
FROM runs
WHERE mode = 'full' AND status = 'finished'
GROUP BY app, model
ORDER BY app, pass_percent DESC
