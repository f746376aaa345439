use flipside::{Progress, error::ErrorKind};
use serde_json::json;

use crate::support::{
    Project, assert_has,
    results::{cases, run},
    wait_until,
};

fn project() -> Project {
    let project = Project::new();
    project.import(run("a", 1, cases("PFE")));
    project
}

#[test]
fn every_view_and_saved_query_runs_on_an_empty_and_a_filled_workspace() {
    for project in [Project::new(), project()] {
        let (workbench, progress) = (project.workbench(), Progress::default());
        let views = workbench.views().into_iter().map(|view| format!("FROM {}", view.name));
        for sql in views.chain(workbench.saved_queries().into_iter().map(|query| query.sql)) {
            let result = workbench.sql(&sql, 10, &progress).unwrap_or_else(|error| panic!("{sql}: {error}"));
            assert!(!result.table.columns.is_empty());
        }
    }
}

#[test]
fn only_one_statement_that_reads_the_workspace_runs() {
    let project = project();
    project.write("outside.csv", "secret\nvalue\n");
    let (before, data) = (project.files(""), project.path(".flipside/data"));
    for sql in [
        "SELECT 1; SELECT 2",
        "COPY runs TO 'out.csv'",
        &format!("COPY runs TO '{}/out.csv'", data.display()),
        &format!("FROM enable_logging(storage = 'file', storage_path = '{}')", data.display()),
        "CREATE TABLE t AS SELECT 1",
        "ATTACH 'other.db'",
        "SET enable_external_access = true",
        "FROM 'outside.csv'",
        "FROM read_text('outside.csv')",
        "SELECT (SELECT count(*) FROM glob('*'))",
        "FROM query('FROM read_text(''outside.csv'')')",
        "",
    ] {
        assert!(!project.error(&["sql", sql]).contains("value\n"), "{sql}");
    }
    assert_eq!(project.files(""), before);
}

#[test]
fn every_type_of_column_comes_out_as_json() {
    let sql = "SELECT 1 AS a, 2.5 AS a, sum(2) AS total, [1, NULL] AS list, {'k': 'v'} AS record, MAP {'x': 1} AS map, NULL AS nothing,
               DATE '2026-03-04' AS day, TIMESTAMP '2026-03-04 05:06:07' AS moment, 'nan'::DOUBLE AS nan, 18446744073709551615::UBIGINT AS big";
    let row = json!({
        "a": 1, "a_2": 2.5, "total": 2, "list": [1, null], "record": { "k": "v" }, "map": { "x": 1 }, "nothing": null,
        "day": "2026-03-04", "moment": "2026-03-04T05:06:07Z", "nan": null, "big": u64::MAX,
    });
    assert_eq!(Project::new().json(&["sql", sql]), json!([row]));
}

#[test]
fn a_failure_in_mid_stream_is_an_error() {
    let sql = "SELECT CASE WHEN range < 400000 THEN 1 ELSE error('late') END FROM range(500000)";
    assert!(Project::new().error(&["sql", sql, "--json"]).contains("late"));
}

#[test]
fn cancelling_interrupts_a_query_that_would_take_hours() {
    let (project, progress) = (project(), Progress::default());
    std::thread::scope(|threads| {
        let query = threads.spawn(|| {
            project.workbench().sql("SELECT sum(hash(range)) FROM range(10000000000000)", 1, &progress)
        });
        wait_until("the query begins", || progress.stage() == "Querying");
        progress.cancel();
        assert_eq!(query.join().unwrap().unwrap_err().kind, ErrorKind::Cancelled);
    });
}

#[test]
fn a_cut_result_says_so() {
    let workbench = Project::new().workbench();
    let cut = |rows| workbench.sql(&format!("FROM range({rows})"), 5, &Progress::default()).unwrap().is_cut;
    assert_eq!((cut(5), cut(6)), (false, true));
}

#[test]
fn a_workspace_may_have_any_path() {
    let project = Project::new();
    project.write_jsonl("a.jsonl", cases("PF"));
    let odd = "it's [a] *odd* run_id=1/日本";
    project.text(&["import", "a.jsonl", "--workspace", odd]);
    assert_has(
        &project.json(&["sql", "SELECT count(*) AS n FROM results", "--workspace", odd]),
        json!([{ "n": 2 }]),
    );
}

#[test]
fn a_saved_query_runs_by_name() {
    let project = project();
    project
        .workbench()
        .save_query("mine", "-- Failures.\nSELECT case_id FROM results WHERE outcome = 'fail'")
        .unwrap();
    assert_eq!(project.json(&["sql", "mine"]), json!([{ "case_id": "c001" }]));
    assert!(project.workbench().save_query("../out", "SELECT 1").is_err());
}

#[test]
fn the_largest_integers_keep_every_digit() {
    let printed = project().text(&["sql", &format!("SELECT {}::HUGEINT AS n", i128::MAX), "--json"]);
    assert!(printed.contains(&i128::MAX.to_string()), "{printed}");
}
