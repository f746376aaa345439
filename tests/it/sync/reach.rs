//! A purge's reach on the remote is shown first, and until it spreads it can be withdrawn.

use serde_json::json;

use super::{Team, everything, purging::source, run_ids};
use crate::support::{
    Project, assert_has,
    results::{cases, run, with},
};

#[test]
fn a_purge_by_date_in_a_fresh_clone_shows_the_teams_runs_and_waits_for_a_yes() {
    let (team, job) = (Team::new(), Project::new());
    source(&team);
    let said = job.run(&["purge", "--before", "2026-03-03", "--yes"]).stderr;
    assert!(said.contains("Nothing in this workspace matches") && said.contains("on the remote"), "{said}");
    let asked = job.error(&["sync", &team.address]);
    assert!(asked.contains("2 runs (r1, r2)") && asked.contains("2026-03-03 00:00"), "{asked}");
    team.sync_with(&job, &["--pull-only"]);
    assert!(job.error(&["sync", &team.address]).contains("2 runs (r1, r2)"));
    assert_eq!(run_ids(&team.newcomer()), ["r1", "r2", "r3"]);

    assert_has(&team.sync_with(&job, &["--yes"]), json!({ "purged_on_remote": { "runs": ["r1", "r2"] } }));
    assert_eq!(run_ids(&team.newcomer()), ["r3"]);
}

#[test]
fn a_dry_run_of_a_sync_counts_what_others_made_of_a_trace() {
    let team = Team::new();
    let (purger, maker) = (source(&team), team.newcomer());
    maker.write_jsonl("cases.jsonl", [json!({ "case_id": "c001", "input": "hi", "target_id": "t1" })]);
    maker.text(&["import", "cases.jsonl", "--kind", "cases", "--app", "qa"]);
    team.sync(&maker);
    purger.text(&["purge", "--trace", "t1", "--yes"]);
    // Each of the three runs has the case, and one of those results has a label.
    let reach = json!({ "cases": [["qa", "c001"]], "texts": 3, "rows": { "traces": 1, "labels": 1 } });
    assert_has(&team.sync_with(&purger, &["--dry-run"]), reach.clone());
    assert_eq!(everything(&team.newcomer()), everything(&maker));
    assert_has(&team.sync(&purger)["purged_on_remote"], reach);
}

#[test]
fn a_purge_that_is_withdrawn_spreads_nowhere_and_the_next_sync_brings_its_data_back() {
    let team = Team::new();
    let project = source(&team);
    project.import(with(run("r4", 4, cases("P")), json!({ "trace_id": "t1" })));
    team.sync(&project);
    let whole = everything(&project);
    assert_has(
        &project.json(&["purge", "r2", "--trace", "t1", "--yes"]),
        json!({ "runs": ["r2"], "texts": 1 }),
    );
    project.text(&["purge", "--withdraw"]);
    assert_has(&team.sync(&project), json!({ "sent": { "bytes": 0 } }));
    assert_eq!([everything(&project), everything(&team.newcomer())], [whole.clone(), whole]);

    project.text(&["purge", "r1", "--yes"]);
    team.sync(&project);
    for machine in [&project, &team.newcomer()] {
        assert!(machine.error(&["purge", "--withdraw"]).contains("cannot be withdrawn"));
    }
}
