-- One row for each production trace that was kept, with personal data masked. What was asked and
-- answered is as it first came, and feedback as it came last. stored_traces has every arrival.
WITH repeated AS (
    SELECT trace_key FROM stored_traces GROUP BY trace_key HAVING count(*) > 1
),
arrivals AS (
    SELECT *, row_number() OVER (
        PARTITION BY app, trace_id
        ORDER BY revision NULLS FIRST, input NULLS FIRST, output NULLS FIRST, correction NULLS FIRST
    ) AS place
    FROM stored_traces SEMI JOIN repeated USING (trace_key)
)
SELECT
    trace_id, app, "at", sample_reason, prompt_version, model, input, output, context, tags, user_id,
    thumbs_down, escalated, corrected, correction, confident, metadata
FROM stored_traces ANTI JOIN repeated USING (trace_key)
UNION ALL
-- arg_min and arg_max pass over nulls.
SELECT
    trace_id, app, min("at"),
    arg_min(sample_reason, list_position(['random', 'escalated', 'thumbs_down', 'corrected', 'requested'], sample_reason)),
    arg_min(prompt_version, place), arg_min(model, place),
    arg_min(input, place), arg_min(output, place), arg_min(context, place),
    list_sort(list_distinct(flatten(list(tags)))), arg_min(user_id, place),
    bool_or(thumbs_down), bool_or(escalated), bool_or(corrected),
    arg_max(correction, place), arg_max(confident, place), arg_max(metadata, place)
FROM arrivals
GROUP BY app, trace_id
