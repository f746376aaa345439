-- Cases whose attempts disagreed within a run, most often first.
SELECT app, case_id, count(DISTINCT run_id) AS flaky_in_runs, max(created_at) AS last_seen
FROM results
WHERE flaky
GROUP BY app, case_id
ORDER BY flaky_in_runs DESC, app, case_id
LIMIT 100
