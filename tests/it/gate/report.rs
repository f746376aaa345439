use serde_json::{Value, json};

use crate::support::{
    Project, assert_close, assert_has,
    results::{cases, repeated, run, with},
};

fn report(rows: Vec<Value>) -> Value {
    let project = Project::new();
    project.write_jsonl("run.jsonl", rows);
    project.json(&["report", "run.jsonl"])
}

fn scored(case_id: &str, scores: &[(&str, &str)]) -> Value {
    let scores: Vec<_> = scores
        .iter()
        .map(|(criterion, verdict)| json!({ "criterion": criterion, "verdict": verdict }))
        .collect();
    json!({ "case_id": case_id, "tags": ["all"], "scores": scores })
}

#[test]
fn errors_and_unscored_cases_stay_in_the_denominator() {
    assert_has(
        &report(cases("PPEEEEEEEE")),
        json!({ "cases": 10, "passed": 2, "errors": 8, "pass_rate": 0.2 }),
    );
    assert_has(
        &report(cases("PFSU")),
        json!({ "passed": 1, "errors": 1, "scorer_errors": 1, "unscored": 1, "pass_rate": 0.25 }),
    );
}

#[test]
fn a_run_with_errors_says_so_first() {
    let project = Project::new();
    project.write_jsonl("run.jsonl", cases("PPEEEEEEEE"));
    assert!(
        project.text(&["report", "run.jsonl"]).lines().nth(1).unwrap().contains("8 errors among 10 cases")
    );
    assert!(
        project.json(&["report", "run.jsonl"])["recommendations"][0]
            .as_str()
            .unwrap()
            .starts_with("8 errors")
    );
}

#[test]
fn one_pass_and_one_error_is_half_everywhere() {
    let project = Project::new();
    project.import(run("r", 1, cases("PE")));
    let sql = "SELECT avg(passed::INT) AS of_results, (SELECT pass_rate FROM runs) AS of_runs FROM results";
    assert_has(&project.json(&["sql", sql]), json!([{ "of_results": 0.5, "of_runs": 0.5 }]));
    assert_has(&project.json(&["runs"]), json!([{ "pass_rate": 0.5, "cases": 2 }]));
    for command in ["report", "gate"] {
        assert_eq!(project.json(&[command, "r"])["pass_rate"], 0.5);
        assert!(project.text(&[command, "r"]).contains("50.0% (1 of 2)"));
    }
}

#[test]
fn a_case_needs_more_than_half_of_its_attempts() {
    let report = report(repeated("PFP PF PPP FFE"));
    assert_has(&report, json!({ "cases": 4, "passed": 2, "flaky": 2, "errors": 0, "attempts": 11 }));
    assert_close(&report["pass_hat_k"][0], (2.0 / 3.0 + 0.5 + 1.0) / 4.0, 1e-12);
    assert_close(&report["pass_hat_k"][1], (1.0 / 3.0 + 1.0) / 4.0, 1e-12);
}

#[test]
fn scores_on_both_sides_of_a_pass_mark_go_by_majority() {
    let project = Project::new();
    let row = |(repeat, value)| json!({ "case_id": "a", "repeat": repeat, "scores": [{ "criterion": "judge", "value": value }] });
    project.write_jsonl("run.jsonl", [0.62, 0.58, 0.61].into_iter().enumerate().map(row));
    let report = project.json(&["report", "run.jsonl", "--pass-at", "judge=0.6"]);
    assert_has(&report, json!({ "passed": 1, "flaky": 1, "checks": { "passed": 2, "total": 3 } }));
}

#[test]
fn cases_and_checks_are_counted_apart() {
    let report = report(vec![
        scored("a", &[("x", "PASS"), ("x", "FAIL"), ("y", "PASS")]),
        scored("b", &[("x", "PASS")]),
    ]);
    let criteria = json!([
        { "criterion": "x", "passed": 1, "total": 2, "failed_case_ids": ["a"] },
        { "criterion": "y", "passed": 1, "total": 1, "status": "healthy" },
    ]);
    assert_has(
        &report,
        json!({ "pass_rate": 0.5, "checks": { "passed": 3, "total": 4 }, "criteria": criteria, "by_tag": [{ "pass_rate": 0.5 }] }),
    );
}

#[test]
fn status_turns_at_100_and_95_percent() {
    for (failures, status) in [(0, "healthy"), (1, "warning"), (2, "warning"), (3, "critical")] {
        let report = report(cases(&("F".repeat(failures) + &"P".repeat(40 - failures))));
        assert_eq!(report["criteria"][0]["status"], status);
        assert_eq!(report["recommendations"].as_array().unwrap().len(), usize::from(failures > 0));
    }
}

#[test]
fn an_app_error_fails_the_criteria_that_its_case_is_known_to_have() {
    assert_has(&report(repeated("PEE P"))["criteria"], json!([{ "passed": 1, "total": 2, "errors": 1 }]));
}

#[test]
fn a_criterion_with_few_values_tells_false_positives_from_false_negatives() {
    let row = |(case_id, (expected, actual)): (usize, (&str, &str))| {
        let verdict = if expected == actual { "PASS" } else { "FAIL" };
        json!({ "case_id": case_id, "scores": [{ "criterion": "transport", "verdict": verdict, "expected": expected, "actual": actual }] })
    };
    let report = report(
        [("BAD", "GOOD"), ("BAD", "GOOD"), ("GOOD", "BAD"), ("GOOD", "GOOD")]
            .into_iter()
            .enumerate()
            .map(row)
            .collect(),
    );
    let confusion = json!([
        { "expected": "BAD", "actual": "GOOD", "checks": 2 },
        { "expected": "GOOD", "actual": "BAD", "checks": 1 },
        { "expected": "GOOD", "actual": "GOOD", "checks": 1 },
    ]);
    assert_eq!(report["criteria"][0]["confusion"], confusion);
    assert!(report["recommendations"][0].as_str().unwrap().contains("says GOOD where BAD is expected"));
}

#[test]
fn unknown_cost_is_not_zero() {
    assert_has(&report(cases("PP")), json!({ "cost_usd": null, "p95_latency_ms": null }));
    assert_has(
        &report(with(cases("PP"), json!({ "cost_usd": 0.25, "latency_ms": 40 }))),
        json!({ "cost_usd": 0.5, "p95_latency_ms": 40 }),
    );
}
