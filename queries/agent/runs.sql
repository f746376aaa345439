-- Every run of the app. `details` stays behind, since it can hold an error that quotes a case.
SELECT
    run_id, app, status, mode, created_at, cases, passed, errors, unscored, flaky, pass_rate, cost_usd,
    p95_latency_ms, prompt_version, model, commit, branch, dataset_version, baseline_run_id, recorded_gate,
    recorded_baseline, source
FROM runs
