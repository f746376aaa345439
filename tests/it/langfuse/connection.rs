use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::{
    Linked, assert_says,
    experiments::add_experiment,
    spec::{Call, SPEC},
};
use crate::support::Output;

#[test]
fn there_is_no_default_address_and_no_key_in_an_error() {
    let linked = Linked::new();
    let error = |variable: &str, value: &str| {
        let output =
            Output::from(linked.command(&["pull", "dataset"]).env(variable, value).output().unwrap());
        assert_eq!(output.code, 2);
        output.stderr
    };
    assert_says(&error("LANGFUSE_BASE_URL", ""), "the address of Langfuse is not set");
    assert_says(&error("LANGFUSE_SECRET_KEY", ""), "LANGFUSE_SECRET_KEY is not set");
    let refusal = error("LANGFUSE_SECRET_KEY", "sk-lf-wrong");
    assert_says(&refusal, r#"401 Unauthorized: {"message":"Invalid credentials: Basic [secret]"}"#);
    let with_slash = format!("{}/", linked.server.url());
    assert_says(
        &linked.idle(&["pull", "dataset", "--url", &with_slash], 2),
        "Langfuse has no dataset `shop`",
    );
}

#[test]
fn a_rate_limit_is_waited_out() {
    let linked = Linked::new();
    linked.server.state().add_prompt(json!({ "name": "shop", "prompt": "Be kind." }));
    linked.server.state().limited = 1;
    let started = Instant::now();
    assert_eq!(linked.json(&["pull", "prompt"])["added"], json!(["langfuse-1"]));
    assert!(started.elapsed() >= Duration::from_secs(1));
}

#[test]
#[ignore = "needs FLIPSIDE_CORPUS"]
fn every_operation_in_use_agrees_with_the_openapi_document() {
    let linked = Linked::new();
    add_experiment(&linked, "try", 1, &[("a", json!({ "right": true }))]);
    linked.import_cases([json!({ "case_id": "a", "input": "question a" })]);
    linked.json(&["push", "cases", "new"]);
    linked.json(&["pull", "dataset", "new"]);
    linked.json(&["pull", "experiments"]);
    for verdict in ["PASS", "FAIL"] {
        linked.project.text(&["label", "a", verdict]);
        linked.json(&["push", "labels"]);
    }
    linked.project.write("edit.txt", "Be kind.");
    linked.project.text(&["prompt", "push", "edit.txt", "--production"]);
    linked.json(&["push", "prompt", "--production"]);
    linked.json(&["pull", "prompt"]);
    let operations = linked.server.state().operations.clone();
    assert_eq!(operations.len(), 13, "{operations:?}");
}

#[test]
#[ignore = "needs FLIPSIDE_CORPUS"]
fn the_check_against_the_openapi_document_finds_faults() {
    let fault = |method: &str, path: &str, body: Value, reply: Value| {
        let path = format!("/api/public/{path}");
        let call = Call { method: method.into(), path, query: Default::default(), body };
        SPEC.as_ref().unwrap().check(&call, 200, &reply).unwrap_err()
    };
    let (none, id) = (|| Value::Null, || json!({ "id": "s" }));
    assert_says(&fault("get", "traces", none(), none()), "deprecated");
    assert_says(&fault("get", "experiments", none(), none()), "fromStartTime");
    assert_says(&fault("post", "scores", json!({ "name": "n", "value": true }), id()), "true");
    assert_says(
        &fault("post", "scores", json!({ "name": "n", "value": 1, "trace_id": "t" }), id()),
        "trace_id",
    );
    assert_says(&fault("post", "scores", json!({ "name": "n", "value": 1 }), json!({})), "required");
}
