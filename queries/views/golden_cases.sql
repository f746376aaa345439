-- One row for each case of each golden set version. `WHERE latest` gives the sets as they are now.
WITH versions AS (
    SELECT
        version.app,
        version.dataset_version,
        version.number > 0 AND row_number() OVER (
            PARTITION BY version.app
            ORDER BY version.number DESC, version.created_at DESC, version.dataset_version DESC
        ) = 1 AS latest,
        case_keys
    FROM (
        SELECT DISTINCT ON (version.app, key) *
        FROM stored_golden_versions
        ORDER BY version.number DESC, version.created_at DESC
    )
)
SELECT
    app, dataset_version, latest, case_id, input, expected, context, checks, tags, split, source,
    nullif(added_at, TIMESTAMP '1970-01-01') AS added_at, cause, target_id, metadata
FROM (SELECT app, dataset_version, latest, unnest(case_keys) AS key FROM versions)
JOIN (SELECT DISTINCT ON (app, key) * FROM stored_golden_cases) USING (app, key)
