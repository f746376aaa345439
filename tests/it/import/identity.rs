//! Which rows are the same case, the same attempt and the same run.

use serde_json::{Value, json};

use super::{
    assert_refused, attempts,
    forms::{FORMATS, csv, grid},
    lines, read, report,
};
use crate::support::{Project, assert_has};

fn changes(baseline: impl AsRef<[u8]>, candidate: impl AsRef<[u8]>) -> Value {
    let project = Project::new();
    project.write("old", baseline);
    project.write("new", candidate);
    project.json(&["gate", "new", "--baseline", "old"])["vs_baseline"].take()
}

#[test]
fn cases_with_no_ids_pair_by_content_in_any_order_and_format() {
    let baseline = csv(&grid("input | verdict \n one | PASS \n two | FAIL \n three | FAIL"));
    for (_, write) in FORMATS {
        let candidate = write(&grid("verdict | input \n FAIL | three \n FAIL | two \n PASS | one"));
        assert_has(&changes(&baseline, candidate), json!({ "paired": 3, "broken": 0, "fixed": 0 }));
    }
}

#[test]
fn a_structured_input_is_the_same_whatever_its_key_order() {
    let baseline = r#"{"input": {"a": 1.0, "b": [true]}, "verdict": "PASS"}"#;
    let candidate = "input,verdict\n\"{'b': [True], 'a': 1}\",FAIL\n";
    assert_has(&changes(baseline, candidate), json!({ "paired": 1, "broken": 1 }));
}

#[test]
fn supplied_context_makes_a_case_and_retrieved_context_does_not() {
    let row = |key: &str, text| lines([json!({ "input": "Pay?", key: text, "verdict": "PASS" })]);
    assert_has(&changes(row("context", "21"), row("context", "19")), json!({ "missing": 1, "added": 1 }));
    assert_has(&changes(row("retrieved", "21"), row("retrieved", "19")), json!({ "paired": 1 }));
}

#[test]
fn ids_stay_text() {
    for (format, write) in FORMATS {
        let reading =
            read(write(&grid("id | verdict \n 007 | PASS \n 7 | FAIL \n 1e3 | PASS \n 7.10 | PASS")));
        let ids: Vec<_> = attempts(&reading).iter().map(|(attempt, _)| attempt.case_id.as_str()).collect();
        assert_eq!(ids, ["007", "1e3", "7", "7.10"], "{format}");
    }
}

#[test]
fn rows_that_share_an_input_are_apart_when_their_expected_values_differ() {
    let file = csv(&grid(
        "input | expected | verdict \n Hi | Hello | PASS \n Hi | Hola | FAIL \n Hi | Hello | PASS",
    ));
    assert_has(&report(file, &[]), json!({ "cases": 2, "attempts": 3, "passed": 1, "flaky": 0 }));
}

#[test]
fn repeats_keep_each_output_and_importing_twice_adds_nothing() {
    let project = Project::new();
    project.write("run.csv", "id,output,verdict,reason\na,x,PASS,one\na,y,FAIL,two\na,z,PASS,three\n");
    let said = project.run(&["import", "run.csv"]).stderr;
    assert!(said.contains("2 rows repeat the id of an earlier case"), "{said}");
    project.json(&["import", "run.csv"]);
    assert_has(&project.json(&["report", "latest"]), json!({ "cases": 1, "passed": 1, "flaky": 1 }));
    let query =
        "SELECT output, reason FROM results JOIN scores USING (run_id, case_id, repeat) ORDER BY repeat";
    let expected = [("x", "one"), ("y", "two"), ("z", "three")];
    let expected = expected.map(|(output, reason)| json!({ "output": output, "reason": reason }));
    assert_eq!(project.json(&["sql", query]), json!(expected));
}

#[test]
fn scores_on_both_sides_of_a_mark_go_by_majority_and_a_tie_fails() {
    let table =
        "id | trial | score \n a | 1 | 0.62 \n a | 2 | 0.58 \n a | 3 | 0.61 \n b | 1 | 0.6 \n b | 2 | 0.5";
    let report = report(csv(&grid(table)), &["--pass-at", "score=0.6"]);
    assert_has(&report, json!({ "passed": 1, "flaky": 2, "criteria": [{ "failed_case_ids": ["b"] }] }));
}

#[test]
fn a_numbered_repeat_may_appear_once() {
    let file = "id,repeat,verdict\na,0,PASS\nb,0,PASS\na,0,FAIL\n";
    assert_refused(file, &[], &["line 4", "already at line 2", "--map run_id=COLUMN"]);
}

#[test]
fn the_same_cases_under_two_models_are_two_runs() {
    let runs = |table: &str| read(csv(&grid(table))).runs.into_iter().map(|run| run.name).collect::<Vec<_>>();
    let compared = "id | model | verdict \n a | small | PASS \n a | large | FAIL";
    assert_eq!(runs(compared), [Some("small".into()), Some("large".into())]);
    assert_eq!(runs("id | model | verdict \n a | small | PASS \n b | large | FAIL"), [None]);
}

#[test]
fn the_texts_3_1_and_3_10_are_not_one_value() {
    let file = "input,verdict\n3.1,PASS\n3.10,FAIL\n3.10,FAIL\n";
    assert_has(&report(file, &[]), json!({ "cases": 2, "passed": 1, "flaky": 0 }));
    let row = |expected: serde_json::Value| {
        lines([json!({ "id": "a", "input": "Which Python?", "expected": expected, "verdict": "PASS" })])
    };
    assert_has(&changes(row(json!("3.1")), row(json!("3.10"))), json!({ "changed": 1 }));
    assert_has(&changes(row(json!("3.10")), row(json!("3.10"))), json!({ "paired": 1 }));
    // A number has no spelling, as when a sheet is compared with JSON.
    assert_has(&changes(row(json!(3.1)), row(json!("3.10"))), json!({ "paired": 1 }));
}

#[test]
fn a_stored_run_remembers_how_its_numbers_were_spelled() {
    let project = Project::new();
    for (run, version) in [("old", "3.1"), ("new", "3.10")] {
        let case =
            |id, expected| json!({ "run_id": run, "case_id": id, "expected": expected, "verdict": "PASS" });
        project.import([case("a", version), case("b", "19.90")]);
    }
    let gate = project.json(&["gate", "new", "--baseline", "old"]);
    assert_has(&gate["vs_baseline"], json!({ "paired": 1, "changed": 1 }));
}
