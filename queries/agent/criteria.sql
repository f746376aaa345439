-- Each criterion of every run of the app.
SELECT run_id, app, created_at, shown_name(criterion) AS criterion, passed, total, accuracy FROM criteria
