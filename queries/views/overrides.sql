-- One row for each operator's correction of a criterion. The newest of a target and criterion counts.
SELECT DISTINCT ON (override_id)
    target_id, nullif(app, '') AS app, criterion, corrected, reason, labeller, "at", metadata
FROM stored_overrides
