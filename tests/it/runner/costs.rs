//! Estimates and cost limits.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use serde_json::json;

use super::{Server, assert_says, cases, commit, completion, judge, reply, shop};
use crate::support::{assert_close, assert_has};

#[test]
fn an_estimate_is_tokens_times_prices_and_calls_nothing() {
    let (app, grader) = (Server::echo(), Server::new(|_| completion("PASS")));
    let mut all = cases(400);
    all[..240].iter_mut().for_each(|case| case["checks"] = json!(["judge:tone"]));
    let of_app = "model = 'grader'\nestimate = { tokens_in = 3000, tokens_out = 400 }\n";
    let of_judge = "estimate = { tokens_in = 2500, tokens_out = 200 }";
    let project = shop(&(app.target() + of_app + &judge(&grader, "Polite?") + of_judge), all);
    let estimate = project.json(&["run", "--dry-run"]);
    assert_has(&estimate, json!({ "app_calls": 400, "judge_calls": 240 }));
    assert_close(&estimate["cost_usd"], 2.84, 1e-9);
    assert_eq!((app.calls(), grader.calls(), project.json(&["runs"])), (0, 0, json!([])));
}

#[test]
fn an_estimate_learns_from_the_last_run_and_leaves_out_cached_answers() {
    let app = Server::new(|request| {
        reply(json!({ "output": request["input"], "cost_usd": 0.25, "latency_ms": 600 }))
    });
    let project = shop(&(app.target() + "concurrency = 4"), cases(10));
    commit(&project);
    assert_has(&project.json(&["run", "--dry-run"]), json!({ "cost_usd": null, "seconds": null }));
    assert_has(&project.json(&["run"]), json!({ "spent_usd": 2.5 }));
    assert_has(
        &project.json(&["run", "--dry-run", "--no-cache"]),
        json!({ "cost_usd": 2.5, "seconds": 1.8 }),
    );
    assert_has(&project.json(&["run", "--dry-run"]), json!({ "cached": 10, "cost_usd": 0 }));
    assert_has(&project.json(&["run"]), json!({ "spent_usd": 0, "cost_usd": 2.5 }));
}

#[test]
fn the_spend_of_a_day_is_what_was_paid() {
    let app = Server::new(|request| reply(json!({ "output": request["input"], "cost_usd": 0.25 })));
    let grader = Server::new(|_| completion(r#"{"evidence": "Kind.", "verdict": "PASS"}"#));
    let project = shop(
        &(app.target() + "checks = [{ type = 'judge', name = 'tone' }]\n" + &judge(&grader, "Polite?")),
        cases(4),
    );
    commit(&project);
    for command in [&["run"][..], &["run"], &["rescore", "latest", "--check", "exact"]] {
        project.json(command);
    }
    // Four answers at $0.25, and four verdicts of 2,500 tokens at $1 a million and 200 at $5.
    assert_close(&project.json(&["harness", "report"])["spend_total"]["ci_usd"], 1.014, 1e-9);
}

#[test]
fn a_cost_limit_stops_a_run_though_32_may_go_at_once() {
    let app = Server::new(|request| reply(json!({ "output": request["input"], "cost_usd": 0.25 })));
    let project = shop(&app.target(), cases(40));
    let stopped = project.run(&["run", "--max-cost", "1.1", "--json"]);
    assert_has(
        &stopped.json(),
        json!({ "gate": "fail", "status": "partial", "stopped": "max_cost", "spent_usd": 1.0 }),
    );
    assert_eq!((stopped.code, app.calls()), (1, 4));
    assert_has(
        &project.json(&["run", "--resume", "latest"]),
        json!({ "gate": "pass", "passed": 40, "cost_usd": 10 }),
    );
}

#[test]
fn a_limit_that_cannot_be_kept_stops_the_run() {
    let app = Server::echo();
    let stopped = shop(&app.target(), cases(40)).run(&["run", "--max-cost", "1"]);
    assert_says(stopped.stderr, "the app reports no cost");
    assert_eq!((stopped.code, app.calls()), (1, 1));
}

#[test]
fn a_count_of_tokens_may_be_written_as_a_float() {
    let app = Server::new(|request| reply(json!({ "output": request["input"], "tokens_in": 12.0 })));
    let project = shop(&app.target(), cases(1));
    assert_has(&project.json(&["run"]), json!({ "passed": 1 }));
    assert_eq!(project.json(&["sql", "SELECT tokens_in FROM results"]), json!([{ "tokens_in": 12 }]));
    assert_has(
        &project.json(&["rerun", "latest", "--only", "failed"]),
        json!({ "run_id": null, "gate": null, "reasons": [], "hard_check_failures": 0 }),
    );
}

#[test]
fn a_priced_judge_does_not_hide_an_app_of_unknown_cost() {
    let (app, grader) = (Server::echo(), Server::new(|_| completion("PASS")));
    let settings =
        app.target() + "checks = [{ type = 'judge', name = 'tone' }]\n" + &judge(&grader, "Polite?");
    let stopped = shop(&settings, cases(5)).run(&["run", "--max-cost", "1", "--json"]);
    assert_has(&stopped.json(), json!({ "stopped": "cost_unknown" }));
    assert_eq!(app.calls(), 1);
}

#[test]
fn a_count_of_tokens_that_cannot_be_kept_is_that_attempts_error() {
    let app = Server::new(|request| reply(json!({ "output": request["input"], "tokens_in": 5e9 })));
    assert_has(&shop(&app.target(), cases(1)).run(&["run", "--json"]).json(), json!({ "errors": 1 }));
}

/// The first 40 calls cost a cent each, and the rest a dollar.
fn growing_dear() -> Server {
    let turn = AtomicUsize::new(0);
    Server::new(move |request| {
        let cost_usd = if turn.fetch_add(1, SeqCst) < 40 { 0.01 } else { 1.0 };
        reply(json!({ "output": request["input"], "cost_usd": cost_usd }))
    })
}

#[test]
fn a_jump_in_cost_passes_the_limit_by_one_call_and_by_none_if_the_worst_is_stated() {
    let app = growing_dear();
    let stopped = shop(&app.target(), cases(100)).json(&["run", "--max-cost", "1"]);
    assert_close(&stopped["spent_usd"], 1.4, 1e-9);
    let app = growing_dear();
    let stopped = shop(&(app.target() + "max_call_usd = 1"), cases(100)).json(&["run", "--max-cost", "5"]);
    assert_has(&stopped, json!({ "stopped": "max_cost" }));
    assert_close(&stopped["spent_usd"], 4.4, 1e-9);
}

#[test]
fn a_model_whose_replies_grow_to_their_limit_stays_within_the_cost_limit() {
    let turn = AtomicUsize::new(0);
    let provider = Server::new(move |request| {
        let is_long = turn.fetch_add(1, SeqCst) >= 40;
        let usage = json!({ "prompt_tokens": 10, "completion_tokens": if is_long { request["max_tokens"].clone() } else { 1.into() } });
        reply(json!({ "choices": [{ "message": { "content": "x" } }], "usage": usage }))
    });
    let model = format!(
        "model = 'm-1'\nbase_url = '{}'\nprice_in = 1\nprice_out = 10\nmax_tokens = 10000",
        provider.url()
    );
    let project = shop(&format!("target = {{ model = 'own' }}\n[models.own]\n{model}"), cases(100));
    // Forty short replies at $0.00002, and then as many of $0.10001 as fit: nine.
    assert_close(&project.json(&["run", "--max-cost", "1"])["spent_usd"], 0.90089, 1e-9);
}

#[test]
fn a_flake_check_and_a_harness_trial_have_an_estimate_and_one_limit_for_all_their_runs() {
    let app = Server::new(|request| reply(json!({ "output": request["input"], "cost_usd": 0.25 })));
    let project = shop(&app.target(), cases(4));
    project.json(&["run"]);
    assert_has(
        &project.json(&["flaky", "latest", "c1", "--dry-run"]),
        json!({ "app_calls": 3, "cost_usd": 0.75 }),
    );
    assert_has(
        &project.json(&["flaky", "latest", "c1", "--max-cost", "0.5"]),
        json!({ "finding": "unclear", "sides": [{ "attempts": [{}, {}] }] }),
    );
    assert_has(
        &project.json(&["reproduce", "latest:c1", "--dry-run"]),
        json!({ "app_calls": 5, "cost_usd": 1.25 }),
    );
    assert_has(
        &project.json(&["reproduce", "latest:c1", "--max-cost", "0.5"]),
        json!({ "right": 2, "times": 5, "finding": "inconclusive" }),
    );
    assert_says(project.error(&["harness", "aa", "--max-cost", "1.5"]), "cost limit");
    assert_eq!(app.calls(), 4 + 2 + 2 + 6);
}
