use serde_json::json;

use super::run_ids;
use crate::support::{
    Project, assert_has, parquet_rows,
    results::{cases, run, with},
};

/// Four runs in one segment, each with an output of its own.
fn project() -> Project {
    let project = Project::new();
    project.import((1..=4).flat_map(|day| {
        with(run(&format!("r{day}"), day, cases("PF")), json!({ "output": format!("private-{day}") }))
    }));
    project
}

fn on_disk(project: &Project) -> String {
    parquet_rows(project.files(".flipside"))
}

#[test]
fn a_purge_says_what_it_would_remove_and_waits_for_a_yes() {
    let project = project();
    let message = project.error(&["purge", "r2"]);
    assert!(message.contains("This removes 1 run (r2)") && message.contains("--yes"), "{message}");
    assert_has(
        &project.json(&["purge", "--before", "2026-03-03", "--dry-run"]),
        json!({ "removed": false, "runs": ["r1", "r2"] }),
    );
    assert!(project.error(&["purge", "r", "--yes"]).contains("whole run ids"));
    assert_eq!(run_ids(&project).len(), 4);
}

#[test]
fn a_purged_run_leaves_the_disk_and_its_neighbours_stay_whole() {
    let project = project();
    let neighbour = project.json(&["report", "r3"]);
    assert!(on_disk(&project).contains("private-2"));
    project.text(&["purge", "r2", "--yes"]);
    assert!(!on_disk(&project).contains("private-2") && on_disk(&project).contains("private-3"));
    assert_eq!(
        (run_ids(&project), project.json(&["report", "r3"])),
        (vec!["r1".into(), "r3".into(), "r4".into()], neighbour)
    );
    assert_eq!(project.json(&["doctor"])["findings"], json!([]));
}

#[test]
fn a_purge_by_date_keeps_to_its_app_and_lifts_a_pin() {
    let project = project();
    project.import(with(run("elsewhere", 1, cases("P")), json!({ "app": "other" })));
    project.text(&["pin", "r1"]);
    project.text(&["purge", "--before", "2026-03-03", "--app", "qa", "--yes"]);
    assert_eq!(run_ids(&project), ["elsewhere", "r3", "r4"]);
    assert_eq!(project.json(&["gate", "r4"])["vs_baseline"]["run_id"], "r3");
}

#[test]
fn a_purged_trace_leaves_the_golden_set_and_the_runs_that_replayed_it_but_their_figures_stay() {
    let project = Project::new();
    let case = json!({ "case_id": "c001", "input": "private-question", "target_id": "t1" });
    project.write_jsonl("cases.jsonl", [case]);
    project.text(&["import", "cases.jsonl", "--kind", "cases", "--app", "qa"]);
    let mut rows = run("r1", 1, cases("PFP"));
    rows[1]["output"] = "private-replay".into();
    (rows[2]["output"], rows[2]["trace_id"]) = ("private-original".into(), "t1".into());
    project.import(rows);
    let report = project.json(&["report", "r1"]);

    assert_has(
        &project.json(&["purge", "--trace", "t1", "--yes"]),
        json!({ "texts": 2, "rows": { "golden_cases": 1 } }),
    );
    assert!(!on_disk(&project).contains("private") && on_disk(&project).contains("question c000"));
    assert_eq!(project.json(&["report", "r1"]), report);
    assert_eq!(project.json(&["doctor"])["findings"], json!([]));
}
