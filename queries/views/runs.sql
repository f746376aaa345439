-- One row for each run. The recorded gate is its result against the default baseline of the moment
-- when the run was stored.
SELECT
    header.meta.run_id,
    header.meta.app,
    header.meta.status,
    header.meta.mode,
    header.meta.created_at,
    figures.cases,
    figures.passed,
    figures.errors,
    figures.unscored,
    figures.flaky,
    figures.pass_rate,
    figures.cost_usd,
    figures.p95_latency_ms,
    header.meta.prompt_version,
    header.meta.model,
    header.meta.commit,
    header.meta.branch,
    header.meta.dataset_version,
    header.meta.baseline_run_id,
    gate.brief.gate AS recorded_gate,
    gate.brief.baseline_run_id AS recorded_baseline,
    header.meta.source,
    header.meta.details
FROM stored_runs
