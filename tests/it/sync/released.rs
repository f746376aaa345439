//! Remotes and bundles that earlier releases wrote.

use serde_json::json;

use super::{Team, column, decoded, everything, on_the_remote, run_ids};
use crate::support::{
    Project, assert_has, repository,
    results::{cases, run, with},
};

fn add_to_remote(team: &Team, fixture: &str) {
    team.folder.copy_in(&repository("tests/fixtures/shared/1").join(fixture), "shared");
}

#[test]
fn a_purge_of_an_empty_trace_id_is_refused_and_its_record_does_no_harm() {
    let (team, project) = (Team::in_a_folder(), Project::new());
    project.write_jsonl("cases.jsonl", [json!({ "case_id": "c000", "input": "hello" })]);
    project.text(&["import", "cases.jsonl", "--kind", "cases", "--app", "qa"]);
    for id in ["", " "] {
        assert!(project.error(&["purge", "--trace", id, "--yes"]).contains("empty"));
    }
    team.sync(&project);
    add_to_remote(&team, "empty-trace");
    team.sync(&project);
    for machine in [&project, &team.newcomer()] {
        assert_eq!(column(machine, "SELECT input FROM golden_cases"), ["hello"]);
    }
}

#[test]
fn a_cutoff_in_the_future_does_not_reach_what_was_made_after_the_purge() {
    let (team, project) = (Team::in_a_folder(), Project::new());
    add_to_remote(&team, "future-cutoff");
    project.import(run("earlier", 1, cases("P")));
    project.import(with(run("later", 1, cases("P")), json!({ "created_at": "2027-01-05" })));
    team.sync(&project);
    assert_eq!([run_ids(&project), run_ids(&team.newcomer())], [["later"], ["later"]]);
}

#[test]
fn a_remote_of_format_1_opens_whole_and_takes_new_parcels() {
    let team = Team::in_a_folder();
    add_to_remote(&team, "remote");
    let first = team.newcomer();
    let broke_one = json!({ "vs_baseline": { "run_id": "main-1", "paired": 2, "broken": 1 } });
    assert_has(&first.json(&["gate", "pr-2"]), broke_one);
    assert_eq!(column(&first, "SELECT input FROM golden_cases"), ["private-question", "question c000"]);
    assert_eq!(column(&first, "SELECT trace_id FROM traces"), ["t1", "t2"]);
    assert_has(&team.sync(&first), json!({ "sent": { "bytes": 0 }, "received": { "bytes": 0 } }));

    first.import(run("r3", 4, cases("PP")));
    first.text(&["label", "r3:c000", "PASS", "--labeller", "another"]);
    first.text(&["purge", "--trace", "t1", "--yes"]);
    team.sync(&first);
    assert_eq!(run_ids(&first), ["main-1", "pr-2", "r3"]);
    assert_eq!(column(&first, "SELECT labeller FROM labels"), ["another", "someone"]);
    assert_eq!(everything(&team.newcomer()), everything(&first));
    assert!(!on_the_remote(&team).contains("private"));
}

#[test]
fn a_purge_of_format_1_arrives_without_a_clash_and_repeating_it_takes_the_short_values() {
    let team = Team::in_a_folder();
    add_to_remote(&team, "remote");
    let stale = team.newcomer();
    std::fs::remove_dir_all(team.folder.path("shared/parcels")).unwrap();
    add_to_remote(&team, "remote-after-purge");
    assert_has(&team.sync(&stale), json!({ "purged": { "texts": 2 }, "conflicts": [] }));
    assert_eq!(everything(&stale), everything(&team.newcomer()));

    assert!(on_the_remote(&team).contains("private-yes"));
    stale.text(&["purge", "--trace", "t1", "--yes"]);
    team.sync(&stale);
    assert!(!on_the_remote(&team).contains("private") && !decoded(stale.files("")).contains("private"));
}

#[test]
fn a_bundle_of_format_1_opens_and_is_the_same_runs_as_its_remote_has() {
    let (team, project) = (Team::in_a_folder(), Project::new());
    let bundle = repository("tests/fixtures/shared/1/bundle.flipside").display().to_string();
    assert_has(&project.json(&["gate", &bundle]), json!({ "vs_baseline": { "paired": 2, "broken": 1 } }));
    project.text(&["import", &bundle]);
    add_to_remote(&team, "remote");
    assert_has(
        &team.sync(&project),
        json!({ "sent": { "runs": 0 }, "received": { "runs": 0 }, "conflicts": [] }),
    );
}
