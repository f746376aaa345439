use serde_json::{Value, json};

use super::{Linked, experiments::add_experiment};
use crate::support::assert_has;

fn pushed_scores(linked: &Linked) -> Value {
    let mut scores = linked.server.state().scores.clone();
    scores.retain(|score| score["name"] == "human_label");
    scores.sort_by_key(|score| score["subject"]["id"].to_string());
    scores.into()
}

#[test]
fn the_scores_follow_the_labels_that_stand() {
    let linked = Linked::new();
    add_experiment(&linked, "try", 1, &[("a", json!({ "right": true }))]);
    let run = linked.json(&["pull", "experiments"])["runs"][0].as_str().unwrap().to_owned();
    linked.project.import([json!({ "run_id": "local", "case_id": "a", "verdict": "PASS" })]);
    linked
        .project
        .write_jsonl("traces.jsonl", [json!({ "trace_id": "live", "input": "hi", "output": "no" })]);
    linked.project.json(&["import", "--kind", "traces", "traces.jsonl"]);
    let label = |args: &[&str]| linked.project.text(&[&["label", "--labeller", "qa"], args].concat());
    label(&["live", "FAIL", "--cause", "retrieval", "--note", "wrong policy"]);
    label(&[&format!("{run}:a"), "PASS"]);
    label(&["local:a", "PASS"]);

    assert_has(&linked.json(&["push", "labels"]), json!({ "added": 2, "without_trace": ["local:a"] }));
    let on_result = json!({ "subject": { "id": "try-0" }, "value": true });
    let on_trace = json!({ "subject": { "id": "live" }, "value": false, "comment": "wrong policy",
        "metadata": { "labeller": "qa", "cause": "retrieval" } });
    assert_has(&pushed_scores(&linked), json!([on_trace, on_result]));
    linked.idle(&["push", "labels"], 0);
    linked.idle(&["pull", "experiments"], 0);

    label(&["live", "PASS"]);
    assert_has(&linked.json(&["push", "labels"]), json!({ "added": 1, "removed": 1, "unchanged": 1 }));
    assert_has(&pushed_scores(&linked), json!([{ "value": true }, on_result]));
    label(&["live", "--undo"]);
    linked.json(&["push", "labels"]);
    assert_has(&pushed_scores(&linked), json!([on_trace, on_result]));
    assert_eq!(linked.server.state().scores.len(), 3);
}
