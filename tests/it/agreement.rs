//! One awkward pair of runs, counted by hand, as every interface reports it.

use std::fs;

use serde_json::json;

use crate::{
    export::{column, delimited, workbook},
    support::{assert_close, assert_has, results::repeated},
    tui::{assert_shows, open, pair},
};

#[test]
fn the_screen_json_sql_and_exports_give_the_same_figures() {
    // The baseline's attempts, the candidate's, and how many cases are like that.
    let kinds = [
        ("PPP", "PPP", 20),
        ("PPP", "FFP", 8),
        ("PPP", "EEE", 2),
        ("FFF", "PPP", 1),
        ("FFF", "FFF", 4),
        ("EEE", "PPP", 2),
        ("PPF", "PPF", 3),
    ];
    let (before, after): (Vec<_>, Vec<_>) =
        kinds.into_iter().flat_map(|(before, after, count)| vec![(before, after); count]).unzip();
    let project = pair(repeated(&before.join(" ")), repeated(&after.join(" ")));

    let totals = json!({ "cases": 40, "passed": 26, "errors": 2, "flaky": 11, "pass_rate": 0.65 });
    let gate = project.json(&["gate", "new"]);
    let from_sql = project.json(&["sql", "FROM runs WHERE run_id = 'new'"]);
    for answer in [&gate, &project.json(&["report", "new"]), &project.json(&["runs"])[0], &from_sql[0]] {
        assert_has(answer, totals.clone());
    }
    assert_has(&gate["vs_baseline"], json!({ "paired": 38, "broken": 10, "fixed": 1, "unpairable": 2 }));
    assert_close(&gate["vs_baseline"]["z"], 9.0 / 11_f64.sqrt(), 1e-12);
    let by_case = "SELECT count(DISTINCT case_id) AS passed FROM results WHERE run_id = 'new' AND case_passed";
    assert_has(&project.json(&["sql", by_case]), json!([{ "passed": 26 }]));

    let words = ["10 broke and 1 was fixed among 38 paired cases", "z 2.71", "65.0%"];
    assert_shows(&open(&project, 160, 40), &words);
    for file in ["report.md", "report.html", "report.xlsx", "report.csv"] {
        project.text(&["export", "new", "--to", file]);
    }
    let read = |name| fs::read_to_string(project.path(name)).unwrap();
    let summary = format!("{:?}", workbook(&project.path("report.xlsx"))[0]);
    for text in [project.text(&["gate", "new"]), read("report.md"), read("report.html"), summary] {
        assert!(words.iter().all(|words| text.contains(words)), "{text}");
    }
    let changes = column(&delimited(&read("report.csv"), b','), "change");
    let count = |change| changes.iter().filter(|found| *found == change).count();
    assert_eq!(["broken", "fixed", "unpairable"].map(count), [10, 1, 2]);
}
