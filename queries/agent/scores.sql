-- The checks of the chosen runs. A withheld case has its verdicts and no values.
SELECT
    run_id, app, case_id, repeat, shown_name(criterion) AS criterion, verdict, hard, scorer_version,
    NOT is_shown(case_id) AS withheld,
    CASE WHEN is_shown(case_id) THEN COLUMNS(['value', 'expected', 'actual', 'reason', 'evidence']) END AS '\0'
FROM scores
WHERE run_id IN getvariable('runs')
