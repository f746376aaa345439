use std::fs;

use serde_json::json;

use super::{column, everything};
use crate::support::{
    Project, assert_has,
    results::{cases, flipping, run, with},
};

/// The CI machine, and a colleague who has been sent its file.
fn sent() -> (Project, Project) {
    let (ci, colleague, [before, after]) = (Project::new(), Project::new(), flipping(22, 8, 60));
    ci.import([run("main-1", 1, before), run("pr-2", 2, after)].concat());
    ci.text(&["export", "pr-2", "--to", "run.flipside"]);
    colleague.write("run.flipside", fs::read(ci.path("run.flipside")).unwrap());
    (ci, colleague)
}

#[test]
fn a_bundle_opens_on_its_gate_with_no_workspace() {
    let (ci, colleague) = sent();
    let gate = json!({ "gate": "fail", "vs_baseline": { "run_id": "main-1", "broken": 22, "fixed": 8 } });
    assert_has(&colleague.json(&["open", "run.flipside"]), gate.clone());
    assert_has(&colleague.json(&["gate", "run.flipside"]), gate);
    for command in ["flips", "report"] {
        assert_eq!(colleague.json(&[command, "run.flipside"]), ci.json(&[command, "pr-2"]));
    }
    assert_eq!(colleague.files("").len(), 1);
}

#[test]
fn a_bundle_is_compared_with_its_own_baseline_whatever_the_workspace_holds() {
    let (_, colleague) = sent();
    colleague.import(run("main-1", 1, cases("FFF")));
    assert_has(&colleague.json(&["gate", "run.flipside"]), json!({ "vs_baseline": { "broken": 22 } }));
}

#[test]
fn an_imported_bundle_gives_the_same_runs() {
    let (ci, colleague) = sent();
    colleague.text(&["import", "run.flipside"]);
    assert_eq!(everything(&colleague)[1..], everything(&ci)[1..]);
    assert_eq!(ci.json(&["import", "run.flipside"])["unchanged"], json!(["main-1", "pr-2"]));
}

#[test]
fn a_bundle_that_was_cut_short_says_so() {
    let (ci, colleague) = sent();
    colleague.write("run.flipside", &fs::read(ci.path("run.flipside")).unwrap()[..4000]);
    assert!(colleague.error(&["gate", "run.flipside"]).contains("run.flipside: it is damaged or incomplete"));
}

#[test]
fn a_bundle_carries_the_golden_sets_of_both_runs_and_leaves_the_readers_latest_alone() {
    let (ci, colleague) = (Project::new(), Project::new());
    let import_cases = |project: &Project, expected: &str| {
        project
            .write_jsonl("cases.jsonl", [json!({ "case_id": "c000", "input": "hi", "expected": expected })]);
        project.json(&["import", "cases.jsonl", "--kind", "cases", "--app", "qa"])["dataset_version"].clone()
    };
    for (id, day, expected) in [("main-1", 1, "first"), ("pr-2", 2, "second")] {
        let version = import_cases(&ci, expected);
        ci.import(with(run(id, day, cases("P")), json!({ "dataset_version": version })));
    }
    import_cases(&ci, "later");
    ci.text(&["export", "pr-2", "--baseline", "main-1", "--to", "run.flipside"]);
    import_cases(&colleague, "own");
    colleague.text(&["import", ci.path("run.flipside").to_str().unwrap()]);
    let of_runs = "SELECT run_id || ' ' || expected FROM runs JOIN golden_cases USING (dataset_version)";
    assert_eq!(column(&colleague, of_runs), ["main-1 first", "pr-2 second"]);
    assert_eq!(column(&colleague, "SELECT expected FROM golden_cases WHERE latest"), ["own"]);
    assert_eq!(column(&colleague, "SELECT expected FROM golden_cases"), ["first", "own", "second"]);
}
