//! A bad file gets an error that names the file, the place and the next step, and stores nothing.

use serde_json::json;

use super::{
    assert_refused,
    forms::{grid, gzip, parquet, xlsx},
    lines, report,
};
use crate::support::Project;

#[test]
fn each_fault_is_named_with_its_place() {
    let good = r#"{"id": "a", "verdict": "PASS"}"#;
    let after_good = |line: &str| format!("{good}\n{line}\n");
    let faults: [(String, &[&str]); 15] = [
        (String::new(), &["is empty"]),
        (format!("```json\n{good}\n```"), &["line 1", "code fence"]),
        ("id,verdict\n".into(), &["no rows"]),
        (after_good(r#"{"id": "b", "verd"#), &["line 2", "cut short"]),
        (after_good(r#"{"id": "b", "verdict": PASS}"#), &["line 2", "not valid JSON at \"PASS}\""]),
        (after_good("[1, 2]"), &["line 2", "not a JSON object"]),
        (after_good(r#"{"verdict": "PASS"}"#), &["line 2", "neither a case_id nor an input"]),
        (format!("[{good},\n{good}"), &["item 3", "cut short"]),
        ("id,verdict\na,PASS\nb,maybe\n".into(), &["line 3", "column verdict", "\"maybe\" is not a verdict"]),
        ("id,output,verdict\na,x,PASS\nb,FAIL\n".into(), &["line 3", "2 fields and the header has 3"]),
        ("id,output,verdict\na,x,PASS\nb,x,y,FAIL\n".into(), &["line 3", "Put quotes around"]),
        ("id,output,verdict\na,\"x\ny\",PASS\nb,\"x,FAIL\nc,x,PASS\n".into(), &["line 4", "never closed"]),
        ("id,verdict,latency_ms\na,PASS,slow\n".into(), &["line 2", "column latency_ms", "not a number"]),
        ("when,verdict\ntoday,PASS\n".into(), &["--map case_id=COLUMN", "\"when\""]),
        ("<?xml version=\"1.0\"?><testsuite><testcase name=\"a\">".into(), &["not valid XML"]),
    ];
    for (content, words) in faults {
        assert_refused(content, &[], words);
    }
}

#[test]
fn a_fault_far_into_a_file_has_its_own_line_number() {
    let row = |id| json!({ "id": id, "output": "word ".repeat(50), "verdict": if id == 4321 { "?" } else { "PASS" } });
    assert_refused(lines((1..=5000).map(row)), &[], &["line 4321:"]);
}

#[test]
fn a_packed_or_binary_file_that_is_cut_short_is_refused() {
    let table = grid("id | verdict \n a | PASS \n b | FAIL");
    for whole in [gzip(&super::forms::csv(&table)), parquet(&table), xlsx(&table)] {
        assert_refused(&whole[..whole.len() - 6], &[], &["damaged or cut short"]);
    }
}

#[test]
fn text_in_another_encoding_is_never_guessed_at() {
    let file = b"id,verdict\ncaf\xe9,FAIL\n";
    assert_refused(file, &[], &["line 2", "--encoding"]);
    let report = report(file, &["--encoding", "windows-1252"]);
    assert_eq!(report["criteria"][0]["failed_case_ids"], json!(["café"]));
}

#[test]
fn one_bad_file_stops_the_whole_import() {
    let project = Project::new();
    project.write("good.csv", "id,verdict\na,PASS\n");
    project.write("bad.csv", "id,verdict\na,maybe\n");
    assert!(project.error(&["import", "good.csv", "bad.csv"]).contains("bad.csv"));
    assert_eq!(project.json(&["runs"]), json!([]));
}

#[test]
fn a_stray_quote_in_a_tsv_swallows_no_rows() {
    let project = Project::new();
    project.write("r.tsv", "case_id\tinput\tverdict\na\t\"open\tpass\nb\tx\tfail\nc\tclose\"\tpass\n");
    let error = project.error(&["report", "r.tsv"]);
    assert!(error.contains("line 2") && error.contains("a quote opens here"), "{error}");
    project.write("r.tsv", "case_id\tinput\tverdict\na\t\"two\n\tlines\"\tpass\n");
    assert_eq!(project.json(&["report", "r.tsv"])["cases"], 1);
}

#[test]
fn no_run_takes_the_name_of_the_newest() {
    let project = Project::new();
    project.write("latest.csv", "case_id,verdict\na,pass\n");
    project.write("newer.csv", "case_id,verdict\na,fail\n");
    assert!(project.error(&["import", "newer.csv", "--run-id", "latest"]).contains("cannot be an id"));
    project.json(&["import", "latest.csv"]);
    project.json(&["import", "newer.csv"]);
    assert_eq!(project.json(&["report", "latest"])["passed"], 0);
}
