//! Model targets and judges, on OpenAI's and Anthropic's APIs.

use serde_json::{Value, json};
use wiremock::ResponseTemplate;

use super::{Server, attempt, cases, completion, judge, reply, shop};
use crate::support::{Output, assert_close, assert_has};

#[test]
fn a_model_target_sends_the_prompt_and_a_swap_is_one_flag() {
    let provider =
        Server::new(|request| completion(if request["model"] == "big-1" { "BAD" } else { "GOOD" }));
    let entry = |name: &str, price| {
        format!(
            "[models.{name}]\nmodel = '{name}-1'\nbase_url = '{}/v1'\nprice_in = {price}\nprice_out = {price}\n",
            provider.url()
        )
    };
    let settings =
        format!("target = {{ model = 'big' }}\nprompt = 'p.txt'\n{}{}", entry("big", 10), entry("small", 1));
    let project = shop(
        &settings,
        vec![json!({ "case_id": "a", "input": "By bus?", "context": { "pay": 21 }, "expected": "BAD" })],
    );
    project.write("p.txt", "The job pays {{ pay }}.");
    assert_close(&project.json(&["run", "--set", "temperature=0"])["cost_usd"], 0.027, 1e-12);
    let messages = json!([{ "role": "system", "content": "The job pays 21." }, { "role": "user", "content": "By bus?" }]);
    assert_eq!(provider.bodies(), [json!({ "model": "big-1", "messages": messages, "temperature": 0 })]);
    assert_eq!(provider.requests()[0].url.path(), "/v1/chat/completions");
    let swapped = project.json(&["run", "--model", "small"]);
    assert_close(&swapped["cost_usd"], 0.0027, 1e-12);
    assert_has(&swapped, json!({ "vs_baseline": { "broken": 1 } }));
    super::assert_says(project.error(&["run", "--model", "smal"]), "the model registry has no `smal`");
}

#[test]
fn a_judge_speaks_anthropics_api() {
    let app = Server::echo();
    let provider = Server::new(|_| {
        let content = json!([{ "type": "text", "text": r#"{"evidence": "Curt.", "verdict": "FAIL"}"# }]);
        reply(
            json!({ "model": "c-1", "content": content, "stop_reason": "end_turn", "usage": { "input_tokens": 1000, "output_tokens": 100 } }),
        )
    });
    let grader = judge(&provider, "Polite?")
        .replace("price_in", "provider = 'anthropic'\napi_key_env = 'SHOP_KEY'\nprice_in");
    let project = shop(&(app.target() + &grader), cases(1));
    let ran: Output = project
        .command(&["run", "--check", "judge:tone", "--json"])
        .env("SHOP_KEY", "k-123")
        .output()
        .unwrap()
        .into();
    assert_close(&ran.json()["spent_usd"], 0.0015, 1e-12);
    assert_has(
        &attempt(&project, "c1"),
        json!({ "scores": [{ "criterion": "tone", "verdict": "FAIL", "reason": "Curt." }] }),
    );
    let request = &provider.requests()[0];
    assert_eq!(
        (request.url.path(), request.headers["x-api-key"].to_str().unwrap()),
        ("/v1/messages", "k-123")
    );
    assert!(request.headers.contains_key("anthropic-version") && provider.bodies()[0]["max_tokens"].is_u64());
}

#[test]
fn a_judges_reply_with_no_verdict_is_an_error_and_is_kept() {
    const REPLIES: [&str; 6] = [
        "{}",
        r#"{"reason": "It looks right."}"#,
        r#"{"evidence": "Fine", "verdict": "PA"#,
        "I cannot help with that.",
        "This does not PASS",
        r#"{"verdict": true}"#,
    ];
    let app = Server::echo();
    let grader = Server::new(|request| {
        let material: Value =
            serde_json::from_str(request["messages"][1]["content"].as_str().unwrap()).unwrap();
        let number: usize = material["output"].as_str().unwrap()[1..].parse().unwrap();
        REPLIES.get(number - 1).map_or_else(|| ResponseTemplate::new(400), |text| completion(text))
    });
    let project = shop(&(app.target() + &judge(&grader, "Polite?")), cases(7));
    let gate = project.json(&["run", "--check", "judge:tone"]);
    assert_has(
        &gate,
        json!({ "gate": "fail", "passed": 0, "scorer_errors": 7, "reasons": [{ "kind": "incomplete" }] }),
    );
    let kept = project.json(&["sql", "SELECT verdict, evidence FROM scores ORDER BY case_id LIMIT 6"]);
    assert_eq!(
        kept,
        REPLIES.iter().map(|raw| json!({ "verdict": "ERROR", "evidence": raw })).collect::<Value>()
    );
}

#[test]
fn a_judge_that_was_cut_off_is_reported_though_another_check_failed() {
    let app = Server::new(|_| super::output("wrong"));
    let choice = json!({ "message": { "content": "Fine. PASS" }, "finish_reason": "length" });
    let grader = Server::new(move |_| reply(json!({ "choices": [choice] })));
    let project = shop(&(app.target() + &judge(&grader, "Polite?")), cases(1));
    let ran = project.run(&["run", "--check", "exact, judge:tone"]);
    super::assert_says(ran.stderr, "in case c1: the judge gave no verdict (stopped by `length`)");
}
