-- One row for each task in a release's A/B test.
SELECT * EXCLUDE (row_key, occurrence, imported_at)
FROM stored_outcomes
