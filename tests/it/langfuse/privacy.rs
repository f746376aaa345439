//! Text from production is masked on its way in, and what was purged stays out.

use serde_json::json;

use super::{Linked, assert_says, experiments::add_experiment};
use crate::support::{assert_has, parquet_rows};

const ADDRESS: &str = "maria.lopez@example.com";
const HOTLINE: &str = "+1 800 555 0199";

/// The item `live` came from the trace `t1`, `plain` was written by hand, and one experiment ran both.
fn linked() -> Linked {
    let linked = Linked::new();
    let (question, answer) =
        (format!("I am {ADDRESS}. Whom do I call?"), format!("{ADDRESS}, call {HOTLINE}"));
    add_experiment(
        &linked,
        "try",
        1,
        &[("live", json!({ "right": true })), ("plain", json!({ "right": false }))],
    );
    let mut state = linked.server.state();
    state.put_item(json!({ "id": "live", "datasetName": "shop", "sourceTraceId": "t1", "input": question,
        "expectedOutput": answer, "metadata": { "user": ADDRESS } }));
    state.put_item(json!({ "id": "plain", "datasetName": "shop", "input": "Is test@example.org valid?" }));
    for (key, text) in [("input", &question), ("expectedOutput", &answer), ("output", &answer)] {
        state.experiment_items[0][key] = json!(text);
    }
    state.scores[0]["comment"] = format!("It greets {ADDRESS}").into();
    drop(state);
    linked.json(&["pull", "dataset"]);
    linked.json(&["pull", "experiments"]);
    linked
}

fn stored(linked: &Linked) -> String {
    parquet_rows(linked.project.files(".flipside"))
}

#[test]
fn production_text_is_masked_and_keeps_its_verdicts_and_right_answers() {
    let linked = linked();
    assert!(!stored(&linked).contains(ADDRESS));
    let answer = format!("[EMAIL_1], call {HOTLINE}");
    let live = json!({ "input": "I am [EMAIL_1]. Whom do I call?", "expected": answer });
    let cases = linked.project.json(&["sql", "SELECT input, expected FROM golden_cases ORDER BY case_id"]);
    assert_has(&cases, json!([live, { "input": "Is test@example.org valid?" }]));
    let results =
        linked.project.json(&["sql", "SELECT input, expected, output, passed FROM results ORDER BY case_id"]);
    assert_has(&results, json!([live, {}]));
    assert_has(&results, json!([{ "output": answer, "passed": true }, { "passed": false }]));
    linked.idle(&["pull", "dataset"], 0);
    linked.idle(&["pull", "experiments"], 0);
}

#[test]
fn a_push_never_puts_a_masked_copy_over_the_items_own_text() {
    let linked = linked();
    linked.idle(&["push", "cases"], 0);
    let before = linked.server.state().items[0].clone();
    linked.project.write_jsonl("edit.jsonl", [json!({ "case_id": "live", "expected": "Call us." })]);
    linked.project.json(&["golden", "add", "--update", "edit.jsonl"]);
    assert_has(&linked.json(&["push", "cases"]), json!({ "changed": ["live"] }));
    let kept =
        json!({ "input": before["input"], "metadata": { "user": ADDRESS }, "expectedOutput": "Call us." });
    assert_has(&linked.server.state().items[0], kept);
    linked.idle(&["push", "cases"], 0);
    linked.idle(&["pull", "dataset"], 0);
}

#[test]
fn a_pull_never_brings_back_a_purged_case() {
    let linked = linked();
    linked.project.text(&["purge", "--trace", "t1", "--yes"]);
    assert_says(&linked.idle(&["pull", "dataset"], 0), "Left out 1 purged item");
    assert_says(&linked.run(&["pull", "experiments"], 0).stderr, "left out 1 purged item");
    assert!(!stored(&linked).contains("Whom do I call"));

    // Langfuse does not list an archived item, and its results stay.
    linked.server.state().items[0]["status"] = "ARCHIVED".into();
    linked.idle(&["pull", "experiments"], 0);
}

#[test]
fn a_pull_never_brings_back_a_purged_run() {
    let linked = linked();
    let run = linked.project.json(&["runs"])[0]["run_id"].as_str().unwrap().to_owned();
    linked.project.text(&["purge", &run, "--yes"]);
    assert_has(&linked.json(&["pull", "experiments"]), json!({ "runs": [] }));
    assert_eq!(linked.project.json(&["runs"]), json!([]));
}

#[test]
fn an_address_as_a_trace_id_is_not_stored_and_can_be_purged() {
    let linked = Linked::new();
    linked.server.state().add_dataset("shop");
    for (id, trace) in [("a", ADDRESS), ("b", "t2")] {
        linked
            .server
            .state()
            .put_item(json!({ "id": id, "datasetName": "shop", "sourceTraceId": trace, "input": id }));
    }
    linked.json(&["pull", "dataset"]);
    assert!(!stored(&linked).contains(ADDRESS));
    let hidden = linked.project.workbench().stored_trace_id(ADDRESS).unwrap();
    linked.project.text(&["purge", "--trace", &hidden, "--yes"]);
    assert_says(&linked.idle(&["pull", "dataset"], 0), "Left out 1 purged item");
}
