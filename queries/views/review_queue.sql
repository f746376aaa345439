-- One row for each production trace that is up for review, most urgent first. Its status is open,
-- skipped or labelled.
WITH seen AS (
    SELECT app, trace_id, "at", escalated, thumbs_down, corrected, confident, false AS failed
    FROM traces
    UNION ALL
    SELECT
        app, trace_id, "at", sample_reason = 'escalated', sample_reason = 'thumbs_down',
        sample_reason = 'corrected', confident,
        verdict = 'FAIL' AND scored_at = max(scored_at) OVER (PARTITION BY app, trace_id, criterion, judge_id)
    FROM stored_online_scores
    JOIN (
        SELECT DISTINCT app, trace_id FROM stored_online_scores WHERE verdict = 'FAIL' OR sample_reason <> 'random'
    ) USING (app, trace_id)
),
queued AS (
    SELECT
        app,
        trace_id AS target_id,
        min("at") AS "at",
        CASE
            WHEN bool_or(escalated) THEN 1
            WHEN bool_or(confident) AND bool_or(failed) THEN 2
            WHEN bool_or(thumbs_down) THEN 3
            WHEN bool_or(corrected) THEN 4
        END AS priority
    FROM seen
    GROUP BY app, trace_id
    HAVING priority IS NOT NULL
),
answered AS (
    SELECT target_id, app, count(label) > 0 AS has_label FROM labels GROUP BY target_id, app
)
SELECT
    queued.target_id,
    queued.app,
    ['escalated', 'confident_wrong', 'thumbs_down', 'corrected'][priority] AS reason,
    priority,
    CASE
        WHEN own.has_label OR of_any_app.has_label THEN 'labelled'
        WHEN coalesce(own.target_id, of_any_app.target_id) IS NOT NULL THEN 'skipped'
        ELSE 'open'
    END AS status,
    queued."at"
FROM queued
-- One join on either condition would compare every trace with every label.
LEFT JOIN answered own ON own.target_id = queued.target_id AND own.app = queued.app
LEFT JOIN (FROM answered WHERE app IS NULL) of_any_app ON of_any_app.target_id = queued.target_id
ORDER BY priority, queued."at" DESC
