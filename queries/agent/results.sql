-- The attempts of the chosen runs. A withheld case has its verdicts and no text.
SELECT
    run_id, app, created_at, case_id, repeat, passed, outcome, case_passed, case_outcome, flaky, tags, hedged,
    tokens_in, tokens_out, latency_ms, cost_usd, cached,
    NOT is_shown(case_id) AS withheld,
    CASE WHEN is_shown(case_id)
        THEN COLUMNS(['input', 'context', 'expected', 'output', 'error', 'retrieved', 'reasoning', 'end_state'])
    END AS '\0'
FROM results
WHERE run_id IN getvariable('runs')
