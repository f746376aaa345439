//! Workspaces that earlier releases wrote.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Project, assert_has, repository};

#[test]
fn a_workspace_of_format_1_opens_whole() {
    let (fixture, project) = (repository("tests/fixtures/workspaces/1"), Project::new());
    let expected: Value = serde_json::from_slice(&fs::read(fixture.join("expected.json")).unwrap()).unwrap();
    project.copy_in(&fixture.join("workspace"), ".flipside");
    assert_eq!(project.json(&["doctor"])["findings"], json!([]));

    // A sync decodes every run and every record, which SQL alone does not.
    let copy = Project::new();
    for side in [&project, &copy] {
        side.text(&["sync", project.path("remote").to_str().unwrap()]);
    }
    for side in [&project, &copy] {
        for (view, rows) in expected["rows"].as_object().unwrap() {
            assert_eq!(
                side.json(&["sql", &format!("SELECT count(*) AS n FROM {view}")])[0]["n"],
                *rows,
                "{view}"
            );
        }
        for answer in expected["answers"].as_array().unwrap() {
            let command: Vec<_> =
                answer["command"].as_array().unwrap().iter().filter_map(Value::as_str).collect();
            assert_has(&side.json(&command), answer["has"].clone());
        }
    }
}
