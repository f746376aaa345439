//! Asking the app again.

use serde_json::{Value, json};

use super::{give_an_app, help_desk, import, logged};
use crate::support::{Project, assert_has};

const WRONG: &str = "It is 90 days.";
const RIGHT: &str = "It is 30 days.";

#[test]
fn five_fresh_attempts_give_the_finding() {
    let project = help_desk();
    let findings = [
        ([WRONG; 5], 5, "systematic"),
        ([RIGHT, WRONG, RIGHT, WRONG, RIGHT], 2, "sampling"),
        ([RIGHT; 5], 0, "not_reproduced"),
    ];
    for (answers, wrong, finding) in findings {
        give_an_app(&project, &answers, "");
        assert_has(
            &project.json(&["reproduce", "t-model"]),
            json!({ "wrong": wrong, "times": 5, "finding": finding }),
        );
    }
    let requests = logged(&project, "requests.jsonl");
    assert_eq!(requests.lines().count(), 15);
    for request in requests.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        assert_has(
            &request,
            json!({
                "input": "How long is the refund window?",
                "context": "Shipping is free.\nThe refund window is 30 days from delivery.",
                "candidate": { "prompt_version": "v7", "model": "small" },
            }),
        );
        assert!(request.get("expected").is_none());
    }
}

#[test]
fn an_error_is_neither_right_nor_wrong() {
    let project = help_desk();
    give_an_app(&project, &[RIGHT; 4], "");
    assert_has(
        &project.json(&["reproduce", "t-model"]),
        json!({ "wrong": 0, "right": 4, "finding": "inconclusive" }),
    );
    give_an_app(&project, &[], "");
    assert!(project.error(&["reproduce", "t-model"]).contains("the app gave no answer"));
}

#[test]
fn with_no_right_answer_known_only_the_same_answer_counts() {
    let project = Project::new();
    import(
        &project,
        "traces",
        [json!({ "trace_id": "t", "input": "How long?", "output": WRONG, "thumbs_down": true })],
    );
    give_an_app(&project, &[WRONG, RIGHT], "");
    let finding =
        |more: &[&str]| project.json(&[&["reproduce", "t", "--times"], more].concat())["finding"].clone();
    assert_eq!(
        [finding(&["1"]), finding(&["2"]), finding(&["2", "--expected", "30 days"])],
        ["systematic", "inconclusive", "sampling"]
    );
}

#[test]
fn a_case_of_a_run_is_scored_by_its_own_checks() {
    let project = Project::new();
    give_an_app(&project, &[WRONG, RIGHT, "Thirty days."], "");
    import(
        &project,
        "cases",
        [
            json!({ "case_id": "refund", "input": "How long?", "checks": [{ "type": "regex", "pattern": "30|Thirty" }] }),
        ],
    );
    project.json(&["run"]);
    assert_has(
        &project.json(&["reproduce", "latest:refund", "--times", "3"]),
        json!({ "wrong": 1, "right": 2, "is_checked": true }),
    );
    assert_eq!(project.json(&["runs"]).as_array().unwrap().len(), 1);
}
