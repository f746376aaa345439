use serde_json::json;

use super::{Team, column, everything, on_the_remote, run_ids};
use crate::support::{
    Project, assert_has, parquet_rows,
    results::{cases, run, with},
};

/// Three runs in one parcel and two traces in another, each with a text of its own.
pub fn source(team: &Team) -> Project {
    let project = Project::new();
    project.import((1..=3).flat_map(|day| {
        with(run(&format!("r{day}"), day, cases("PF")), json!({ "output": format!("private-{day}") }))
    }));
    let trace = |id| json!({ "trace_id": id, "app": "qa", "input": "hi", "output": format!("private-{id}"), "at": "2026-03-05" });
    project.write_jsonl("traces.jsonl", ["t1", "t2"].map(trace));
    project.text(&["import", "traces.jsonl", "--kind", "traces"]);
    project.text(&["label", "r2:c001", "FAIL", "--labeller", "someone", "--note", "private-2"]);
    team.sync(&project);
    project
}

#[test]
fn a_purge_spreads_and_a_machine_that_missed_it_does_not_bring_the_data_back() {
    let team = Team::new();
    let (first, stale) = (source(&team), team.newcomer());
    stale.text(&["label", "t1", "FAIL", "--labeller", "late"]);
    first.text(&["purge", "r2", "--trace", "t1", "--yes"]);
    team.sync(&first);

    assert_has(
        &team.sync(&stale),
        json!({ "purged": { "runs": ["r2"], "rows": { "traces": 1, "labels": 2 } }, "sent": { "bytes": 0 } }),
    );
    team.sync(&first);
    assert_eq!(run_ids(&first), ["r1", "r3"]);
    assert_eq!(column(&first, "SELECT trace_id FROM traces"), ["t2"]);
    for machine in [&stale, &team.newcomer()] {
        assert_eq!(everything(machine), everything(&first));
        let on_disk = parquet_rows(machine.files(".flipside"));
        assert!(
            on_disk.contains("private-3")
                && !on_disk.contains("private-2")
                && !on_disk.contains("private-t1")
        );
    }
}

#[test]
fn purged_data_leaves_the_remote_even_where_the_purging_machine_never_had_it() {
    let team = Team::in_a_folder();
    let first = source(&team);
    first.import(with(run("r9", 9, cases("P")), json!({ "output": "private-9" })));
    first.import(with(run("r20", 20, cases("P")), json!({ "output": "kept" })));
    team.sync(&first);
    assert!(on_the_remote(&team).contains("private-1"));

    let (limited, flags) = (Project::new(), ["--app", "other", "--new", "--yes"]);
    team.sync_with(&limited, &flags);
    assert_eq!(run_ids(&limited), [""; 0]);
    limited.text(&["purge", "--before", "2026-03-10", "--trace", "r2:c001", "--yes"]);
    team.sync_with(&limited, &flags);
    assert!(!on_the_remote(&team).contains("private") && on_the_remote(&team).contains("kept"));
}

#[test]
fn a_run_imported_again_after_its_purge_stays() {
    let team = Team::new();
    let (first, other) = (source(&team), team.newcomer());
    first.text(&["purge", "r2", "--yes"]);
    first.import(run("r2", 2, cases("PPP")));
    team.sync_in_turn([&first, &other, &first]);
    assert_eq!(other.json(&["report", "r2"])["passed"], 3);
    assert_eq!(everything(&other), everything(&first));
    assert_eq!(everything(&team.newcomer()), everything(&first));
}

#[test]
fn purging_a_pinned_run_leaves_a_later_pin_alone() {
    let team = Team::new();
    let first = source(&team);
    first.text(&["pin", "r2"]);
    team.sync(&first);
    let other = team.newcomer();
    first.text(&["purge", "r2", "--yes"]);
    first.text(&["pin", "r3"]);
    team.sync_in_turn([&first, &other, &first]);
    assert_eq!(other.json(&["gate", "r1"])["vs_baseline"]["run_id"], "r3");
}

#[test]
fn a_trace_purge_reaches_what_another_machine_made_of_the_trace() {
    for maker_syncs_again in [true, false] {
        let team = Team::new();
        let (purger, maker) = (source(&team), team.newcomer());
        maker.write_jsonl(
            "cases.jsonl",
            [json!({ "case_id": "c001", "input": "private-t1", "target_id": "t1" })],
        );
        maker.text(&["import", "cases.jsonl", "--kind", "cases", "--app", "qa"]);
        let mut rows = run("replay", 9, cases("PF"));
        rows[1]["output"] = "private-t1".into();
        maker.import(rows);
        maker.text(&["label", "replay:c001", "FAIL", "--labeller", "someone", "--note", "private-t1"]);
        team.sync(&maker);

        purger.text(&["purge", "--trace", "t1", "--yes"]);
        team.sync(&purger);
        let mut left = [on_the_remote(&team), parquet_rows(purger.files(".flipside"))].concat();
        if maker_syncs_again {
            team.sync(&maker);
            left += &parquet_rows(maker.files(".flipside"));
        }
        assert!(left.contains("private-t2") && !left.contains("private-t1"));
    }
}

#[test]
fn a_newer_run_under_a_purged_id_outlives_the_first_sync() {
    let (team, job) = (Team::new(), Project::new());
    let purger = source(&team);
    purger.text(&["purge", "r1", "--yes"]);
    team.sync(&purger);
    job.import(with(cases("FF"), json!({ "run_id": "r1", "app": "qa" })));
    team.sync(&job);
    assert_eq!(run_ids(&team.newcomer()), ["r1", "r2", "r3"]);
}

#[test]
fn a_purge_finds_a_personal_id_that_another_machine_stored_under_its_own_key() {
    let (team, here, there) = (Team::in_a_folder(), Project::new(), Project::new());
    for project in [&here, &there] {
        let trace = |id, input| json!({ "trace_id": id, "app": "qa", "input": input, "output": "No." });
        project.write_jsonl(
            "traces.jsonl",
            [trace("pat@example.org", "my quokka is ill"), trace("t2", "hello")],
        );
        project.text(&["import", "--kind", "traces", "traces.jsonl"]);
    }
    team.sync(&here);
    here.text(&["purge", "--trace", "pat@example.org", "--yes"]);
    team.sync_in_turn([&here, &there, &here]);
    for project in [&here, &there] {
        assert_eq!(column(project, "SELECT input FROM traces"), ["hello"]);
    }
    assert!(!on_the_remote(&team).contains("quokka"));
}
