use flipside::model::{CaseSource, GoldenCase, Split};
use serde_json::{Value, json};

use super::{Linked, assert_says};
use crate::support::assert_has;

fn golden(linked: &Linked) -> Vec<GoldenCase> {
    linked.project.workbench().golden_set("shop", None).unwrap().cases
}

fn plain(id: &str) -> Value {
    json!({ "case_id": id, "input": format!("question {id}"), "expected": "yes" })
}

fn item(id: &str, expected: &str) -> Value {
    json!({ "id": id, "datasetName": "shop", "input": format!("question {id}"), "expectedOutput": expected })
}

#[test]
fn a_dataset_becomes_one_version_however_often_it_is_pulled() {
    let linked = Linked::new();
    {
        let mut state = linked.server.state();
        state.add_dataset("shop");
        for id in ["a", "b", "c", "d"] {
            state.put_item(item(id, "yes"));
        }
        state.put_item(json!({ "id": "e", "datasetName": "shop", "input": { "q": "返品できますか" },
            "sourceTraceId": "t9", "metadata": { "split": "test", "tags": ["refunds"] } }));
        state.put_item(json!({ "id": "old", "datasetName": "shop", "input": "x", "status": "ARCHIVED" }));
    }
    assert_has(&linked.json(&["pull", "dataset"]), json!({ "added": ["a", "b", "c", "d", "e"] }));
    let last = golden(&linked).pop().unwrap();
    assert_eq!(last.input.unwrap().to_value(), json!({ "q": "返品できますか" }));
    assert_eq!((last.split, last.source), (Split::Heldout, CaseSource::Production));
    assert_eq!((last.tags[0].as_str(), last.target_id.as_deref()), ("refunds", Some("t9")));
    assert_says(&linked.idle(&["pull", "dataset"], 0), "Nothing changed");
    assert_says(&linked.idle(&["push", "cases"], 0), "Nothing changed");

    linked.server.state().put_item(item("b", "no"));
    assert_has(&linked.json(&["pull", "dataset"]), json!({ "added": [], "changed": ["b"], "retired": [] }));
}

#[test]
fn a_pushed_set_arrives_whole_in_another_workspace() {
    let linked = Linked::new();
    let rich = json!({ "case_id": "r:1", "input": { "z": 1.5, "a": [1, 2] }, "expected": "30 days",
        "context": { "policy": "returns", "country": "DE" }, "tags": ["refunds", "eu"], "split": "heldout",
        "source": "incident", "owner": "support",
        "checks": [{ "type": "contains", "value": "30", "criterion": "policy", "hard": true }] });
    linked.import_cases([rich, plain("a"), plain("b")]);
    assert_says(&linked.idle(&["push", "cases", "evals/my shop", "--dry-run"], 0), "Added (3)");
    assert_has(&linked.json(&["push", "cases", "evals/my shop"]), json!({ "added": ["a", "b", "r:1"] }));
    linked.idle(&["push", "cases", "evals/my shop"], 0);
    linked.idle(&["pull", "dataset", "evals/my shop"], 0);
    linked.json(&["push", "cases", "a second dataset"]);
    assert_eq!(linked.server.state().items.len(), 6);

    let ours = json!(golden(&linked));
    std::fs::remove_dir_all(linked.project.path(".flipside")).unwrap();
    linked.json(&["pull", "dataset", "evals/my shop"]);
    assert_eq!(json!(golden(&linked)), ours);
}

#[test]
fn neither_side_loses_a_case_without_prune() {
    let linked = Linked::new();
    linked.import_cases([plain("both"), plain("ours")]);
    linked.server.state().add_dataset("shop");
    linked.server.state().put_item(item("both", "yes"));
    assert_says(&linked.idle(&["pull", "dataset"], 0), "--prune retires them (1): ours");
    assert_has(&linked.json(&["pull", "dataset", "--prune"]), json!({ "retired": ["ours"] }));

    linked.server.state().put_item(item("theirs", "yes"));
    assert_has(&linked.json(&["push", "cases"]), json!({ "only_there": ["theirs"], "archived": [] }));
    assert_has(&linked.json(&["push", "cases", "--prune"]), json!({ "archived": ["theirs"] }));
    let items = json!(linked.server.state().items);
    assert_has(&items, json!([{ "id": "both" }, { "status": "ARCHIVED", "input": "question theirs" }]));
    linked.idle(&["push", "cases", "--prune"], 0);
}

#[test]
fn a_pull_keeps_what_an_item_does_not_state_and_never_reveals_a_heldout_case() {
    let linked = Linked::new();
    let case = json!({ "case_id": "a", "input": "question a", "split": "heldout", "checks": "contains" });
    linked.import_cases([case]);
    linked.server.state().add_dataset("shop");
    linked.server.state().put_item(item("a", "no"));
    linked.json(&["pull", "dataset"]);
    let kept = json!([{ "expected": "no", "split": "heldout", "checks": [{ "type": "contains" }] }]);
    assert_has(&json!(golden(&linked)), kept);

    linked.json(&["push", "cases"]);
    linked.server.state().items[0]["metadata"]["flipside"]["split"] = "tune".into();
    linked.idle(&["pull", "dataset"], 0);

    linked.server.state().items[0]["metadata"]["flipside"]["checks"] =
        json!([{ "type": "command", "run": "x" }]);
    assert_says(&linked.idle(&["pull", "dataset"], 2), "item `a`, metadata.flipside: a check cannot be read");
}

#[test]
fn an_expected_value_that_was_removed_stays_removed() {
    let linked = Linked::new();
    linked.import_cases([plain("a")]);
    linked.json(&["push", "cases"]);
    linked.import_cases([json!({ "case_id": "a", "input": "question a", "expected": null })]);
    assert_has(&linked.json(&["push", "cases"]), json!({ "changed": ["a"] }));
    assert_eq!(linked.server.state().items[0]["expectedOutput"], Value::Null);
    linked.idle(&["push", "cases"], 0);
    linked.idle(&["pull", "dataset"], 0);
}

#[test]
fn text_that_spells_json_stays_text_and_every_push_settles() {
    let linked = Linked::new();
    let exact = ["3.10", "null", "true", "\"quoted\"", "{\"a\": 1}", " 7 ", "1e999", "12345678901234567890"]
        .map(Value::from);
    let beyond_langfuse = [json!("bell\u{7}"), json!(12_345_678_901_234_567_891_u64), json!({ "a": 1.0 })];
    let case = |(number, value): (usize, &Value)| json!({ "case_id": format!("c{number:02}"), "input": value, "expected": value });
    linked.import_cases(exact.iter().chain(&beyond_langfuse).enumerate().map(case));
    linked.json(&["push", "cases"]);
    linked.idle(&["push", "cases"], 0);
    linked.idle(&["pull", "dataset"], 0);
    let theirs = || {
        let mut items = linked.server.state().items.clone();
        items.sort_by_key(|item| item["id"].to_string());
        items.iter().take(exact.len()).map(|item| item["expectedOutput"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(theirs(), exact);

    linked
        .server
        .state()
        .put_item(json!({ "id": "flipside:ds1:c00", "datasetName": "shop", "input": "\"3.1\"" }));
    assert_has(&linked.json(&["pull", "dataset"]), json!({ "changed": ["c00"] }));
    assert_has(&json!(golden(&linked)[0]), json!({ "input": "3.1", "expected": "3.10" }));
    assert_has(&linked.json(&["push", "cases"]), json!({ "changed": ["c00"] }));
    assert_eq!(theirs(), exact);
}
