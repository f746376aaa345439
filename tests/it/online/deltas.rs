//! A/B intervals are from statsmodels 0.15.0's cluster-robust standard error of each arm's mean, put
//! through the Welch interval of scipy 1.17.1.

use serde_json::{Value, json};

use super::{arm, import, released, scores};
use crate::support::{Project, assert_close, assert_has, results::with};

fn delta(project: &Project) -> Value {
    project.json(&["deltas"])[0].clone()
}

fn ab_test(project: &Project, control: usize, treatment: usize) -> Value {
    import(
        project,
        "outcomes",
        [arm("r1", "control", 950, control), arm("r1", "treatment", 50, treatment)].concat(),
    );
    delta(project)
}

#[track_caller]
fn assert_online(delta: &Value, points: f64, [low, high]: [f64; 2]) {
    assert_close(&delta["online_points"], points, 1e-6);
    assert_close(&delta["online_interval"][0], low, 1e-6);
    assert_close(&delta["online_interval"][1], high, 1e-6);
}

#[test]
fn a_drop_that_the_golden_set_missed_diverges_and_leads_to_a_tag() {
    let project = released(12, 9);
    import(
        &project,
        "online",
        [scores(8, 80, 82, json!({})), scores(9, 0, 18, json!({ "tags": ["refunds"] }))].concat(),
    );
    let delta = ab_test(&project, 8, 5);
    assert_online(&delta, -30.0, [-40.369_323_760, -19.630_676_240]);
    let gaps = json!([{ "tag": "refunds", "traffic_share": 0.18, "failure_share": 0.9, "cases": 0 }]);
    assert_has(
        &delta,
        json!({ "release": "r1", "offline_points": -0.75, "finding": "diverge", "warnings": [], "tag_gaps": gaps }),
    );
    insta::assert_snapshot!("deltas", project.text(&["deltas"]));
}

#[test]
fn each_pair_of_changes_has_its_finding() {
    let unclear = ab_test(&released(22, 8), 8, 8);
    assert_online(&unclear, 0.0, [-7.059_421_857, 7.059_421_857]);
    assert_has(&unclear, json!({ "offline_points": -3.5, "finding": "unclear" }));
    let rose = ab_test(&released(22, 8), 4, 7);
    assert_online(&rose, 30.0, [20.910_575_644, 39.089_424_356]);
    assert_eq!(rose["finding"], "diverge");
    assert_eq!(ab_test(&released(22, 8), 8, 5)["finding"], "agree");
    assert_eq!(ab_test(&released(12, 9), 4, 7)["finding"], "agree");
}

#[test]
fn a_broken_assignment_is_warned_of() {
    let project = released(0, 0);
    let both = json!({ "release": "r1", "arm": "treatment", "user_id": "control-1", "success": true });
    import(
        &project,
        "outcomes",
        [arm("r1", "control", 900, 8), arm("r1", "treatment", 99, 8), vec![both]].concat(),
    );
    let warnings =
        json!([{ "kind": "split_mismatch", "share": 0.1 }, { "kind": "users_in_both_arms", "users": 1 }]);
    assert_has(&delta(&project), json!({ "warnings": warnings }));
    project.write("flipside.toml", "[apps.qa.online]\ntreatment_share = 0.1");
    assert_has(&delta(&project), json!({ "warnings": [{ "kind": "users_in_both_arms" }] }));
}

#[test]
fn a_guard_is_flagged_only_when_it_is_worse_beyond_noise() {
    let project = released(0, 0);
    let measured = |name, users, slower: usize, cost: f64| {
        let mut rows = with(arm("r1", name, users, 8), json!({ "cost_usd": cost }));
        for (n, row) in rows.iter_mut().enumerate() {
            (row["latency_ms"], row["thumbs_down"]) = (json!(n % 100 + slower), json!(n % 30 == 0));
        }
        rows
    };
    import(
        &project,
        "outcomes",
        [measured("control", 950, 0, 0.02), measured("treatment", 50, 60, 0.01)].concat(),
    );
    let guards = json!([
        { "metric": "thumbs_down", "worse": false },
        { "metric": "p95_latency_ms", "control": 94, "worse": true },
        { "metric": "cost_per_success_usd", "worse": false },
    ]);
    let delta = delta(&project);
    assert_has(&delta, json!({ "guards": guards }));
    assert_close(&delta["guards"][2]["control"], 0.02 / 0.8, 1e-9);
}

#[test]
fn with_no_ab_test_the_judged_rate_is_compared_before_and_after() {
    let project = released(0, 0);
    assert_has(&delta(&project), json!({ "online_points": null, "finding": "unclear" }));
    // The 1st and the 20th are more than a week away.
    let days = [(1, 0, 50), (8, 270, 300), (11, 150, 200), (20, 0, 50)];
    import(
        &project,
        "online",
        days.into_iter().flat_map(|(day, passed, total)| scores(day, passed, total, json!({}))),
    );
    let delta = delta(&project);
    // statsmodels: confint_proportions_2indep(150, 200, 270, 300, method="newcomb").
    assert_online(&delta, -15.0, [-22.059_593_314, -8.254_606_283]);
    assert_has(&delta, json!({ "online_basis": "before_and_after", "finding": "diverge" }));
    assert!(project.text(&["deltas"]).contains("No A/B test"));
}

#[test]
fn like_tasks_stay_apart_and_a_second_import_adds_none() {
    let project = released(0, 0);
    let rows = [arm("r1", "control", 10, 10), arm("r1", "treatment", 5, 10)].concat();
    assert_has(&import(&project, "outcomes", rows.clone()), json!({ "stored": 45 }));
    assert_has(&import(&project, "outcomes", rows), json!({ "stored": 0 }));
    assert_has(&delta(&project), json!({ "control": { "count": 30, "users": 10 }, "finding": "unclear" }));
}

#[test]
fn a_task_counts_once_however_its_exports_overlap() {
    let log = arm("r1", "control", 20, 7);
    let stored = |files: &[&[Value]]| {
        let project = Project::new();
        files
            .iter()
            .map(|rows| import(&project, "outcomes", rows.to_vec())["stored"].as_u64().unwrap())
            .sum::<u64>()
    };
    assert_eq!(stored(&[&log[..40], &log[25..]]), 60);
    assert_eq!(stored(&[&log[25..], &log[..40], &log[10..50], &log]), 60);
    // Another day begins as the first did.
    let another_day = [&log[..10], &log[20..30]].concat();
    assert_eq!(stored(&[&log, &another_day, &another_day]), 80);
    let mut named = log.clone();
    named.iter_mut().enumerate().for_each(|(number, task)| task["task_id"] = number.into());
    let every_other: Vec<_> = named.iter().rev().step_by(2).cloned().collect();
    assert_eq!(stored(&[&every_other, &named]), 60);
}

#[test]
fn a_purge_takes_outcomes_out_of_the_test() {
    let project = released(0, 0);
    let on = |day: &str, users| {
        with([arm("r1", "control", users, 8), arm("r1", "treatment", 5, 8)].concat(), json!({ "at": day }))
    };
    import(&project, "outcomes", [on("2026-02-01", 20), on("2026-03-10", 10)].concat());
    assert_has(&delta(&project), json!({ "control": { "count": 90, "users": 20 } }));
    project.text(&["purge", "--before", "2026-02-15", "--yes"]);
    assert_has(&delta(&project), json!({ "control": { "count": 30, "users": 10 } }));
}

#[test]
fn a_release_can_be_corrected_and_may_name_a_run_that_is_not_there() {
    let project = released(22, 8);
    import(&project, "releases", [json!({ "release": "r1", "run_id": "old", "baseline_run_id": "new" })]);
    assert_has(&project.json(&["deltas"]), json!([{ "offline_points": 3.5 }]));
    import(&project, "releases", [json!({ "release": "r1", "run_id": "lost" })]);
    assert_has(
        &project.json(&["deltas"]),
        json!([{ "offline_points": null, "warnings": [{ "kind": "no_offline_change" }] }]),
    );
}
