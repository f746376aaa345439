-- The most common errors from apps.
SELECT app, left(error, 100) AS error, count(*) AS attempts, max(created_at) AS last_seen
FROM results
WHERE outcome = 'error'
GROUP BY ALL
ORDER BY attempts DESC, app, error
LIMIT 100
