-- One row for each criterion of each run, counted in cases, as in the stability report.
SELECT run_id, app, created_at, criterion, passed, total, passed / total AS accuracy
FROM (
    SELECT header.meta.run_id, header.meta.app, header.meta.created_at, unnest(figures.criteria, recursive := true)
    FROM stored_runs
)
