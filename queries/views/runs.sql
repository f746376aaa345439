-- One row for each run. The recorded gate is its result against the default baseline of the moment
-- when the run was stored, under that version of the rules. `details` are the run's own labels, and
-- `provenance` is JSON that says where it came from.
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
    CASE WHEN gate IS NOT NULL THEN coalesce(gate.rules, 1) END AS recorded_rules,
    header.meta.source,
    header.meta.details,
    header.meta.provenance
FROM stored_runs
