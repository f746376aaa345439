//! Finding and localising.

use serde_json::{Value, json};

use super::{column, help_desk, import, scored};
use crate::support::{Project, assert_has};

#[test]
fn a_result_file_gives_its_confident_failures_and_leaves_nothing_behind() {
    let project = Project::new();
    let row = |id: &str, output: &str, correct: &str, tone: &str, hedged: Value| json!({ "case_id": id, "input": id, "output": output, "correct": correct, "tone": tone, "hedged": hedged });
    #[rustfmt::skip]
    project.write_jsonl("run.jsonl", [
        row("right", "Lima.", "PASS", "PASS", Value::Null),
        row("rude", "Lima, obviously.", "PASS", "FAIL", Value::Null),
        row("wrong", "You may visit Cusco in May.", "FAIL", "PASS", Value::Null),
        row("hedge", "Probably Cusco.", "FAIL", "PASS", Value::Null),
        row("refusal", "No lo sé.", "FAIL", "PASS", Value::Null),
        row("said-sure", "Probably Cusco.", "FAIL", "PASS", false.into()),
        row("said-unsure", "Lima.", "PASS", "PASS", true.into()),
        json!({ "case_id": "down", "input": "down", "error": "timed out" }),
    ]);
    let wrong = project.json(&["wrong", "run.jsonl"]);
    assert_has(&wrong, json!({ "confident": 4, "confident_accuracy": 0.5 }));
    assert_eq!(column(&wrong["items"], "case_id"), ["said-sure", "wrong"]);
    assert!(!project.path(".flipside").exists());
}

#[test]
fn production_accuracy_comes_from_the_random_sample_alone() {
    let project = Project::new();
    #[rustfmt::skip]
    import(&project, "online", [
        scored("p1", 1, "PASS", json!({})), scored("p2", 2, "PASS", json!({})), scored("p3", 3, "PASS", json!({})),
        scored("failed", 4, "FAIL", json!({})),
        scored("hedged", 5, "FAIL", json!({ "hedged": true })),
        scored("disliked", 6, "PASS", json!({ "sample_reason": "thumbs_down" })),
        scored("escalated", 7, "FAIL", json!({ "sample_reason": "escalated" })),
    ]);
    let wrong = project.json(&["wrong"]);
    assert_has(&wrong, json!({ "confident": 4, "confident_accuracy": 0.75, "more": false }));
    assert_eq!(column(&wrong["items"], "target_id"), ["escalated", "disliked", "failed"]);
    assert_has(&project.json(&["wrong", "--limit", "2"]), json!({ "more": true, "items": [{}, {}] }));

    // People outrank the judge, both ways.
    project.json(&["label", "failed", "PASS"]);
    project.json(&["label", "p1", "FAIL"]);
    assert_eq!(column(&project.json(&["wrong"])["items"], "target_id"), ["escalated", "disliked", "p1"]);
}

#[test]
fn failures_are_grouped_and_each_gets_a_cause_with_its_evidence() {
    let project = help_desk();
    let wrong = project.json(&["wrong"]);
    assert_eq!(column(&wrong["items"], "target_id"), ["t-model", "t-data", "t-retrieval", "t-parking"]);
    assert_eq!(column(&wrong["items"], "cause"), ["prompt_or_model", "data", "retrieval", "prompt_or_model"]);
    insta::assert_snapshot!(project.text(&["wrong"]) + &project.text(&["localise", "t-data"]));

    project.json(&["label", "t-model", "FAIL", "--cause", "data"]);
    assert_has(
        &project.json(&["wrong"])["causes"][0],
        json!({ "cause": "data", "items": 2, "confirmed": 1 }),
    );
}

#[test]
fn an_answer_that_holds_the_expected_value_points_at_the_eval() {
    let project = Project::new();
    let row = |id: &str, output: &str| json!({ "case_id": id, "input": "How many?", "expected": "4", "output": output, "verdict": "FAIL" });
    project.write_jsonl(
        "run.jsonl",
        [row("a", "There are 4."), row("b", "There are 14."), row("c", "It is not 4.")],
    );
    assert_eq!(
        column(&project.json(&["wrong", "run.jsonl"])["items"], "cause"),
        ["eval", "prompt_or_model", "prompt_or_model"]
    );
}

#[test]
fn with_no_right_answer_known_the_context_still_suggests_a_cause() {
    let project = Project::new();
    let cases = [
        ("Visitors park in the north lot.", "Visitors park in the north lot.", "data"),
        ("Visitors wear a badge all day.", "Visitors wear a badge all day.", "retrieval"),
        ("Lunch is at noon.", "Lunch is at noon.", "retrieval"),
        ("Visitors park in the south garage.", "Leave it on the street.", "prompt_or_model"),
    ];
    let row = |(index, (context, output, _))| json!({ "case_id": index, "input": "Where do visitors park?", "context": context, "output": output, "verdict": "FAIL" });
    project.write_jsonl("run.jsonl", cases.into_iter().enumerate().map(row));
    assert_eq!(column(&project.json(&["wrong", "run.jsonl"])["items"], "cause"), cases.map(|case| case.2));
}

#[test]
fn an_answer_that_adds_an_invention_is_no_fault_of_the_eval() {
    let project = Project::new();
    let row = |id: &str, output: &str| {
        json!({
            "case_id": id, "input": "How long is the refund window?", "expected": "31 days", "output": output,
            "scores": { "includes": "PASS", "graded": "FAIL" },
        })
    };
    project.import([
        row("invents", "It is 31 days. We also guarantee a free upgrade."),
        row("plain", "It is 31 days."),
    ]);
    let cause = |id| project.json(&["localise", id])["cause"].clone();
    assert_eq!([cause("invents"), cause("plain")], ["prompt_or_model", "eval"]);
}

#[test]
fn a_huge_list_is_shown_as_text_and_not_item_by_item() {
    let project = Project::new();
    let row = |id: &str, length: usize| json!({ "run_id": "r", "case_id": id, "input": "Count.", "expected": [1, 2], "output": vec![7; length], "verdict": "FAIL" });
    project.import([row("huge", 200_000), row("small", 3)]);
    let mentions = |id: &str| project.text(&["case", id, "--json"]).matches("\"extra\"").count();
    assert_eq!([mentions("small"), mentions("huge")], [3, 0]);
    assert_eq!(project.json(&["wrong", "r"])["items"].as_array().unwrap().len(), 2);
}
