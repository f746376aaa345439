use serde_json::{Value, json};

use super::{Linked, assert_says, server::merged};
use crate::support::{assert_has, parquet_rows};

/// Each item is the id of a dataset's item and its scores by name. Its trace is `NAME-POSITION`.
pub fn add_experiment(linked: &Linked, name: &str, day: u32, items: &[(&str, Value)]) {
    let mut state = linked.server.state();
    if state.datasets.is_empty() {
        state.add_dataset("shop");
    }
    let at = |second: usize| format!("2026-09-{day:02}T10:00:{second:02}.000Z");
    let id = format!("id-{name}");
    state.experiments.push(json!({ "id": id, "name": name, "description": null, "startTime": at(0),
        "endTime": at(59), "itemCount": items.len(), "datasetId": "ds1",
        "metadata": { "model": "small", "api_key": "hunter2" } }));
    for (position, (item_id, scores)) in items.iter().enumerate() {
        let trace_id = format!("{name}-{position}");
        state.experiment_items.push(json!({ "id": format!("root-{trace_id}"), "traceId": trace_id,
            "startTime": at(position), "endTime": at(position + 2), "level": "DEFAULT", "environment": "default",
            "experimentId": id, "experimentName": name, "experimentItemId": item_id,
            "input": format!("question {item_id}"), "output": "an answer", "expectedOutput": "",
            "experimentItemMetadata": { "flipside": r#"{"tags":["refunds"]}"# } }));
        for (score, value) in scores.as_object().unwrap() {
            state.add_score(
                &trace_id,
                score,
                value.clone(),
                json!({ "comment": "because", "timestamp": at(position) }),
            );
        }
    }
}

fn right(passes: bool) -> Value {
    json!({ "right": passes })
}

#[test]
fn scores_of_each_type_decide_as_the_rules_say() {
    let linked = Linked::new();
    let scores = |more: Value| {
        merged(json!({ "right": true, "grade": "correct", "overlap": 0.9, "mood": "calm" }), &more)
    };
    let items = [
        ("flipside:ds1:passes", scores(json!({}))),
        ("false", scores(right(false))),
        ("partly", scores(json!({ "grade": "partly correct" }))),
        ("low", scores(json!({ "overlap": 0.2 }))),
        ("flaky", scores(json!({}))),
        ("flaky", scores(right(false))),
        ("flaky", scores(json!({ "grade": "n/a" }))),
        ("crashed", json!({})),
    ];
    add_experiment(&linked, "first try", 1, &items);
    linked.server.state().experiment_items[7]["level"] = "ERROR".into();
    let output = linked.run(&["pull", "experiments"], 0);
    assert_says(&output.stdout, "Stored as runs (1): first-try-");
    assert_says(&output.stderr, "no pass mark decide nothing: overlap");
    let report = || linked.project.json(&["report", "latest"]);
    assert_has(&report(), json!({ "cases": 6, "passed": 3, "errors": 1, "flaky": 1 }));
    let row = "SELECT latency_ms, trace_id, tags, expected FROM results WHERE case_id = 'passes'";
    let expected =
        json!([{ "latency_ms": 2000, "trace_id": "first try-0", "tags": ["refunds"], "expected": null }]);
    assert_has(&linked.project.json(&["sql", row]), expected);
    assert!(!parquet_rows(linked.project.files(".flipside")).contains("hunter2"));
    assert_says(&linked.idle(&["pull", "experiments"], 0), "There are no new runs");

    linked.json(&["pull", "experiments", "--pass-at", "overlap=0.5"]);
    assert_eq!(report()["passed"], 2);
    linked.json(&["pull", "experiments", "--criteria", "right"]);
    assert_eq!(report()["passed"], 4);
}

#[test]
fn a_late_score_makes_a_new_run_that_is_gated_against_the_same_baseline() {
    let linked = Linked::new();
    let ids = ["a", "b", "c", "d", "e"];
    add_experiment(&linked, "good", 1, &ids.map(|id| (id, right(true))));
    add_experiment(&linked, "bad", 2, &ids.map(|id| (id, right(false))));
    add_experiment(&linked, "pending", 3, &[("a", json!({}))]);
    assert_has(&linked.json(&["pull", "experiments"]), json!({ "unscored": ["pending"], "unchanged": [] }));
    let fails = json!({ "gate": "fail", "vs_baseline": { "paired": 5, "broken": 5 } });
    assert_has(&linked.project.json(&["gate", "latest"]), fails.clone());

    linked.server.state().add_score("bad-0", "polite", json!(true), json!({}));
    let output = linked.run(&["pull", "experiments", "--since", "2026-09-02", "--name", "bad", "--json"], 0);
    assert_says(&output.stderr, "only 1 of 5 items have the score polite");
    assert_eq!(linked.project.json(&["report", "latest"])["run_id"], output.json()["runs"][0]);
    assert_has(&linked.project.json(&["gate", "latest"]), fails);
    linked.idle(&["pull", "experiments"], 0);
    assert_says(&linked.idle(&["pull", "experiments", "--name", "other"], 2), "no experiment `other`");
}

#[test]
fn a_failure_past_the_fiftieth_score_is_seen() {
    let linked = Linked::new();
    let scores = (0..53).map(|number| (format!("check {number}"), json!(number != 52))).collect();
    add_experiment(&linked, "many", 1, &[("a", Value::Object(scores))]);
    let on_a_step = json!({ "subject": { "kind": "observation", "id": "step", "traceId": "many-0" } });
    linked.server.state().add_score("many-0", "retrieval", json!(false), on_a_step);
    linked.json(&["pull", "experiments"]);
    let report = linked.project.json(&["report", "latest"]);
    assert_has(&report, json!({ "passed": 0, "checks": { "passed": 52, "total": 53 } }));
}

#[test]
fn numbers_alone_need_a_pass_mark() {
    let linked = Linked::new();
    add_experiment(
        &linked,
        "graded",
        1,
        &[("a", json!({ "overlap": 0.9 })), ("b", json!({ "overlap": 0.2 }))],
    );
    let refusal = linked.idle(&["pull", "experiments"], 2);
    assert_says(&refusal, "experiment `graded`: it seems to hold scores");
    assert_says(&refusal, "--pass-at overlap=NUMBER");
    linked.project.write("flipside.toml", "[apps.shop.reading]\npass_at = { overlap = 0.5 }\n");
    linked.json(&["pull", "experiments"]);
    assert_has(&linked.project.json(&["report", "latest"]), json!({ "cases": 2, "passed": 1 }));
}

#[test]
fn a_review_that_comes_days_later_counts_and_scores_have_their_reasons() {
    let linked = Linked::new();
    let ids = ["a", "b", "c", "d", "e"];
    add_experiment(&linked, "thursday", 3, &ids.map(|id| (id, right(true))));
    add_experiment(&linked, "friday", 4, &ids.map(|id| (id, right(true))));
    for position in 0..5 {
        let review =
            json!({ "timestamp": "2026-09-07T09:00:00.000Z", "source": "ANNOTATION", "comment": "made up" });
        linked.server.state().add_score(&format!("friday-{position}"), "right", json!(false), review);
    }
    linked.json(&["pull", "experiments"]);
    assert_has(
        &linked.project.json(&["gate", "latest"]),
        json!({ "gate": "fail", "vs_baseline": { "broken": 5 } }),
    );
    let reasons = linked.project.json(&["sql", "SELECT DISTINCT verdict, reason FROM scores ORDER BY 1"]);
    assert_eq!(
        reasons,
        json!([{ "verdict": "FAIL", "reason": "made up" }, { "verdict": "PASS", "reason": "because" }])
    );
}

#[test]
fn true_fails_where_a_score_names_a_fault() {
    let linked = Linked::new();
    let sound = json!({ "hallucination": false, "is_toxic": 0, "no_hallucination": true });
    let with = |more: Value| merged(sound.clone(), &more);
    let items = [
        ("a", sound.clone()),
        ("b", with(json!({ "hallucination": true }))),
        ("c", with(json!({ "is_toxic": 1 }))),
    ];
    add_experiment(&linked, "try", 1, &items);
    assert_says(
        &linked.run(&["pull", "experiments"], 0).stderr,
        "hallucination names a fault, so true fails",
    );
    assert_eq!(
        linked.project.json(&["sql", "SELECT case_id FROM results WHERE passed"]),
        json!([{ "case_id": "a" }])
    );
}
