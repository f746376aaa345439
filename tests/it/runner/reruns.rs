//! `rerun`, `flaky` and `rescore`, on Flipside's own runs and on imported ones.

use serde_json::{Value, json};

use super::{Server, assert_says, attempt, cases, commit, configure, git, output, shop};
use crate::support::{Project, assert_has};

/// Runs `old` and `new`. The prompt `v2` breaks `c1`, and `c2` fails every second repeat with it.
pub fn regressed() -> (Server, Project) {
    let app = Server::new(|request| {
        let is_weak = request["case_id"] == "c1" || request["case_id"] == "c2" && request["repeat"] == 1;
        output(
            &request
                [if is_weak && request["candidate"]["prompt_version"] == "v2" { "case_id" } else { "input" }],
        )
    });
    let project = shop(&(app.target() + "[models.small]\nmodel = 'small-1'"), cases(4));
    project.json(&["run", "--prompt", "v1", "--run-id", "old", "--branch", "main"]);
    project.json(&["run", "--prompt", "v2", "--run-id", "new", "--branch", "edit"]);
    (app, project)
}

#[test]
fn a_rerun_of_the_broken_cases_is_scoped_and_changes_no_gate() {
    let (app, project) = regressed();
    let before = project.json(&["gate", "new"]);
    let again = project.json(&["rerun", "new", "--only", "broken"]);
    assert_has(&again, json!({ "cases": 1, "vs_baseline": { "run_id": "old", "broken": 1, "missing": 0 } }));
    assert_has(
        &app.bodies()[8..].into(),
        json!([{ "case_id": "c1", "candidate": { "prompt_version": "v2" } }]),
    );
    assert_has(&project.json(&["runs", "--limit", "1"]), json!([{ "mode": "scoped" }]));
    assert_eq!(project.json(&["gate", "new"]), before);
    assert_has(
        &project.json(&["rerun", "new", "--only", "failed", "--prompt", "v1"]),
        json!({ "passed": 1 }),
    );
    assert_says(project.text(&["rerun", "old", "--only", "flaky"]), "no flaky cases");
}

#[test]
fn a_candidate_rerun_on_main_does_not_become_the_baseline() {
    let (_app, project) = regressed();
    commit(&project);
    assert_eq!(git(&project, &["branch", "--show-current"]), "main");
    project.json(&["rerun", "new"]);
    assert_has(&project.json(&["run"]), json!({ "vs_baseline": { "run_id": "old" } }));
}

#[test]
fn a_rerun_uses_the_prompt_text_that_its_run_used() {
    let app = Server::echo();
    let project = shop(&(app.target() + "prompt = 'p.txt'"), cases(1));
    project.write("p.txt", "First.");
    project.json(&["run", "--run-id", "one"]);
    project.write("p.txt", "Second.");
    project.json(&["rerun", "one"]);
    project.json(&["rerun", "one", "--prompt", "file"]);
    let prompts: Vec<_> = app.bodies().iter().map(|body| body["candidate"]["prompt"].clone()).collect();
    assert_eq!(prompts, ["First.", "First.", "Second."]);
}

#[test]
fn a_flake_check_runs_three_times_on_each_side_and_stores_nothing() {
    let (app, project) = regressed();
    for (case, finding) in [("c1", "broken"), ("c2", "flaky"), ("c3", "passes")] {
        let before = app.calls();
        assert_eq!(project.json(&["flaky", "new", case])["finding"], finding);
        assert_eq!(app.calls() - before, 6);
    }
    assert_eq!(project.json(&["runs"]).as_array().unwrap().len(), 2);
}

fn results(count: usize, failing: &[usize]) -> impl Iterator<Item = Value> {
    (1..=count).map(move |number| {
        let (question, passed) = (format!("q{number}"), !failing.contains(&number));
        let output = if passed { question.clone() } else { format!("It is {question}.") };
        json!({ "run_id": "theirs", "app": "shop", "case_id": format!("c{number}"), "input": question, "expected": question, "output": output, "passed": passed })
    })
}

#[test]
fn the_few_failures_of_a_large_imported_run_are_all_that_is_rerun() {
    let (app, project) = (Server::echo(), Project::new());
    configure(&project, &app.target());
    project.import(results(5000, &[7, 2500, 4999]));
    assert_has(
        &project.json(&["rerun", "theirs", "--only", "failed"]),
        json!({ "passed": 3, "vs_baseline": { "fixed": 3 } }),
    );
    assert_eq!(app.calls(), 3);
}

#[test]
fn a_rescore_applies_new_checks_to_imported_outputs_and_calls_no_app() {
    let (app, project) = (Server::echo(), Project::new());
    configure(&project, &(app.target() + "checks = [{ type = 'contains' }]"));
    project.import(results(3, &[2]));
    assert_has(
        &project.json(&["rescore", "theirs"]),
        json!({ "passed": 3, "vs_baseline": { "run_id": "theirs", "fixed": 1 } }),
    );
    assert_has(
        &attempt(&project, "c2"),
        json!({ "output": "It is q2.", "latency_ms": null, "scores": [{ "criterion": "contains" }] }),
    );
    let strict = r#"{"type": "not_contains", "value": "It is", "hard": true}"#;
    assert_has(
        &project.json(&["rescore", "theirs", "--check", strict]),
        json!({ "gate": "fail", "hard_check_failures": 1 }),
    );
    assert_has(&project.json(&["report", "theirs"]), json!({ "passed": 2 }));
    assert_eq!(app.calls(), 0);
}

#[test]
fn a_rescore_of_an_old_run_does_not_displace_a_newer_baseline() {
    let app = Server::echo();
    let project = shop(&app.target(), cases(1));
    project.json(&["run", "--run-id", "older"]);
    project.json(&["run", "--run-id", "newer"]);
    project.json(&["rescore", "older"]);
    assert_has(&project.json(&["run"]), json!({ "vs_baseline": { "run_id": "newer" } }));
}

#[test]
fn an_imported_run_is_rerun_by_its_tools_command() {
    let project = Project::new();
    configure(&project, "rerun = ['sh', 'tool.sh', '{folder}/out.jsonl', '--ids={cases}']");
    project.import(results(3, &[2]));
    project.write_jsonl("next.jsonl", results(3, &[]));
    project.write("tool.sh", "echo \"$# $2\" >> asked; cp next.jsonl $1; exit 100");
    assert_has(
        &project.json(&["rerun", "theirs", "--only", "failed"]),
        json!({ "vs_baseline": { "fixed": 1 } }),
    );
    assert_has(&project.json(&["rerun", "theirs"]), json!({ "passed": 3 }));
    assert_eq!(std::fs::read_to_string(project.path("asked")).unwrap(), "2 --ids=c2\n1 \n");
    assert_has(
        &project.json(&["runs"]),
        json!([{ "mode": "full" }, { "mode": "scoped" }, { "run_id": "theirs" }]),
    );
    assert_says(project.error(&["rerun", "theirs", "--model", "small"]), "cannot be given a model");
    project.write("tool.sh", "echo 'no key' >&2; exit 1");
    assert_says(
        project.error(&["rerun", "theirs"]),
        "wrote no result file, and exited with status 1: no key",
    );
}
