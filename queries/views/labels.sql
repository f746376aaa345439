-- One row for each label that was not undone. A skip has no label. `WHERE latest` keeps each
-- labeller's newest label of a target, which is the one that counts.
SELECT
    target_id, nullif(app, '') AS app, labeller, label, cause, note, rubric_version, "at", metadata,
    label IS NOT NULL AND row_number() OVER (
        PARTITION BY target_id, app, labeller
        ORDER BY label IS NULL, greatest("at", not_before) DESC, recorded_at DESC
    ) = 1 AS latest
FROM (SELECT DISTINCT ON (label_id) * FROM stored_labels ORDER BY app DESC)
WHERE undoes IS NULL AND label_id NOT IN (SELECT undoes FROM stored_labels WHERE undoes IS NOT NULL)
