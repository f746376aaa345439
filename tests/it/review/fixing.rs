//! From wrong answers and overrides to golden cases.

use serde_json::{Value, json};

use super::{help_desk, import, label};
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

#[test]
fn a_stated_answer_is_masked_only_where_its_trace_was() {
    let project = Project::new();
    let trace = json!({ "trace_id": "t", "input": "I am kim@example.com. Your number?", "output": "555." });
    import(&project, "traces", [trace]);
    project.json(&["fix", "t", "--expected", "1-800-555-0199, kim@example.com"]);
    assert_has(&cases(&project), json!([{ "expected": "1-800-555-0199, [EMAIL_1]" }]));
}

#[test]
fn a_correction_that_masking_has_spoiled_is_left_out() {
    let project = Project::new();
    let trace = json!({ "trace_id": "t", "input": "Who do I write to?", "output": "Nobody.", "correction": "kim@example.com" });
    import(&project, "traces", [trace]);
    assert!(project.error(&["fix", "t"]).contains("masked value"));
}

/// A run of one case, which its app scores with `checks`.
fn run_of_one(checks: &str, expected: Value, output: Value) -> Project {
    let project = Project::new();
    project.write("flipside.toml", format!("[apps.desk]\nchecks = [{{ type = '{checks}' }}]"));
    import(&project, "cases", [json!({ "case_id": "c", "input": "When?", "expected": expected })]);
    let row = json!({ "run_id": "r", "case_id": "c", "input": "When?", "expected": expected, "output": output, "verdict": "FAIL" });
    import(&project, "results", [row]);
    project
}

fn overridden(project: &Project, criterion: &str, corrected: &str) -> Value {
    project.text(&["override", "r:c", criterion, corrected, "--reason", "wrong assessment"]);
    let fix = project.json(&["fix"]);
    json!([project.json(&["golden", "list"])[0]["expected"], fix["left_out"][0][1]])
}

#[test]
fn a_verdict_never_becomes_the_expected_value() {
    let exact = run_of_one("exact", json!("1986"), json!("In 1986"));
    assert_eq!(overridden(&exact, "exact", "FAIL"), json!(["1986", "only_verdict"]));
    assert_eq!(overridden(&exact, "exact", "PASS"), json!(["In 1986", null]));
    let contains = run_of_one("contains", json!("1986"), json!("In '86"));
    assert_eq!(overridden(&contains, "contains", "pass"), json!(["1986", "only_verdict"]));

    let fields = run_of_one("fields", json!({ "day": 1, "pay": "GOOD" }), json!({ "day": 2, "pay": "BAD" }));
    assert_eq!(overridden(&fields, "day", "PASS"), json!([{ "day": 2, "pay": "GOOD" }, null]));
    assert_eq!(overridden(&fields, "tone", "PASS"), json!([{ "day": 2, "pay": "GOOD" }, "only_verdict"]));
    let grader = run_of_one("exact", json!("FAIL"), json!("FAIL"));
    assert_eq!(overridden(&grader, "exact", "PASS"), json!(["PASS", null]));
}

#[test]
fn fixes_go_to_the_cases_file_once() {
    let project = Project::new();
    project.write("flipside.toml", "[apps.desk]\ncases = 'golden.jsonl'");
    let trace = |id, input| json!({ "trace_id": id, "input": input, "output": "No.", "correction": "Yes." });
    import(&project, "traces", [trace("t1", "Open today?"), trace("t2", "Open today?")]);
    import(&project, "labels", [label("t1", "FAIL", "kim"), label("t2", "FAIL", "kim")]);
    assert_has(&project.json(&["fix"]), json!({ "cases": [{}], "left_out": [[{}, "duplicate"]] }));
    let written = std::fs::read_to_string(project.path("golden.jsonl")).unwrap();
    assert_has(
        &serde_json::from_str(&written).unwrap(),
        json!({ "expected": "Yes.", "source": "production" }),
    );
    std::fs::remove_dir_all(project.path(".flipside")).unwrap();
    import(&project, "traces", [trace("t1", "Open today?"), trace("t2", "Open today?")]);
    import(&project, "labels", [label("t1", "FAIL", "kim"), label("t2", "FAIL", "kim")]);
    assert_eq!(project.json(&["fix"])["cases"], json!([]));
}

#[test]
fn an_answer_with_no_single_right_one_takes_a_check() {
    let project = Project::new();
    import(
        &project,
        "traces",
        [json!({ "trace_id": "t", "input": "Will it work?", "output": "It is guaranteed." })],
    );
    assert!(project.error(&["fix", "t"]).contains("--checks"));
    project.json(&["fix", "t", "--checks", r#"{"type": "not_contains", "value": "guaranteed"}"#]);
    project
        .write("flipside.toml", r#"apps.desk.target.command = ["echo", '{"output": "Yes, guaranteed."}']"#);
    assert_has(&project.json(&["run"]), json!({ "cases": 1, "pass_rate": 0 }));
}

#[test]
fn a_stated_answer_keeps_a_value_that_was_masked_only_in_the_correction() {
    let project = Project::new();
    let answer = "call +1 800 555 0199";
    import(
        &project,
        "traces",
        [
            json!({ "trace_id": "t", "input": "The support line?", "output": "No idea.", "correction": answer }),
        ],
    );
    project.json(&["fix", "t", "--expected", answer]);
    assert_has(&cases(&project), json!([{ "expected": answer }]));
}
