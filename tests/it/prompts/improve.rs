use std::fs;

use serde_json::json;

use super::*;
use crate::support::{assert_close, assert_has};

pub fn improve(project: &Project, prompts: &[&str], flags: &[&str]) -> Value {
    let replies = prompts
        .iter()
        .map(|prompt| format!("```json\n{}\n```", json!({ "prompt": prompt, "note": "A try" })));
    project.write("replies.json", json!(replies.collect::<Vec<_>>()).to_string());
    project.json(&[&["improve", "--criterion", "transport"], flags].concat())
}

fn kinds(account: &Value) -> String {
    let steps = account["steps"].as_array().unwrap().iter();
    steps.map(|step| step["kind"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

#[test]
fn it_learns_from_a_refusal_and_a_regression_and_ends_with_a_request() {
    let project = vetting();
    let account = improve(&project, &[&format!("{LIVE}{}", said(1)), STRICT, GOOD], &[]);
    assert_eq!(
        kinds(&account),
        "began baseline refused edited gate_failed edited clean clean clean requested"
    );
    // Four runs at 40 cents, and three edits at 2.
    assert_close(&account["spent_usd"], 1.66, 1e-9);
    assert_has(
        &project.json(&["prompt", "status"]),
        json!({ "version": "v3", "production": "v1", "request": { "author": "improve" } }),
    );

    let asked = fs::read_to_string(project.path("asked.jsonl")).unwrap();
    assert_says(asked.lines().last().unwrap(), &[&said(1), "quotes case call-01", "`pay` regressed"]);
    assert!(!asked.contains(SECRET));

    project.json(&["prompt", "reject", "-m", "Too blunt"]);
    assert_has(&project.json(&["prompt", "status"]), json!({ "request": null, "production": "v1" }));
}

#[test]
fn it_stops_at_its_last_round_and_says_what_it_tried() {
    let project = vetting();
    let useless = format!("{LIVE}Think hard.");
    let account = improve(&project, &[&useless, &useless, LIVE, GOOD], &["--max-rounds", "3"]);
    assert_eq!(kinds(&account), "began baseline edited below_bar refused refused stopped");
    assert_has(&account, json!({ "requested": null }));
    assert_has(&account["steps"][3], json!({ "version": "v2", "accuracy": 0.75 }));
}

#[test]
fn it_stops_before_it_would_pass_its_cap() {
    let project = vetting();
    let account = improve(&project, &[GOOD], &["--max-cost", "1"]);
    assert_eq!(kinds(&account), "began baseline edited clean clean stopped");
    assert_close(&account["spent_usd"], 0.82, 1e-9);
    assert_says(account["steps"][5]["note"].as_str().unwrap(), &["spending cap"]);
}

#[test]
fn a_mistake_in_the_command_costs_nothing() {
    let project = vetting();
    assert_says(
        &project.error(&["improve", "--criterion", "transprt"]),
        &["no criterion `transprt`", "transport, pay"],
    );
    assert_says(&project.error(&["improve", "--criterion", "pay", "--model", "nobody"]), &["no `nobody`"]);
    assert_says(&project.text(&["improve", "--criterion", "pay"]), &["no case fails `pay`"]);
    assert!(!project.path("asked.jsonl").exists());
}
