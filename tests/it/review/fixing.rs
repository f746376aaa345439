//! From wrong answers and overrides to golden cases.

use serde_json::{Value, json};

use super::{help_desk, import};
use crate::support::{Project, assert_has};

fn cases(project: &Project) -> Value {
    project.json(&["sql", "SELECT * FROM golden_cases WHERE latest ORDER BY target_id"])
}

#[test]
fn a_failed_answer_becomes_a_case_once() {
    let project = help_desk();
    project.json(&["label", "t-data", "FAIL", "--cause", "retrieval"]);
    project.json(&["label", "t-parking", "PASS"]);
    assert_has(
        &project.json(&["fix", "--dry-run"]),
        json!({ "cases": [{ "target_id": "t-data" }], "change": null }),
    );
    assert_eq!(cases(&project), json!([]));
    let fixed = project.json(&["fix"]);
    assert_eq!(fixed["cases"][0]["case_id"], fixed["change"]["added"][0]);
    let case = json!([{
        "input": "What is the refund window for shoes?", "context": "The refund window is 14 days (2019).",
        "expected": "30 days", "source": "production", "cause": "retrieval", "target_id": "t-data",
    }]);
    assert_has(&cases(&project), case.clone());

    let twin = json!({ "trace_id": "twin", "input": case[0]["input"], "context": case[0]["context"], "output": "No.", "corrected": "Never" });
    import(&project, "traces", [twin]);
    assert_has(
        &project.json(&["fix", "t-data", "twin"]),
        json!({ "left_out": [["twin", "duplicate"]], "change": { "is_new": false } }),
    );
    assert_has(&cases(&project), case);
}

#[test]
fn an_answer_that_nothing_could_score_needs_the_right_one() {
    let project = Project::new();
    import(
        &project,
        "traces",
        [json!({ "trace_id": "t", "input": "When?", "output": "Monday.", "thumbs_down": true })],
    );
    assert!(project.error(&["fix", "t"]).contains("--expected"));
    project.json(&["fix", "t", "--expected", "Tuesday"]);
    assert_has(&cases(&project), json!([{ "expected": "Tuesday" }]));
}

#[test]
fn only_trusted_overrides_change_the_expected_value() {
    let project = Project::new();
    let output = json!({ "transport": "GOOD", "available": true, "pay": "GOOD" });
    import(&project, "traces", [json!({ "trace_id": "call", "input": "A transcript.", "output": output })]);
    let correction = |criterion, corrected, reason| json!({ "target_id": "call", "criterion": criterion, "corrected": corrected, "reason": reason });
    import(
        &project,
        "overrides",
        [correction("transport", "BAD", "Wrong assessment"), correction("pay", "BAD", "bad audio")],
    );
    let expected = || {
        project.json(&["fix"]);
        serde_json::from_str::<Value>(cases(&project)[0]["expected"].as_str().unwrap()).unwrap()
    };
    assert_eq!(expected(), json!({ "transport": "BAD", "available": true, "pay": "GOOD" }));
    project.json(&["override", "call", "available", "false", "--reason", "misread transcript"]);
    assert_eq!(expected(), json!({ "transport": "BAD", "available": false, "pay": "GOOD" }));
}
