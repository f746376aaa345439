//! The four shapes of verdicts, and what decides when a file does not spell them out.

use serde_json::{Value, json};

use super::{
    assert_refused, attempts,
    forms::{FORMATS, csv, grid},
    lines, named, read, report,
};
use crate::support::{Project, assert_has};

/// Case `a` passes both criteria, `b` fails `tone`, and `c` fails both.
const SHAPES: [&str; 4] = [
    r#"case_id | scores
       a | [{"criterion": "facts", "verdict": "PASS"}, {"criterion": "tone", "verdict": "PASS"}]
       b | [{"name": "facts", "passed": true}, {"name": "tone", "passed": false}]
       c | {"facts": "fail", "tone": {"verdict": "FAIL", "reason": "Rude."}}"#,
    "case_id | criterion | verdict
     a | facts | PASS
     b | facts | PASS
     c | facts | FAIL
     a | tone | PASS
     b | tone | FAIL
     c | tone | FAIL",
    "case_id | facts | tone
     a | pass | ✓
     b | Passed | ✗
     c | FAIL | fail",
    r#"case_id | criterion_names | verdicts
       a | ["facts", "tone"] | [true, true]
       b | ['tone', 'facts'] | [False, True]
       c | ["facts", "tone"] | [0, 0]"#,
];

#[test]
fn each_shape_gives_the_same_report_in_each_format() {
    let criteria = json!([
        { "criterion": "tone", "passed": 1, "total": 3, "failed_case_ids": ["b", "c"] },
        { "criterion": "facts", "passed": 2, "total": 3, "failed_case_ids": ["c"] },
    ]);
    for (shape, (format, write)) in itertools::iproduct!(SHAPES, FORMATS) {
        eprintln!("{format}: {shape}");
        let expected = json!({ "cases": 3, "attempts": 3, "passed": 1, "criteria": criteria });
        assert_has(&report(write(&grid(shape)), &[]), expected);
    }
}

#[test]
fn parquet_keeps_its_lists_structs_and_times() {
    let project = Project::new();
    let query = format!(
        "COPY (SELECT 7 AS id, [{{criterion: 'tone', verdict: false, hard: true}}] AS scores, ['en', 'vip'] AS tags,
         TIMESTAMP '2026-03-04 09:30:00' AS created_at, 0.25::DECIMAL(6, 2) AS cost_usd) TO '{}' (FORMAT parquet)",
        project.path("typed").display()
    );
    duckdb::Connection::open_in_memory().unwrap().execute_batch(&query).unwrap();
    let reading = read(std::fs::read(project.path("typed")).unwrap());
    let [(attempt, _)] = &attempts(&reading)[..] else { panic!("one row") };
    assert_has(
        &json!(attempt),
        json!({
            "case_id": "7", "tags": ["en", "vip"], "usage": { "cost_usd": 0.25 },
            "scores": [{ "criterion": "tone", "verdict": "FAIL", "hard": true }],
        }),
    );
    assert_eq!(reading.runs[0].fields.created_at, "2026-03-04T09:30:00Z".parse().ok());
}

#[test]
fn standard_input_is_a_file_like_any_other() {
    let project = Project::new();
    for (_, write) in FORMATS {
        let file = std::fs::File::open(project.write("piped", write(&grid(SHAPES[2])))).unwrap();
        let output = project.command(&["report", "-", "--json"]).stdin(file).output().unwrap();
        let report = crate::support::Output::from(output).json();
        assert_has(&report, json!({ "run_id": "stdin", "cases": 3, "passed": 1 }));
    }
}

#[test]
fn errors_and_unscored_cases_stay_in_the_denominator() {
    let passes = (0..2).map(|id| json!({ "id": id, "verdict": "PASS" }));
    let timeouts = (2..10).map(|id| json!({ "id": id, "error": "timed out" }));
    let expected = json!({ "cases": 10, "passed": 2, "errors": 8, "pass_rate": 0.2 });
    assert_has(&report(lines(passes.chain(timeouts)), &[]), expected);

    let scored = "{\"id\": 1, \"passed\": 1}\n{\"id\": 2, \"passed\": NaN}\n{\"id\": 3, \"passed\": null}\n";
    assert_has(&report(scored, &[]), json!({ "cases": 3, "passed": 1, "errors": 1, "unscored": 1 }));
}

#[test]
fn a_number_needs_a_pass_mark_and_partial_credit_is_no_pass() {
    let file = csv(&grid(
        "id | score | has_citation \n a | 1 | true \n b | 0.7 | false \n c | 1.7 | false \n d | 0.69 | true",
    ));
    assert_refused(&file, &[], &["--pass-at score=NUMBER", "0.69 to 1.70"]);
    let report = report(&file, &["--pass-at", "score=0.7"]);
    assert_has(
        &report,
        json!({ "passed": 3, "criteria": [{ "criterion": "score", "failed_case_ids": ["d"] }] }),
    );
    assert_refused(&file, &["--pass-at", "scroe=0.7"], &["\"scroe\""]);
}

#[test]
fn a_true_false_column_decides_only_when_something_says_so() {
    let passed = |table: &str, flags: &[&str]| report(csv(&grid(table)), flags)["passed"].clone();
    assert_eq!(
        passed("id | answer_correct | is_long | note \n a | yes | no | fine \n b | no | yes | wordy", &[]),
        1
    );
    assert_eq!(passed("id | polite | brief \n a | 1 | 1 \n b | 1 | 0", &[]), 1);
    let unexplained = "id | polite | brief | note \n a | 1 | 1 | fine \n b | 1 | 0 | wordy";
    assert_refused(csv(&grid(unexplained)), &[], &["--criteria polite", "brief"]);
    assert_eq!(passed(unexplained, &["--criteria", "polite"]), 2);
}

#[test]
fn two_columns_that_could_be_the_verdict_need_a_map() {
    let file = csv(&grid("id | passed | success \n a | true | false"));
    assert_refused(&file, &[], &["--map verdict=passed", "--map verdict=success"]);
    assert_eq!(report(&file, &["--map", "verdict=passed"])["passed"], 1);
    assert_eq!(report(&file, &["--map", "verdict=success"])["passed"], 0);
}

#[test]
fn a_dotted_path_reaches_into_json() {
    let row = |id, ok| json!({ "meta": { "key": id }, "grades": [{ "ok": ok }] });
    let flags = ["--map", "case_id=meta.key", "--map", "verdict=grades.0.ok"];
    let criteria = json!([{ "failed_case_ids": ["b"] }]);
    assert_has(
        &report(lines([row("a", true), row("b", false)]), &flags),
        json!({ "passed": 1, "criteria": criteria }),
    );
}

#[test]
fn verdicts_with_their_own_outputs_are_runs() {
    let project = Project::new();
    let table = "question | answer_old | judge_old | answer_new | judge_new \n 2+2 | 4 | yes | 5 | no";
    project.write("models.csv", csv(&grid(table)));
    assert!(project.error(&["report", "models.csv"]).contains("'models.csv#new'"));
    let flips = project.json(&["flips", "models.csv#new", "--baseline", "models.csv#old"]);
    assert_has(&flips, json!([{ "flip": "broken", "baseline_output": "4", "candidate_output": "5" }]));
}

#[test]
fn a_column_that_first_appears_late_in_a_file_still_counts() {
    let row = |id: usize| -> Value {
        let late = if id == 2999 { json!({ "tone": "FAIL" }) } else { json!({}) };
        crate::support::results::merged(
            json!({ "id": id, "output": "word ".repeat(40), "facts": "PASS" }),
            &late,
        )
    };
    let report = report(lines((0..3000).map(row)), &[]);
    assert_eq!(report["passed"], 2999);
    assert_eq!(named(&report["criteria"], "tone")["failed_case_ids"], json!(["2999"]));
}

#[test]
fn an_import_says_how_it_read_the_columns_and_keeps_the_others() {
    let project = Project::new();
    project.write("run.csv", "Question,Answer,Passed,Reviewer note\nHi,Hello,yes,curt\n");
    let said = project.run(&["import", "run.csv"]).stderr;
    assert!(
        said.contains("input: from Question") && said.contains("kept as metadata: Reviewer note"),
        "{said}"
    );
    let stored = project.json(&["sql", "SELECT output, metadata ->> 'Reviewer note' AS note FROM results"]);
    assert_eq!(stored, json!([{ "output": "Hello", "note": "curt" }]));
}

#[test]
fn a_nan_is_no_pass_whatever_the_verdict_beside_it() {
    let found = report("case_id,criterion,verdict,value\na,x,PASS,NaN\nb,x,PASS,1\nc,x,PASS,\n", &[]);
    assert_has(&found, json!({ "passed": 2, "scorer_errors": 1 }));
}

#[test]
fn a_column_of_letters_is_no_verdict_because_one_is_y() {
    assert_has(&report("case_id,note,verdict\na,x,pass\nb,y,pass\n", &[]), json!({ "passed": 2 }));
}
