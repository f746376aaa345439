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
fn a_purge_by_date_keeps_to_its_app() {
    let project = project();
    project.import(with(run("elsewhere", 1, cases("P")), json!({ "app": "other" })));
    project.text(&["purge", "--before", "2026-03-03", "--app", "qa", "--yes"]);
    assert_eq!(run_ids(&project), ["elsewhere", "r3", "r4"]);
}

#[test]
fn a_cutoff_is_said_and_one_that_is_unclear_or_in_the_future_is_refused() {
    let project = project();
    assert!(project.error(&["purge", "--before", "6m", "--yes"]).contains("months or minutes"));
    assert!(project.error(&["purge", "--before", "2262-01-01", "--yes"]).contains("in the future"));
    assert_eq!(run_ids(&project).len(), 4);
    let said = project.run(&["purge", "--before", "2026-03-02T10:30+01:00", "--yes"]).stderr;
    assert!(said.contains("The cutoff is 2026-03-02 09:30 UTC") && said.contains("(r1, r2)"), "{said}");
    let cutoff = project.json(&["purge", "--before", "6mo", "--dry-run"])["before"].clone();
    let age = jiff::Timestamp::now().duration_since(cutoff.as_str().unwrap().parse().unwrap());
    assert!((180..=185).contains(&(age.as_hours() / 24)), "{cutoff}");
}

#[test]
fn a_baseline_is_named_before_it_goes_and_no_gate_passes_without_its_pin() {
    let project = Project::new();
    let [good, bad] = ["P", "F"].map(|letter| cases(&letter.repeat(20)));
    project.import([run("good", 1, good), run("bad", 2, bad.clone()), run("pr", 3, bad)].concat());
    project.text(&["pin", "good"]);
    assert_eq!(project.run(&["gate", "pr"]).code, 1);
    let said = project.run(&["purge", "--before", "2026-03-02", "--yes"]).stderr;
    assert!(said.contains("good is a pinned baseline"), "{said}");
    assert_ne!(project.run(&["gate", "pr"]).code, 0);

    let project = self::project();
    assert_has(&project.json(&["purge", "r4", "r1", "--dry-run"]), json!({ "baselines": ["r4"] }));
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
    let figures =
        |report: &serde_json::Value| ["cases", "passed", "interval", "checks"].map(|key| report[key].clone());
    assert_eq!(figures(&project.json(&["report", "r1"])), figures(&report));
    assert_eq!(project.json(&["doctor"])["findings"], json!([]));
}
