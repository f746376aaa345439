use serde_json::{Value, json};

use crate::support::{
    Project, assert_has,
    results::{cases, flipping, run, with},
};

fn history(runs: &[(&str, Value)]) -> Project {
    let project = Project::new();
    project.import(
        runs.iter().zip(1..).flat_map(|((id, fields), day)| with(run(id, day, cases("PP")), fields.clone())),
    );
    project
}

/// `gate` and `runs` must name the same one.
#[track_caller]
fn baseline_of(project: &Project, run_id: &str) -> Value {
    let of_gate = project.json(&["gate", run_id])["vs_baseline"]["run_id"].clone();
    let runs = project.json(&["runs"]);
    let listed = runs.as_array().unwrap().iter().find(|run| run["run_id"] == run_id).unwrap();
    assert_eq!(listed["gate_detail"]["baseline_run_id"], of_gate);
    of_gate
}

#[test]
fn the_default_is_the_newest_earlier_full_run_on_main() {
    let project = history(&[
        ("older", json!({ "branch": "main" })),
        ("main", json!({ "branch": "main" })),
        ("smoke", json!({ "branch": "main", "mode": "smoke" })),
        ("other", json!({ "branch": "idea" })),
        ("unnamed", json!({})),
        ("this", json!({ "branch": "fix" })),
        ("later", json!({ "branch": "main" })),
    ]);
    assert_eq!(baseline_of(&project, "this"), "main");
    project.write("flipside.toml", "[apps.qa]\nmain_branch = 'idea'\n");
    assert_eq!(baseline_of(&project, "this"), "other");
}

#[test]
fn any_branch_serves_when_no_run_names_one() {
    let project = history(&[("first", json!({})), ("second", json!({}))]);
    assert_eq!(baseline_of(&project, "second"), "first");
    let alone = project.json(&["gate", "first"]);
    assert_has(
        &alone,
        json!({ "gate": "pass", "vs_baseline": null, "warnings": [{ "kind": "no_baseline" }] }),
    );
}

#[test]
fn a_runs_own_choice_outranks_a_pin_which_outranks_the_newest() {
    let smoke = json!({ "mode": "smoke" });
    let project = history(&[
        ("a", json!({})),
        ("b", json!({})),
        ("c", json!({})),
        ("d", smoke),
        ("e", json!({ "baseline_run_id": "b" })),
    ]);
    project.text(&["pin", "a"]);
    assert_eq!(
        [baseline_of(&project, "d"), baseline_of(&project, "e"), baseline_of(&project, "a")],
        [json!("a"), json!("b"), Value::Null]
    );
    assert!(project.error(&["pin", "d"]).contains("cannot be a baseline"));
    project.text(&["pin", "--clear"]);
    assert_eq!(baseline_of(&project, "d"), "c");
}

#[test]
fn a_named_baseline_that_is_absent_is_an_error_and_not_a_pass() {
    let project = history(&[("a", json!({ "baseline_run_id": "elsewhere" }))]);
    assert!(project.error(&["gate", "a"]).contains("`elsewhere`, which is not in the workspace"));
    assert_has(&project.json(&["runs"]), json!([{ "gate": null }]));
}

#[test]
fn a_baseline_that_arrives_late_changes_the_listed_gate() {
    let (project, [baseline, candidate]) = (Project::new(), flipping(9, 0, 20));
    project.import(run("new", 2, candidate));
    assert_eq!(project.json(&["runs"])[0]["gate"], "pass");
    project.import(run("old", 1, baseline));
    assert_eq!(project.json(&["runs"])[0]["gate"], "fail");
}

#[test]
fn a_file_is_gated_against_the_workspace_and_leaves_it_alone() {
    let (project, [baseline, candidate]) = (Project::new(), flipping(9, 0, 20));
    project.import(run("main", 1, baseline));
    project.write_jsonl("new.jsonl", candidate);
    let before = project.files("");
    assert_has(
        &project.json(&["gate", "new.jsonl"]),
        json!({ "gate": "fail", "vs_baseline": { "run_id": "main" } }),
    );
    assert_eq!(project.json(&["flips", "new.jsonl"]).as_array().unwrap().len(), 9);
    assert_eq!(project.files(""), before);
}
