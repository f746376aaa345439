use serde_json::{Value, json};

use super::{gate, gate_in, kinds};
use crate::support::{
    Project, assert_close, assert_has,
    results::{cases, with},
};

fn guarded(verdicts: &[&str]) -> Vec<Value> {
    let row = |(repeat, verdict)| json!({ "case_id": "a", "repeat": repeat, "scores": [{ "criterion": "no_leak", "verdict": verdict, "hard": true }] });
    verdicts.iter().enumerate().map(row).chain(cases(&"P".repeat(40))).collect()
}

fn passing_but(letter: char, count: usize) -> Vec<Value> {
    cases(&(letter.to_string().repeat(count) + &"P".repeat(100 - count)))
}

#[test]
fn one_failed_attempt_of_a_hard_check_blocks() {
    let gate = gate(guarded(&["PASS"; 3]), guarded(&["PASS", "FAIL", "PASS"]));
    assert_has(
        &gate,
        json!({ "pass_rate": 1, "hard_check_failures": 1, "reasons": [{ "kind": "hard_check", "case_ids": ["a"] }] }),
    );
}

#[test]
fn a_hard_check_that_was_not_evaluated_is_incomplete() {
    let instead = |row: Value| [vec![row], cases(&"P".repeat(40))].concat();
    let candidates = [
        guarded(&["ERROR"]),
        instead(json!({ "case_id": "a", "error": "timed out" })),
        instead(json!({ "case_id": "a", "scores": [{ "criterion": "correct", "verdict": "PASS" }] })),
    ];
    let causes = ["hard_check_not_evaluated", "hard_check_not_evaluated", "hard_check_dropped"];
    for (candidate, cause) in candidates.into_iter().zip(causes) {
        let gate = gate(guarded(&["PASS"]), candidate);
        assert_has(&gate["reasons"], json!([{ "kind": "incomplete", "cause": cause }]));
    }
}

#[test]
fn the_configuration_can_make_a_criterion_hard() {
    let project = Project::new();
    project.write("flipside.toml", "[apps.qa.thresholds]\nhard = ['correct']\n");
    assert_eq!(kinds(&gate_in(&project, cases("PF"), cases("PF"))), ["hard_check"]);
}

/// `x` breaks on `flips` cases while `y` is fixed on as many.
fn one_hides_another(flips: usize) -> Value {
    let side = |is_candidate: bool| {
        let row = |case: usize| {
            let (criterion, passed) = if case < flips { ("x", !is_candidate) } else { ("y", is_candidate) };
            json!({ "case_id": case, "scores": [{ "criterion": criterion, "verdict": if passed { "PASS" } else { "FAIL" } }] })
        };
        (0..2 * flips).map(row).collect()
    };
    gate(side(false), side(true))
}

#[test]
fn gains_elsewhere_do_not_hide_a_criterion() {
    let gate = one_hides_another(7);
    assert_has(
        &gate,
        json!({ "vs_baseline": { "z": 0 }, "reasons": [{ "kind": "criterion_regression", "criterion": "x" }] }),
    );
    // Seven of seven is 1 in 128, and two criteria were tested.
    assert_close(&gate["reasons"][0]["p_adjusted"], 2.0 / 128.0, 1e-12);
    assert_eq!(one_hides_another(6)["gate"], "pass");
}

#[test]
fn over_five_percent_without_a_verdict_is_incomplete() {
    for letter in ['U', 'S'] {
        assert_eq!(gate(passing_but('F', 6), passing_but(letter, 5))["gate"], "pass");
        assert_has(
            &gate(passing_but('F', 6), passing_but(letter, 6))["reasons"],
            json!([{ "cause": "unscored", "attempts": 6 }]),
        );
        assert!(kinds(&gate(passing_but(letter, 6), passing_but('P', 0))).contains(&"incomplete"));
    }
}

#[test]
fn over_five_percent_of_the_baseline_left_out_is_incomplete() {
    let first = |count| cases(&"P".repeat(count));
    assert_eq!(gate(first(100), first(95))["gate"], "pass");
    assert_has(
        &gate(first(100), first(94))["reasons"],
        json!([{ "cause": "left_out", "cases": 6, "of": 100 }]),
    );
    assert_eq!(kinds(&gate(passing_but('E', 6), first(100))), ["incomplete"]);
}

#[test]
fn a_smoke_run_answers_only_for_its_own_cases() {
    let smoke = || with(cases(&"P".repeat(10)), json!({ "mode": "smoke" }));
    assert_has(
        &gate(passing_but('P', 0), smoke()),
        json!({ "gate": "pass", "vs_baseline": { "paired": 10, "missing": 0, "out_of_scope": 90 } }),
    );
    // However small the set, one case may be left out.
    assert_eq!(gate(passing_but('E', 1), smoke())["gate"], "pass");
    assert_has(
        &gate(passing_but('E', 2), smoke())["reasons"],
        json!([{ "cause": "left_out", "cases": 2, "of": 10 }]),
    );
}

#[test]
fn runs_that_share_no_case_are_incomplete() {
    assert_has(
        &gate(cases("P"), with(cases("P"), json!({ "case_id": "other" })))["reasons"],
        json!([{ "cause": "no_pairs" }]),
    );
}

#[test]
fn eight_time_outs_in_ten_never_pass() {
    assert_eq!(gate(cases("PPPPPPPPPP"), cases("PPEEEEEEEE"))["gate"], "fail");
    let project = Project::new();
    project.write_jsonl("alone.jsonl", cases("PPEEEEEEEE"));
    let alone = project.json(&["gate", "alone.jsonl"]);
    assert_has(
        &alone,
        json!({ "gate": "fail", "reasons": [{ "kind": "incomplete", "cause": "errors", "attempts": 8 }] }),
    );
}
