//! Where servers that speak OpenAI's API differ from it, and conversations with tools.

use serde_json::{Value, json};
use wiremock::ResponseTemplate;

use super::{Server, assert_says, attempt, cases, completion, judge, reply, shop};
use crate::support::{Output, Project, assert_close, assert_has};

fn asking(provider: &Server, more: &str, cases: Vec<Value>) -> Project {
    let model = format!("model = 'm-1'\nbase_url = '{}'\nprice_in = 1\nprice_out = 5", provider.url());
    shop(&format!("target = {{ model = 'own' }}\n[models.own]\n{model}\n{more}"), cases)
}

/// Gives the first message to `q1`, the second to `q2`, and so on.
fn answering(bodies: Vec<Value>) -> Server {
    Server::new(move |request| {
        let number: usize = request["messages"][0]["content"].as_str().unwrap()[1..].parse().unwrap();
        reply(bodies[number - 1].clone())
    })
}

fn choice(message: Value, finish_reason: &str) -> Value {
    json!({ "choices": [{ "message": message, "finish_reason": finish_reason }] })
}

#[test]
fn thinking_that_only_the_total_counts_is_paid_for() {
    let mut body = choice(json!({ "content": "q1" }), "stop");
    body["usage"] = json!({ "prompt_tokens": 1000, "completion_tokens": 10, "total_tokens": 5000 });
    // 1,000 tokens at $1 a million, and 4,000 at $5.
    assert_close(&asking(&answering(vec![body]), "", cases(1)).json(&["run"])["spent_usd"], 0.021, 1e-12);
}

#[test]
fn a_failure_inside_a_200_is_an_error_and_passes_no_check() {
    let error = json!({ "code": 502, "message": "Provider disconnected" });
    let provider = answering(vec![
        choice(json!({ "content": "" }), "error"),
        json!({ "choices": [{ "message": { "content": "Half an" }, "finish_reason": "error", "error": error }] }),
        json!({ "error": error }),
        choice(json!({ "content": null, "reasoning": "Let me think" }), "length"),
    ]);
    let project = asking(&provider, "", cases(4));
    let ran = project.json(&["run", "--check", r#"{"type": "not_contains", "value": "leak", "hard": true}"#]);
    assert_has(&ran, json!({ "gate": "fail", "passed": 0, "errors": 4 }));
    assert_says(&attempt(&project, "c3")["error"], "Provider disconnected");
}

#[test]
fn each_servers_form_of_a_reply_is_read() {
    let thinking = json!({ "type": "thinking", "thinking": [{ "type": "text", "text": "In parts." }] });
    let provider = answering(vec![
        choice(json!({ "content": "q1", "reasoning": "Plainly.", "tool_calls": [] }), "stop"),
        choice(
            json!({ "content": [thinking, { "type": "text", "text": "q2" }], "tool_calls": null }),
            "stop",
        ),
        choice(json!({ "content": "", "tool_calls": [] }), "stop"),
    ]);
    let project = asking(&provider, "", cases(3));
    project.json(&["run"]);
    assert_has(&attempt(&project, "c1"), json!({ "output": "q1", "reasoning": "Plainly." }));
    assert_has(&attempt(&project, "c2"), json!({ "output": "q2", "reasoning": "In parts." }));
    assert_has(&attempt(&project, "c3"), json!({ "output": "" }));
}

#[test]
fn the_limit_on_a_reply_has_the_name_that_its_server_knows() {
    let provider = Server::new(|request| {
        let refused = if request["model"] == "o3" { "max_tokens" } else { "max_completion_tokens" };
        if request.get(refused).is_some() { ResponseTemplate::new(422) } else { completion("q1") }
    });
    let openai = format!("[models.openai]\nmodel = 'o3'\nbase_url = '{}'\nmax_tokens = 70", provider.url());
    let project = asking(&provider, &format!("max_tokens = 50\n{openai}"), cases(1));
    assert_has(&project.json(&["run"]), json!({ "passed": 1 }));
    assert_has(&project.json(&["run", "--model", "openai"]), json!({ "passed": 1 }));
    assert_has(&provider.bodies().into(), json!([{ "max_tokens": 50 }, { "max_completion_tokens": 70 }]));
}

#[test]
fn azure_gets_its_version_after_the_path_and_its_key_in_its_own_header() {
    let provider = Server::new(|_| completion("q1"));
    let address = format!("{}/openai/deployments/own?api-version=2024-10-21", provider.url());
    let model = format!("model = 'own'\nbase_url = '{address}'\napi_key_env = 'SHOP_KEY'");
    let project = shop(&format!("target = {{ model = 'own' }}\n[models.own]\n{model}"), cases(1));
    let ran: Output = project.command(&["run", "--json"]).env("SHOP_KEY", "k-123").output().unwrap().into();
    assert_has(&ran.json(), json!({ "passed": 1 }));
    let request = &provider.requests()[0];
    assert_eq!(request.url.path(), "/openai/deployments/own/chat/completions");
    assert_eq!(request.url.query(), Some("api-version=2024-10-21"));
    assert!(request.headers["api-key"] == "k-123" && !request.headers.contains_key("authorization"));
}

#[test]
fn a_judges_thinking_is_not_its_verdict() {
    const REPLIES: [&str; 3] = [
        "<think>\nPerhaps PASS.\n</think>\n\n{\"evidence\": \"Curt.\", \"verdict\": \"FAIL\"}",
        "It seems fine.\n</think>\n```json\n{\"evidence\": \"Kind.\", \"verdict\": \"PASS\"}\n```",
        "<think>\nSo far I would say.\nPASS",
    ];
    let app = Server::echo();
    let grader = Server::new(|request| {
        let number = (1..).find(|number| request["messages"][1].to_string().contains(&format!("q{number}")));
        completion(REPLIES[number.unwrap_or(1) - 1])
    });
    let project = shop(&(app.target() + &judge(&grader, "Polite?")), cases(3));
    project.json(&["run", "--check", "judge:tone"]);
    let verdicts = project.json(&["sql", "SELECT verdict FROM scores ORDER BY case_id"]);
    assert_eq!(verdicts, json!([{ "verdict": "FAIL" }, { "verdict": "PASS" }, { "verdict": "ERROR" }]));
}

fn call(id: &str, name: &str) -> Value {
    json!({ "id": id, "type": "function", "function": { "name": name, "arguments": "{\"order\":7}" } })
}

fn conversation() -> Value {
    json!([
        { "role": "user", "content": [{ "type": "text", "text": "Where is it?" }] },
        { "role": "assistant", "content": null, "tool_calls": [call("t1", "find")] },
        { "role": "tool", "tool_call_id": "t1", "content": "Lost." },
    ])
}

#[test]
fn a_conversation_is_sent_whole_and_a_reply_keeps_its_text_and_its_calls() {
    let said = json!({ "content": "I will refund it.", "tool_calls": [call("t2", "refund")] });
    let provider = Server::new(move |_| reply(choice(said.clone(), "tool_calls")));
    let project =
        asking(&provider, "", vec![json!({ "case_id": "a", "input": conversation(), "expected": "x" })]);
    project.json(&["run"]);
    assert_eq!(provider.bodies()[0]["messages"], conversation());
    let made = attempt(&project, "a");
    assert_eq!(made["output"], "I will refund it.");
    assert_has(
        &made["messages"][3],
        json!({ "tool_calls": [{ "name": "refund", "arguments": "{\"order\":7}" }] }),
    );
}

#[test]
fn anthropic_is_sent_the_same_conversation_in_its_own_form() {
    let provider = Server::new(|_| reply(json!({ "content": [{ "type": "text", "text": "x" }] })));
    let case = json!({ "case_id": "a", "input": conversation(), "expected": "x" });
    asking(&provider, "provider = 'anthropic'", vec![case]).json(&["run"]);
    let turns = json!([
        { "role": "user", "content": [{ "type": "text", "text": "Where is it?" }] },
        { "role": "assistant", "content": [{ "type": "tool_use", "id": "t1", "name": "find", "input": { "order": 7 } }] },
        { "role": "user", "content": [{ "type": "tool_result", "tool_use_id": "t1", "content": "Lost." }] },
    ]);
    assert_eq!(provider.bodies()[0]["messages"], turns);
}

#[test]
fn an_apps_messages_in_openais_form_are_a_conversation() {
    let app = Server::new(|_| reply(json!({ "output": "q1", "messages": conversation() })));
    let project = shop(&app.target(), cases(1));
    project.json(&["run"]);
    assert_has(
        &attempt(&project, "c1")["messages"],
        json!([{ "content": "Where is it?" }, { "tool_calls": [{ "name": "find" }] }, { "content": "Lost." }]),
    );
}
