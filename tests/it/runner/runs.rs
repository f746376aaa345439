//! What a run sends, which cases it takes, and what it records.

use std::time::Duration;

use itertools::Itertools;
use serde_json::json;

use super::{Server, assert_says, attempt, cases, commit, configure, git, output, shop};
use crate::support::{Project, assert_has};

#[path = "../../../examples/rig.rs"]
mod example;

#[test]
fn init_makes_a_project_that_runs_and_overwrites_nothing() {
    let project = Project::new();
    project.write("app.py", "mine");
    project.json(&["init", "--app", "help desk"]);
    assert_has(&project.json(&["run"]), json!({ "gate": "pass", "cases": 4, "passed": 4 }));
    assert_has(&project.json(&["runs"]), json!([{ "app": "help desk" }]));
    assert_eq!(std::fs::read_to_string(project.path("app.py")).unwrap(), "mine");
    assert_says(project.error(&["init"]), "flipside.toml is there already");
}

#[test]
fn a_rig_in_rust_is_scored_by_its_own_rule() {
    example::main().unwrap();
    let project = Project::new();
    example::evaluate(&project.path(".flipside")).unwrap();
    let criteria = json!([{ "criterion": "total", "passed": 1, "failed_case_ids": ["in-words"] }]);
    assert_has(&project.json(&["report", "latest"]), json!({ "cases": 2, "criteria": criteria }));
}

#[test]
fn the_app_gets_the_case_and_the_candidate_and_never_the_expected_value() {
    let app = Server::new(|_| output("no"));
    let settings = app.target()
        + "prompt = 'p.txt'\noverrides = { k = 1, kept = true }\n[models.small]\nmodel = 'm-small-1'";
    let project = shop(
        &settings,
        vec![json!({ "case_id": "a", "input": "q", "context": { "pay": 21 }, "expected": "SECRET" })],
    );
    project.write("p.txt", "Be brief.");
    commit(&project);
    project.json(&["run", "--model", "small", "--set", "k=2", "--set", "style=plain"]);
    let sha = git(&project, &["rev-parse", "HEAD"]);
    let overrides = json!({ "k": 2, "kept": true, "style": "plain" });
    let candidate =
        json!({ "prompt": "Be brief.", "model": "m-small-1", "commit": sha, "overrides": overrides });
    let sent = json!([{ "case_id": "a", "repeat": 0, "input": "q", "context": { "pay": 21 }, "candidate": candidate }]);
    assert_has(&app.bodies().into(), sent);
    assert!(!app.bodies()[0].to_string().contains("SECRET"));
    let hash = flipside::model::PromptVersion::hash_of("Be brief.");
    let provenance = json!({ "prompt_hash": hash, "fresh": true, "model_name": "small" });
    assert_has(
        &project.json(&["runs"]),
        json!([{ "commit": sha, "branch": "main", "model": "m-small-1", "provenance": provenance }]),
    );
}

#[test]
fn answers_that_come_out_of_order_stay_with_their_cases() {
    let app = Server::new(|request| {
        output(&request["input"]).set_delay(Duration::from_millis(if request["case_id"] == "c1" {
            300
        } else {
            0
        }))
    });
    let project = shop(&app.target(), cases(5));
    assert_has(&project.json(&["run"]), json!({ "passed": 5 }));
    let rows = project.json(&["sql", "SELECT case_id, output FROM results"]);
    assert_eq!(
        rows,
        (1..=5)
            .map(|n| json!({ "case_id": format!("c{n}"), "output": format!("q{n}") }))
            .collect::<serde_json::Value>()
    );
}

#[test]
fn a_regression_fails_the_gate_and_exits_1() {
    let app = Server::new(|request| {
        output(
            &request[if request["candidate"]["overrides"]["broken"] == true { "case_id" } else { "input" }],
        )
    });
    let project = shop(&app.target(), cases(8));
    assert_eq!(project.run(&["run"]).code, 0);
    let failed = project.run(&["run", "--set", "broken=true", "--json"]);
    assert_eq!(failed.code, 1);
    assert_has(&failed.json(), json!({ "gate": "fail", "vs_baseline": { "broken": 8, "fixed": 0 } }));
    assert_says(failed.stderr, "8 of 8 · 8 broken");
}

#[test]
fn smoke_and_scoped_runs_take_their_cases_and_are_no_baselines() {
    let app = Server::echo();
    let mut all = cases(70);
    all[3]["tags"] = json!(["spring"]);
    all[4]["split"] = json!("heldout");
    let project = shop(&app.target(), all);
    let asked = |flags: &[&str]| {
        let before = app.calls();
        assert_has(&project.json(&[&["run"], flags].concat()), json!({ "vs_baseline": null }));
        app.bodies()[before..]
            .iter()
            .map(|body| body["case_id"].as_str().unwrap().to_owned())
            .sorted()
            .collect_vec()
    };
    let smoke = asked(&["--mode", "smoke"]);
    assert!(smoke.len() == 50 && smoke.contains(&"c4".into()));
    assert_eq!(asked(&["--tag", "spring"]), ["c4"]);
    assert_eq!(asked(&["--split", "heldout"]), ["c5"]);
    assert_eq!(asked(&["--case", "c9", "--repeats", "2"]), ["c9", "c9"]);
    assert_says(project.error(&["run", "--case", "c9", "--case", "c99"]), "has no case `c99`");
    assert_says(project.error(&["run", "--repeats", "0"]), "from 1 to");
}

#[test]
fn an_experiment_does_not_replace_the_baseline() {
    let app = Server::echo();
    let models = "model = 'usual'\n[models.usual]\nmodel = 'm'\n[models.hot]\nmodel = 'm'\nparameters = { temperature = 2 }";
    let project = shop(&(app.target() + models), cases(2));
    let baseline_of = |id: &str, flags: &[&str]| {
        project.json(&[&["run", "--run-id", id], flags].concat())["vs_baseline"]["run_id"].clone()
    };
    baseline_of("plain", &[]);
    project.write("draft.md", "Be brief.");
    for (id, flags) in [
        ("model", ["--model", "cheap"]),
        ("entry", ["--model", "hot"]),
        ("override", ["--set", "k=1"]),
        ("prompt", ["--prompt-file", "draft.md"]),
        ("check", ["--check", "contains"]),
    ] {
        assert_eq!(baseline_of(id, &flags), "plain");
    }
    project.json(&["rerun", "override", "--run-id", "again"]);
    assert_eq!(baseline_of("next", &[]), "plain");
    baseline_of("adopted", &["--set", "k=2", "--branch", "main"]);
    assert_eq!(baseline_of("after", &[]), "adopted");
}

#[test]
fn a_job_that_always_passes_the_same_flags_moves_the_baseline() {
    let app = Server::echo();
    let project = shop(&app.target(), cases(2));
    let run = |id| project.json(&["run", "--run-id", id, "--set", "k=1", "--model", "m"]);
    run("first");
    run("second");
    assert_eq!(run("third")["vs_baseline"]["run_id"], "second");
}

#[test]
fn a_case_known_to_be_flaky_gets_three_attempts() {
    let app = Server::new(|request| {
        output(
            &request[if request["case_id"] == "c1" && request["repeat"] == 1 { "repeat" } else { "input" }],
        )
    });
    let project = shop(&app.target(), cases(2));
    project.json(&["run", "--repeats", "2"]);
    assert_has(&project.json(&["run"]), json!({ "attempts": 4, "passed": 2, "flaky": 1 }));
}

#[test]
fn a_schema_violation_is_that_cases_error() {
    let app =
        Server::new(|request| if request["case_id"] == "c2" { output(7) } else { output(&request["input"]) });
    let mut all = cases(3);
    all[0]["input"] = json!({ "not": "text" });
    let project = shop(
        &(app.target() + "input_schema = { type = 'string' }\noutput_schema = { type = 'string' }"),
        all,
    );
    assert_has(&project.json(&["run"]), json!({ "passed": 1, "errors": 2 }));
    assert_eq!(app.calls(), 2);
    assert_says(&attempt(&project, "c1")["error"], "the input does not fit");
    assert_says(&attempt(&project, "c2")["error"], "the output does not fit");
}

#[test]
fn each_agent_attempt_has_a_fresh_sandbox_that_was_reset() {
    let agent = "target = { command = ['sh', 'agent.sh'] }\nagent = true\nchecks = [{ type = 'end_state' }, { type = 'command', name = 'look' }]\n";
    let look = "[commands.look]\ncommand = ['sh', '-c', 'test -s $FLIPSIDE_SANDBOX/log']";
    let project = shop(
        &format!("{agent}{look}"),
        vec![json!({ "case_id": "a", "input": "book", "expected": { "lines": 2 } })],
    );
    let script = r#"echo $FLIPSIDE_SANDBOX >> used; cd $FLIPSIDE_SANDBOX; echo booked >> log; echo "{\"end_state\": {\"lines\": $(wc -l < log)}}""#;
    project.write("agent.sh", script);
    assert_says(project.error(&["run"]), "has no `reset` command");
    configure(
        &project,
        &format!("{agent}reset = ['sh', '-c', 'echo start >> $FLIPSIDE_SANDBOX/log']\n{look}"),
    );
    assert_has(&project.json(&["run"]), json!({ "attempts": 3, "passed": 1, "flaky": 0 }));
    let used = std::fs::read_to_string(project.path("used")).unwrap();
    assert_eq!(used.lines().unique().filter(|folder| !std::path::Path::new(folder).exists()).count(), 3);
    assert_has(&project.json(&["rescore", "latest"]), json!({ "attempts": 3, "passed": 1 }));
}
