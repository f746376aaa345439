//! A folder stands for the result files in it.

use serde_json::json;

use super::forms::gzip;
use crate::support::{Project, assert_has};

fn logs() -> Project {
    let project = Project::new();
    project.write("logs/monday/results.csv", "id,verdict,timestamp\na,PASS,2026-03-02\nb,PASS,2026-03-02\n");
    project.write(
        "logs/tuesday/results.csv.gz",
        gzip(b"id,verdict,timestamp\na,PASS,2026-03-03\nb,FAIL,2026-03-03\n"),
    );
    project.write("logs/tuesday/settings.json", r#"{"temperature": 0.2}"#);
    project.write("logs/node_modules/other.csv", "id,verdict\nz,FAIL\n");
    project.write("logs/README.md", "Nightly runs.");
    project
}

#[test]
fn opening_a_folder_lists_its_runs_and_stores_nothing() {
    let project = logs();
    let output = project.run(&["open", "logs", "--json"]);
    assert_has(
        &output.json(),
        json!([{ "run_id": "tuesday", "pass_rate": 0.5 }, { "run_id": "monday", "pass_rate": 1 }]),
    );
    assert!(output.stderr.contains("hold no results: tuesday/settings.json"), "{}", output.stderr);
    assert!(!project.path(".flipside").exists());
}

#[test]
fn a_damaged_file_is_left_out_of_a_look_and_stops_an_import() {
    let project = logs();
    project.write("logs/cut.jsonl", "{\"id\": \"a\", \"verdict\": \"PASS\"}\n{\"id\": ");
    let output = project.run(&["open", "logs", "--json"]);
    assert_has(&output.json(), json!([{}, {}]));
    assert!(output.stderr.contains("Left out logs/cut.jsonl: line 2"), "{}", output.stderr);
    assert!(project.error(&["import", "logs"]).contains("cut.jsonl"));
    std::fs::remove_file(project.path("logs/cut.jsonl")).unwrap();
    assert_has(&project.json(&["import", "logs"]), json!({ "rows": 4, "runs": [{}, {}] }));
}

#[test]
fn a_folder_with_no_results_says_so() {
    let project = Project::new();
    project.write("empty/notes.txt", "Nothing yet.");
    assert!(project.error(&["open", "empty"]).contains("empty holds no result files"));
}
