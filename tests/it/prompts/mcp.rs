use serde_json::json;

use super::{client::Client, *};
use crate::support::assert_has;

#[test]
fn an_agent_drives_the_loop_up_to_a_request_that_a_person_approves() {
    let project = vetting();
    let mut agent = Client::stateless(&project, &[]);
    assert_has(
        &agent.call("list_apps", json!({})),
        json!({ "items": [{ "app": "vetting", "production": "v1", "can_run": true }] }),
    );
    let worst = json!({ "criterion": "transport", "passed": 30, "total": 40, "status": "critical" });
    assert_has(
        &agent.call("get_report", json!({ "run": "latest" })),
        json!({ "criteria": { "items": [worst, {}] } }),
    );
    let failures =
        agent.call("get_failures", json!({ "run": "latest", "criterion": "transport", "limit": 1 }));
    let first = json!({ "case_id": "call-01", "expected": "BAD", "actual": "GOOD", "reasoning": format!("They said: {}", said(1)) });
    assert_has(&failures, json!({ "total": 8, "withheld": 2, "next_offset": 1, "items": [first] }));
    assert_eq!(agent.call("get_prompt", json!({}))["text"], LIVE);

    let memorised = json!({ "text": format!("{LIVE}{} is BAD", said(1)), "note": "" });
    assert_says(&agent.refusal("push_prompt", memorised), &["line 2 quotes case call-01"]);

    agent.call("push_prompt", json!({ "text": STRICT, "note": "Stricter" }));
    let result = agent.run("v2")["result"].clone();
    assert_has(&result, json!({ "gate": "fail", "reasons": ["criterion_regression"] }));
    assert_has(&result["criteria"][0], json!({ "criterion": "pay", "after": 0.7, "regressed": true }));
    let request = |version| json!({ "version": version, "criterion": "transport", "note": "Lifts" });
    assert_says(&agent.refusal("request_promotion", request("v2")), &["`pay` regressed"]);

    let edit = json!({ "base": "v2", "edits": [{ "old": " Be strict.", "new": "" }], "note": "Lifts" });
    assert_has(&agent.call("push_prompt", edit), json!({ "version": "v3", "parent": "v2" }));
    for clean in 0..3 {
        assert_says(&agent.refusal("request_promotion", request("v3")), &[&format!("and has {clean}")]);
        assert_has(&agent.run("v3")["result"], json!({ "gate": "pass", "fixed": 10, "broken": 0 }));
    }
    assert_has(
        &agent.call("request_promotion", request("v3")),
        json!({ "awaits_approval": true, "streak": 3, "production": "v1" }),
    );
    assert_eq!(labelled(&project, "production"), "v1");

    assert_says(&project.error(&["prompt", "promote", "--yes"]), &["--yes does not approve it"]);
    crate::tui::open(&project, 80, 24).press("P").press("a y");
    assert_eq!(project.text(&["prompt", "show", "production"]), GOOD);
    assert_has(
        &agent.call("list_apps", json!({})),
        json!({ "items": [{ "production": "v3", "awaits_approval": null }] }),
    );
}

#[test]
fn an_agents_try_out_never_becomes_the_default_baseline() {
    let project = vetting();
    let of_production = project.json(&["runs"])[0]["run_id"].clone();
    push(&project, STRICT, &[]);
    Client::stateless(&project, &[]).run("v2");
    assert_eq!(run(&project, &[])["vs_baseline"]["run_id"], of_production);
}

#[test]
fn both_kinds_of_client_get_the_tools_and_prompts_and_replies_fit_their_schemas() {
    let project = vetting();
    for mut agent in [Client::with_handshake(&project), Client::stateless(&project, &[])] {
        let tools = agent.request("tools/list", json!({}))["tools"].as_array().unwrap().clone();
        assert!(!json!(tools).to_string().contains(r#""format":"uint"#));
        let writers =
            tools.iter().filter(|tool| tool["annotations"]["readOnlyHint"] != true).map(|tool| &tool["name"]);
        assert_eq!(
            writers.collect::<Vec<_>>(),
            ["cancel_run", "push_prompt", "request_promotion", "start_run"]
        );
        let arguments = json!({ "run": "latest", "criterion": "transport", "sql": "FROM runs" });
        for tool in tools
            .iter()
            .filter(|tool| tool["annotations"]["readOnlyHint"] == true && tool["name"] != "follow_run")
        {
            let reply = agent.call(tool["name"].as_str().unwrap(), arguments.clone());
            assert_eq!(tool["outputSchema"]["type"], "object");
            jsonschema::validate(&tool["outputSchema"], &reply).unwrap();
        }
        let names = json!([{ "name": "improve_criterion" }, { "name": "stability_check" }]);
        assert_has(&agent.request("prompts/list", json!({}))["prompts"], names);
        let recipe = agent.request(
            "prompts/get",
            json!({ "name": "improve_criterion", "arguments": { "app": "vetting", "criterion": "pay" } }),
        );
        assert_says(
            recipe["messages"][0]["content"]["text"].as_str().unwrap(),
            &["the app `vetting` on the criterion `pay`", "Only a person"],
        );
        assert_says(&agent.refusal("get_report", json!({ "run": "nope" })), &["nope"]);
    }
}

#[test]
fn runs_stop_at_the_spending_cap() {
    let project = vetting();
    let mut agent = Client::stateless(&project, &["--max-cost", "1"]);
    agent.run("v1");
    crate::support::assert_close(&agent.run("v1")["budget_left_usd"], 0.2, 1e-9);
    assert_says(&agent.refusal("start_run", json!({ "version": "v1" })), &["about $0.40", "$0.20"]);
    assert_eq!(project.json(&["runs"]).as_array().unwrap().len(), 3);
}

#[test]
fn a_run_of_unknown_cost_needs_a_persons_allowance() {
    let project = bare();
    push(&project, LIVE, &["--production"]);
    project.write("free", "");
    let mut agent = Client::stateless(&project, &[]);
    assert_has(&agent.run("v1"), json!({ "status": "stopped", "attempts_done": 1 }));
    assert_says(&agent.refusal("start_run", json!({ "version": "v1" })), &["--unpriced"]);

    let mut agent = Client::stateless(&project, &["--unpriced", "1"]);
    assert_has(&agent.run("v1"), json!({ "status": "finished", "cost_usd": null }));
}

#[test]
fn a_slow_run_is_followed_and_cancelled_and_runs_alone() {
    let project = bare();
    push(&project, LIVE, &["--production"]);
    project.write("app.py", "import time; time.sleep(50)");
    let mut agent = Client::stateless(&project, &[]);
    let run_id = agent.call("start_run", json!({ "version": "v1" }))["run_id"].clone();
    assert_has(
        &agent.call("follow_run", json!({ "run_id": run_id, "wait_s": 0 })),
        json!({ "status": "running", "attempts": 40 }),
    );
    assert_says(&agent.refusal("start_run", json!({ "version": "v1" })), &["still running"]);
    assert_has(
        &agent.call("cancel_run", json!({ "run_id": run_id })),
        json!({ "status": "stopped", "result": null }),
    );
    // Closing the session stops this one.
    agent.call("start_run", json!({ "version": "v1" }));
}

#[test]
fn pages_stay_small_and_together_hold_everything() {
    let project = Project::new();
    let long = |number: usize| json!({ "case_id": number.to_string(), "input": "é".repeat(9000), "output": "no", "verdict": "fail" });
    project.import((0..30).map(long));
    let mut agent = Client::stateless(&project, &[]);
    let criterion =
        agent.call("get_report", json!({ "run": "latest" }))["criteria"]["items"][0]["criterion"].clone();
    for (tool, list) in [("get_failures", "items"), ("sql", "rows")] {
        let (mut offset, mut pages) = (json!(0), Vec::new());
        while !offset.is_null() {
            let sql = "SELECT case_id, input FROM results ORDER BY 1";
            let page = agent.call(tool, json!({ "run": "latest", "criterion": criterion, "sql": sql, "offset": offset, "limit": 100 }));
            assert!(page.to_string().len() < 25_000);
            pages.push(page[list].as_array().unwrap().len());
            offset = page["next_offset"].clone();
        }
        assert!(pages.len() > 1 && pages.iter().sum::<usize>() == 30, "{tool}: {pages:?}");
    }
}
