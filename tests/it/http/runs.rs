use reqwest::Method;
use rustix::process::Signal;
use serde_json::{Value, json};

use super::{Api, project, send};
use crate::support::{
    assert_has,
    results::{flipping, run},
    wait_until,
};

fn add_cases(api: &Api, expected: &[&str]) -> Value {
    let case = |(number, expected)| json!({ "case_id": format!("c{number}"), "input": format!("q{number}"), "expected": expected, "tags": ["en"] });
    api.post(
        "/v1/datasets/qa/versions",
        json!({ "cases": expected.iter().enumerate().map(case).collect::<Vec<_>>() }),
    )
    .1
}

fn finished(api: &Api, run_id: &Value) -> Value {
    let read = || api.get(&format!("/v1/runs/{}", run_id.as_str().unwrap())).1;
    wait_until("the run finishes", || read()["status"] == "finished");
    read()
}

#[test]
fn a_run_is_started_once_followed_and_judged() {
    let project = project();
    let api = Api::start(&project, &[]);
    let version = add_cases(&api, &["yes", "yes", "yes", "no"])["dataset_version"].clone();
    assert_has(
        &add_cases(&api, &["yes", "yes", "yes", "no"]),
        json!({ "dataset_version": version, "is_new": false }),
    );

    let hold = project.write("hold", "");
    let request = json!({ "app": "qa", "dataset_version": version, "mode": "full" });
    let run_id = api.post("/v1/runs", request.clone()).1["run_id"].clone();
    assert_eq!(api.post("/v1/runs", request.clone()).1["run_id"], run_id);
    assert_has(
        &api.get(&format!("/v1/runs/{}", run_id.as_str().unwrap())).1,
        json!({ "status": "running", "gate": null }),
    );
    std::fs::remove_file(hold).unwrap();
    let by_tag = json!([{ "tag": "en", "passed": 3 }]);
    assert_has(&finished(&api, &run_id), json!({ "gate": "pass", "pass_rate": 0.75, "by_tag": by_tag }));

    let with_key = || {
        send(api.request(Method::POST, "/v1/runs").header("idempotency-key", "job-7").json(&request))
            .unwrap()
            .1
    };
    let second = with_key();
    assert_has(
        &finished(&api, &second["run_id"]),
        json!({ "vs_baseline": { "run_id": run_id, "paired": 4 } }),
    );
    assert_eq!(with_key(), second);
    assert_eq!(project.json(&["runs"]).as_array().unwrap().len(), 2);
}

#[test]
fn only_an_app_of_the_configuration_can_be_started() {
    let project = project();
    let api = Api::start(&project, &[]);
    api.post("/v1/datasets/stranger/versions", json!({ "cases": [{ "input": "hi" }] }));
    let (status, body) = api.post("/v1/runs", json!({ "app": "stranger" }));
    assert_eq!((status, body["hint"].as_str()), (404, Some("It can run: qa.")));
}

#[test]
fn a_server_that_is_told_to_stop_leaves_its_run_ready_to_resume() {
    let project = project();
    let mut api = Api::start(&project, &[]);
    add_cases(&api, &["yes"]);
    let hold = project.write("hold", "");
    let run_id = api.post("/v1/runs", json!({ "app": "qa" })).1["run_id"].clone();
    api.signal(Signal::TERM);
    assert_eq!(api.child.wait().unwrap().code(), Some(0));
    std::fs::remove_file(hold).unwrap();
    assert_has(&project.json(&["run", "--resume", run_id.as_str().unwrap()]), json!({ "pass_rate": 1.0 }));
}

#[test]
fn flips_and_pages_of_cases_are_what_the_commands_give() {
    let (project, [before, after]) = (project(), flipping(22, 8, 600));
    project.import([run("main-1", 1, before), run("pr-2", 2, after)].concat());
    let api = Api::start(&project, &[]);
    assert_has(&api.get("/v1/runs/pr-2").1, project.json(&["gate", "pr-2"]));
    assert_eq!(api.get("/v1/runs/pr-2/cases?flipped=true").1, project.json(&["flips", "pr-2"]));
    let rest = api.get("/v1/runs/pr-2/cases?offset=500").1;
    assert_eq!(rest.as_array().unwrap().len(), 100);
    assert_has(&rest[0], json!({ "case_id": "c500", "outcome": "pass", "output": "answer P" }));
}

#[test]
fn a_repeated_label_counts_once_and_calibrates_its_judge() {
    let project = project();
    project.write("verdicts.csv", "target_id,judge_id,verdict\na,tone,PASS\nb,tone,FAIL\n");
    project.text(&["import", "verdicts.csv", "--kind", "verdicts"]);
    let api = Api::start(&project, &[]);
    let label = |target, label| {
        api.post("/v1/labels", json!({ "target_id": target, "label": label, "labeller": "someone" }))
    };
    label("a", "PASS");
    assert_eq!(label("a", "FAIL"), label("a", "FAIL"));
    label("b", "FAIL");
    assert_eq!(label("unknown", "FAIL").0, 404);
    assert_eq!(project.workbench().labels(None).unwrap().all().count(), 3);
    let calibration = api.get("/v1/judges/tone/calibration").1;
    assert_has(&calibration, json!({ "cases": 2, "fail_recall": 0.5, "missed_failures": ["a"] }));
    assert_eq!(calibration, project.json(&["judge", "calibration", "tone"]));
}

#[test]
fn a_commit_that_the_server_has_not_checked_out_makes_no_baseline() {
    let project = project();
    let api = Api::start(&project, &[]);
    add_cases(&api, &["yes", "yes"]);
    let run = |mut request: Value| {
        request["app"] = "qa".into();
        finished(&api, &api.post("/v1/runs", request).1["run_id"])
    };
    let named = json!({ "candidate": { "commit": "abc123" } });
    run(named.clone());
    assert_has(&run(named), json!({ "gate": "fail", "reasons": [{ "cause": "no_baseline" }] }));
    let allowed = json!({ "candidate": { "commit": "abc123" }, "allow_no_baseline": true });
    assert_has(&run(allowed), json!({ "gate": "pass", "vs_baseline": null }));
}

#[test]
fn a_servers_cost_limit_holds_for_the_runs_that_it_starts() {
    let project = project();
    let api = Api::start(&project, &["--max-cost", "1"]);
    add_cases(&api, &["yes", "yes", "yes"]);
    // The app names no cost, so the limit cannot be kept past its first answer.
    let run_id = api.post("/v1/runs", json!({ "app": "qa" })).1["run_id"].clone();
    let read = || api.get(&format!("/v1/runs/{}", run_id.as_str().unwrap())).1;
    wait_until("the run ends", || read()["status"] != "running");
    assert_eq!(read()["status"], "partial");
    let refusal = api.post("/v1/runs", json!({ "app": "qa", "max_cost_usd": 5 })).1;
    assert!(refusal.to_string().contains("one cost limit"), "{refusal}");
}
