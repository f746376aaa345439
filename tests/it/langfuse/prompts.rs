use serde_json::{Value, json};

use super::{Linked, assert_says};
use crate::support::assert_has;

const QUESTION: &str = "Can I return the blue kettle that my aunt gave me for my birthday last March?";

fn add(linked: &Linked, text: &str, labels: &[&str]) {
    let config = json!({ "model": if labels.is_empty() { "untried" } else { "small" } });
    linked
        .server
        .state()
        .add_prompt(json!({ "name": "shop", "prompt": text, "labels": labels, "config": config }));
}

fn edit(linked: &Linked, text: &str, flags: &[&str]) {
    linked.project.write("edit.txt", text);
    linked.project.json(&[&["prompt", "push", "edit.txt"], flags].concat());
}

fn text(linked: &Linked, which: &str) -> String {
    linked.project.text(&["prompt", "show", which])
}

fn theirs(linked: &Linked) -> Value {
    json!(linked.server.state().prompts)
}

#[test]
fn a_pull_moves_production_only_when_asked_and_only_from_nothing() {
    let linked = Linked::new();
    add(&linked, "Be brief.", &[]);
    add(&linked, "Be kind.", &["production"]);
    assert_has(
        &linked.json(&["pull", "prompt"]),
        json!({ "added": ["langfuse-1", "langfuse-2"], "production": null }),
    );
    assert_says(&linked.idle(&["pull", "prompt"], 0), "Pull with --production");
    assert_has(&linked.json(&["pull", "prompt", "--production"]), json!({ "production": "langfuse-2" }));
    linked.idle(&["pull", "prompt", "--production"], 0);

    add(&linked, "Be bold.", &["production"]);
    assert_says(&linked.idle(&["pull", "prompt", "--production"], 2), "flipside prompt promote");
    assert_says(&linked.run(&["pull", "prompt"], 0).stdout, "its version 3, and here it stays langfuse-2");
    assert_eq!([text(&linked, "production"), text(&linked, "latest")], ["Be kind.", "Be bold."]);
}

#[test]
fn a_pulled_version_that_quotes_a_case_is_refused() {
    let linked = Linked::new();
    linked.import_cases([json!({ "case_id": "kettle-return", "input": QUESTION, "expected": "yes" })]);
    add(&linked, "Be brief.", &[]);
    add(&linked, "Be kind.", &["production"]);
    add(&linked, &format!("Be kind. If asked \"{QUESTION}\", say yes."), &[]);
    let pulled = linked.json(&["pull", "prompt", "--production"]);
    assert_has(
        &pulled,
        json!({ "added": ["langfuse-1", "langfuse-2"], "refused": [{ "langfuse_version": 3 }] }),
    );
    assert_eq!(text(&linked, "latest"), "Be kind.");
    assert_says(&linked.idle(&["pull", "prompt"], 0), "quotes case kettle-return");
}

#[test]
fn a_push_moves_production_only_when_asked_and_only_to_flipsides() {
    let linked = Linked::new();
    add(&linked, "Be old.", &["production"]);
    add(&linked, "Be kind.", &[]);
    edit(&linked, "Be kind.", &["--production"]);
    edit(&linked, "Be bold.", &[]);
    assert_says(&linked.idle(&["push", "prompt", "v2", "--production"], 2), "v2 is not in production");
    assert_says(&linked.idle(&["push", "prompt", "--label", "Production"], 2), "--label cannot move");
    linked.idle(&["push", "prompt", "production"], 0);

    let pushed = linked.json(&["push", "prompt", "--label", "staging"]);
    assert_has(&pushed, json!({ "version": "v2", "langfuse_version": 3, "labelled": ["staging"] }));
    let bold =
        json!({ "prompt": "Be bold.", "labels": ["latest", "staging"], "config": { "model": "small" } });
    assert_has(&theirs(&linked), json!([{ "labels": ["production"] }, { "labels": [] }, bold]));
    linked.idle(&["push", "prompt", "--label", "staging"], 0);

    // Version 2 has this text, with a model that was never live.
    linked.json(&["push", "prompt", "--production"]);
    let kind =
        json!({ "prompt": "Be kind.", "labels": ["latest", "production"], "config": { "model": "small" } });
    assert_has(
        &theirs(&linked),
        json!([{ "labels": [] }, { "labels": [] }, { "labels": ["staging"] }, kind]),
    );
    linked.idle(&["push", "prompt", "--production"], 0);
}

#[test]
fn a_lost_reply_makes_no_second_version() {
    let linked = Linked::new();
    edit(&linked, "Be kind.", &[]);
    linked.server.state().loses_a_reply = true;
    assert_says(&linked.run(&["push", "prompt", "--name", "team/shop"], 2).stderr, "502");
    assert_says(&linked.idle(&["push", "prompt", "--name", "team/shop"], 0), "was already version 1");
    linked.idle(&["pull", "prompt", "team/shop"], 0);
}

#[test]
fn a_chat_prompt_is_its_messages_as_json() {
    let linked = Linked::new();
    let messages = |system: &str| json!([{ "role": "system", "content": system }, { "type": "placeholder", "name": "history" }]);
    linked
        .server
        .state()
        .add_prompt(json!({ "name": "shop", "type": "chat", "prompt": messages("Be kind.") }));
    linked.json(&["pull", "prompt"]);
    assert_eq!(serde_json::from_str::<Value>(&text(&linked, "latest")).unwrap(), messages("Be kind."));
    edit(&linked, &messages("Be bold.").to_string(), &[]);
    linked.json(&["push", "prompt"]);
    assert_has(&theirs(&linked)[1], json!({ "type": "chat", "prompt": messages("Be bold.") }));
    linked.idle(&["push", "prompt"], 0);
    linked.idle(&["pull", "prompt"], 0);
    edit(&linked, "Be plain.", &[]);
    assert_says(&linked.idle(&["push", "prompt"], 2), "is a chat prompt in Langfuse");
}
