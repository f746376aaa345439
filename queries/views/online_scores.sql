-- One row for each criterion of each scored production trace. Rates come from the rows whose
-- sample_reason is random. For a trace that was scored here, the text is in the traces view.
SELECT * EXCLUDE (row_key, trace_key), NOT confident AS hedged
FROM stored_online_scores
