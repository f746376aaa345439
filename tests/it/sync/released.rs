//! Remotes and bundles that earlier releases wrote.

use serde_json::json;

use super::{Team, column};
use crate::support::{Project, repository};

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
