-- One row for each check of each attempt. The verdict is PASS, FAIL or ERROR, or NULL for a number
-- with no pass mark.
SELECT run_id, app, case_id, repeat, criterion, verdict, value, hard, expected, actual, reason, evidence, scorer_version
FROM stored_scores
