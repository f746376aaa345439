-- The latest golden set. A withheld case has no text and no checks.
SELECT
    app, dataset_version, case_id, tags, split, source, added_at,
    NOT is_shown(case_id) AS withheld,
    CASE WHEN is_shown(case_id) THEN COLUMNS(['input', 'expected', 'context', 'checks']) END AS '\0'
FROM golden_cases
WHERE latest
