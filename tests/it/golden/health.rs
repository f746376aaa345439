//! Intervals are from statsmodels 0.15.0 (`proportion_confint`, Wilson), and p values from
//! scipy 1.17.1 (`ttest_ind`, `alternative="greater"`).

use flipside::stats::higher_mean_p;
use serde_json::{Value, json};

use super::{case, import_cases, import_production, import_runs, listed};
use crate::support::{Project, assert_close, assert_has, results};

fn health(project: &Project) -> Value {
    project.json(&["golden", "health", "--as-of", "2026-04-01"])
}

#[test]
fn shares_count_the_last_90_days_and_both_production_sources() {
    let project = Project::new();
    let added = [
        ("2026-04-01", "production"),
        ("2026-01-01", "incident"),
        ("2025-12-31", "handwritten"),
        ("2026-04-02", "handwritten"),
        ("2024-01-01", "production"),
    ];
    import_cases(
        &project,
        added
            .iter()
            .enumerate()
            .map(|(n, (day, source))| case(n, json!({ "added_at": day, "source": source }))),
    );
    assert_has(
        &health(&project),
        json!({ "cases": 5, "recent_share": 0.4, "production_share": 0.6, "always_passing": 0, "never_passing": 0, "not_run": 5 }),
    );
    assert_eq!(listed(&project, &["--only", "recent", "--as-of", "2026-04-01"]), ["c000", "c001"]);
}

#[test]
fn stuck_cases_are_judged_on_the_last_20_full_runs_alone() {
    let project = Project::new();
    import_cases(&project, (0..4).map(|n| case(n, json!({}))));
    import_runs(&project, &[&["FPPP", "PFFP"][..], &["PFPP"; 19]].concat());
    project.import(results::run(
        "smoke",
        25,
        results::with(results::cases("FPPF"), json!({ "mode": "smoke" })),
    ));
    assert_has(
        &health(&project),
        json!({ "runs": 20, "run_id": "run-21", "always_passing": 2, "never_passing": 1, "flaky": 0 }),
    );
    assert_eq!(listed(&project, &["--only", "always-passing"]), ["c000", "c003"]);
    assert_eq!(listed(&project, &["--only", "never-passing"]), ["c001"]);
}

#[test]
fn a_corrected_case_leaves_its_old_verdicts_behind() {
    let project = Project::new();
    import_cases(&project, [case(0, json!({})), case(1, json!({ "input": "a better question" }))]);
    import_runs(&project, &["PF", "PF"]);
    assert_has(&health(&project), json!({ "never_passing": 0, "not_run": 1 }));
}

#[test]
fn health_is_mains_unless_a_branch_is_asked_for() {
    let project = Project::new();
    import_cases(&project, (0..4).map(|n| case(n, json!({}))));
    for (day, branch, letters) in [(1, "main", "PPPF"), (2, "bad", "PFFF")] {
        let rows = results::with(results::cases(letters), json!({ "branch": branch }));
        project.import(results::run(branch, day, rows));
    }
    assert_has(
        &project.json(&["golden", "health"]),
        json!({ "run_id": "main", "runs": 1, "never_passing": 1 }),
    );
    let of_branch = project.json(&["golden", "health", "--branch", "bad"]);
    assert_has(&of_branch, json!({ "run_id": "bad", "runs": 1, "never_passing": 3 }));
}

#[test]
fn across_commits_flaky_takes_a_flip_and_a_flip_back() {
    let project = Project::new();
    import_cases(&project, (0..3).map(|n| case(n, json!({}))));
    for (day, letters) in [(1, "PPP"), (2, "FFP"), (3, "PFP")] {
        let rows = results::with(results::cases(letters), json!({ "commit": format!("4f2a91{day}") }));
        project.import(results::run(&format!("run-{day}"), day, rows));
    }
    assert_eq!(listed(&project, &["--only", "flaky"]), ["c000"]);
}

#[test]
fn flaky_means_mixed_attempts_or_a_flip_with_no_change() {
    let project = Project::new();
    import_cases(&project, (0..4).map(|n| case(n, json!({}))));
    for (day, prompt, words) in [(1, "v1", "PP PP PP PP"), (2, "v1", "FF PP PP PP"), (3, "v2", "FF FF PF PP")]
    {
        let rows =
            results::with(results::repeated(words), json!({ "prompt_version": prompt, "commit": "4f2a91c" }));
        project.import(results::run(&format!("run-{day}"), day, rows));
    }
    assert_eq!(listed(&project, &["--only", "flaky"]), ["c000", "c002"]);
}

#[test]
fn duplicates_share_input_and_context_whatever_the_spacing() {
    let project = Project::new();
    let cases = [("Where is it?", "a"), ("where  is it? ", "a"), ("Where is it?", "b")];
    import_cases(
        &project,
        cases
            .iter()
            .enumerate()
            .map(|(n, (input, context))| case(n, json!({ "input": input, "context": context }))),
    );
    assert_eq!(listed(&project, &["--only", "duplicate"]), ["c000", "c001"]);
}

#[test]
fn rates_intervals_and_sensitivity_match_the_references() {
    let project = Project::new();
    import_cases(
        &project,
        (0..400).map(|n| case(n, json!({ "tags": [if n < 8 { "refunds" } else { "orders" }] }))),
    );
    import_runs(&project, &[&("PPPPPPFF".to_owned() + &"P".repeat(334) + &"F".repeat(58))]);
    let health = project.json(&["golden", "health", "--detect", "2"]);
    assert_has(
        &health["by_tag"],
        json!([{ "tag": "orders", "cases": 392, "passed": 334 }, { "tag": "refunds", "cases": 8, "share": 0.02, "pass_rate": 0.75 }]),
    );
    assert_close(&health["by_tag"][1]["interval"][0], 0.409_275_430_310_168_8, 1e-12);
    assert_close(&health["by_tag"][1]["interval"][1], 0.928_520_787_247_890_9, 1e-12);
    assert_has(&health["by_criterion"], json!([{ "criterion": "correct", "cases": 400, "passed": 340 }]));
    assert_close(&health["by_criterion"][0]["interval"][0], 0.811_686_389_269_367_9, 1e-12);
    // 1.96 √(2 × 0.85 × 0.15 / 400), and that solved for the cases at 2 points.
    assert_close(&health["sensitivity"]["unpaired_points"], 4.948_757, 1e-5);
    assert_has(&health["sensitivity"]["targets"], json!([{ "points": 2, "cases": 2450 }]));
}

#[test]
fn tags_that_production_has_more_of_are_thin() {
    let project = Project::new();
    import_cases(
        &project,
        (0..50).map(|n| case(n, json!({ "tags": [if n == 0 { "refunds" } else { "orders" }] }))),
    );
    import_production(&project);
    let tags = json!([
        { "tag": "refunds", "share": 0.02, "traffic_share": 0.1, "failure_share": 0.36, "thin": "failures" },
        { "tag": "gifts", "cases": 0, "traffic_share": 0.2, "failure_share": 0, "thin": "traffic" },
        { "tag": "orders", "share": 0.98, "failure_share": 0.64, "thin": null },
    ]);
    assert_has(&health(&project)["by_tag"], tags);
    let words = project.text(&["golden", "health"]);
    assert!(words.contains("is 36.0% of production failures and 2.0% of the set"), "{words}");
}

#[test]
fn nothing_is_thin_where_the_names_cannot_be_compared() {
    let project = Project::new();
    import_cases(&project, [case(0, json!({}))]);
    import_production(&project);
    let health = health(&project);
    assert_has(&health["by_tag"], json!([{ "thin": null }, { "thin": null }, { "thin": null }]));
    assert_has(
        &health["by_criterion"],
        json!([{ "criterion": "exact" }, { "criterion": "correct", "failure_share": 1, "thin": null }]),
    );
}

#[test]
fn the_t_test_matches_scipy() {
    let (a, b) = ([1.5, 2.0, -1.0, 4.0, 0.25], [3.0, 2.5, 6.0, 1.0]);
    assert_close(&higher_mean_p(&a, &b).into(), 0.888_593_357_115_476_4, 1e-10);
    assert_close(&higher_mean_p(&b, &a).into(), 0.111_406_642_884_523_64, 1e-10);
    assert_eq!(higher_mean_p(&[0.0; 5], &[0.0; 5]), 1.0);
}

/// 30 tune cases, of which 10 fail at first and `fixed` then pass, and 10 held-out ones that stay.
fn overfitting(fixed: usize) -> Value {
    let project = Project::new();
    import_cases(
        &project,
        (0..40).map(|n| case(n, json!({ "split": if n < 30 { "tune" } else { "heldout" } }))),
    );
    let run = |fixed: usize| "P".repeat(20 + fixed) + &"F".repeat(10 - fixed) + "PPPPPFFFFF";
    import_runs(&project, &[&run(0), &run(fixed)]);
    health(&project)["overfitting"].clone()
}

#[test]
fn a_widening_gap_is_overfitting_and_a_steady_one_is_not() {
    let (widening, steady) = (overfitting(10), overfitting(2));
    assert_has(&widening, json!({ "flagged": true, "heldout_points": 0 }));
    assert_close(&widening["widened_points"], 100.0 / 3.0, 1e-9);
    assert_close(&widening["p"], 0.017_782_577_730_797_95, 1e-10);
    assert_eq!(steady["flagged"], false);
    assert_close(&steady["p"], 0.207_609_715_567_526_9, 1e-10);
}

#[test]
fn without_a_set_the_error_names_the_next_step() {
    assert!(Project::new().error(&["golden", "health"]).contains("import --kind cases"));
}

#[test]
fn one_case_under_productions_name_for_a_criterion_does_not_make_it_thin() {
    let project = Project::new();
    let checked = |n| {
        let criterion = if n == 0 { "correctness" } else { "correct" };
        case(n, json!({ "checks": [{ "type": "exact", "criterion": criterion }] }))
    };
    import_cases(&project, (0..20).map(checked));
    let failure = |n| {
        json!({
            "trace_id": format!("t{n}"), "sample_reason": "random", "criterion": "correctness", "verdict": "FAIL",
            "scored_at": "2026-03-30",
        })
    };
    project.write_jsonl("scores.jsonl", (0..40).map(failure));
    project.json(&["import", "scores.jsonl", "--kind", "online"]);
    assert_has(
        &health(&project)["by_criterion"],
        json!([{ "criterion": "correct", "thin": null }, { "failure_share": 1.0, "thin": null }]),
    );
}
