//! Snapshots as Hive-partitioned Parquet. `make spark` reads one with Spark.

use std::{collections::BTreeMap, fs::File};

use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use serde_json::json;

use crate::support::{Project, results};

fn project() -> Project {
    let project = Project::new();
    let run = |id: &str, app: &str, at: &str, letters: &str| {
        results::with(results::cases(letters), json!({ "run_id": id, "app": app, "created_at": at }))
    };
    project.import(
        [
            run("a", "qa", "2026-02-28T23:59:59Z", "PF"),
            run("b", "qa", "2026-03-01T00:00:00Z", "PPF"),
            run("c", "qa", "2026-03-20T00:00:00Z", "P"),
            run("d", "../né w=1", "2026-03-02T00:00:00Z", "F"),
        ]
        .concat(),
    );
    project
}

/// The number of rows in each partition of a table.
fn partitions(project: &Project, table: &str) -> BTreeMap<String, i64> {
    let mut rows = BTreeMap::new();
    for path in project.files(table) {
        let file = ParquetRecordBatchReaderBuilder::try_new(File::open(&path).unwrap()).unwrap();
        assert!(file.schema().index_of("app").is_err());
        let folder = path.parent().unwrap().strip_prefix(project.path(table)).unwrap();
        *rows.entry(folder.display().to_string()).or_default() += file.metadata().file_metadata().num_rows();
    }
    rows
}

#[test]
fn each_row_is_in_the_folder_of_its_app_and_month() {
    let project = project();
    project.text(&["export", "--lake", "lake/monday"]);
    assert_eq!(
        json!(partitions(&project, "lake/monday/results")),
        json!({ "app=qa/month=2026-02": 2, "app=qa/month=2026-03": 4, "app=..%2Fné%20w%3D1/month=2026-03": 1 })
    );
    project.text(&["export", "--lake", "qa", "--app", "qa"]);
    assert_eq!(json!(partitions(&project, "qa/scores")), json!({ "app=qa": 6 }));
}

#[test]
fn a_folder_that_holds_anything_is_left_alone() {
    let project = project();
    let notes = project.write("lake/notes.txt", "mine");
    assert!(project.error(&["export", "--lake", "lake"]).contains("is not empty"));
    assert_eq!(project.files("lake"), [notes]);
}

#[test]
fn tables_agree_though_runs_arrive_meanwhile() {
    let project = project();
    std::thread::scope(|threads| {
        threads.spawn(|| {
            (1..8).for_each(|day| {
                drop(project.import(results::run(&format!("r{day}"), day, results::cases("PF"))))
            })
        });
        for folder in ["one", "two"] {
            project.text(&["export", "--lake", folder]);
            let rows = |table: &str| partitions(&project, &format!("{folder}/{table}")).values().sum::<i64>();
            assert_eq!([rows("results"), rows("scores")], [7 + 2 * (rows("runs") - 4); 2]);
        }
    });
}

#[test]
fn the_docs_show_the_queries_that_are_checked_on_spark() {
    let page = include_str!("../../../docs/spark.md");
    assert!(page.contains(include_str!("../../../queries/spark/stability.sql")));
    assert!(page.contains(include_str!("../../../queries/spark/flips.sql")));
}

#[test]
fn the_judges_and_their_calibrations_are_in_it() {
    let project = project();
    project.write("verdicts.csv", "target_id,judge_id,verdict\na:c000,tone,PASS\na:c001,tone,FAIL\n");
    project.text(&["import", "verdicts.csv", "--kind", "verdicts", "--app", "qa"]);
    project.text(&["export", "--lake", "lake"]);
    for table in ["judges", "calibrations"] {
        assert_eq!(partitions(&project, &format!("lake/{table}")).into_values().collect::<Vec<_>>(), [1]);
        assert!(crate::support::parquet_rows(project.files(&format!("lake/{table}"))).contains("tone"));
    }
}

/// DuckDB runs the query that `make spark` runs on Spark.
#[test]
fn the_documented_query_finds_the_flips_though_criteria_differ() {
    let project = Project::new();
    let mut random = fastrand::Rng::with_seed(7);
    for run in ["old", "new"] {
        let mut rows = Vec::new();
        for case in 0..300 {
            for repeat in 0..random.usize(1..4) {
                let mut scores = Vec::new();
                for criterion in ["facts", "tone"] {
                    let verdict =
                        ["PASS", "PASS", "PASS", "PASS", "PASS", "FAIL", "ERROR"].get(random.usize(0..9));
                    scores
                        .extend(verdict.map(|verdict| json!({ "criterion": criterion, "verdict": verdict })));
                }
                let error = (random.usize(0..12) == 0).then_some("timed out");
                rows.push(json!({ "run_id": run, "case_id": case, "repeat": repeat, "scores": scores, "error": error }));
            }
        }
        project.import(rows);
    }
    let query = include_str!("../../../queries/spark/flips.sql")
        .replace(":baseline", "'old'")
        .replace(":run", "'new'");
    let flips = |args: &[&str]| -> BTreeMap<String, String> {
        let rows = project.json(args);
        rows.as_array()
            .unwrap()
            .iter()
            .map(|row| (row["case_id"].to_string(), row["flip"].to_string()))
            .collect()
    };
    let own = flips(&["flips", "new", "--baseline", "old"]);
    assert!(own.len() > 50);
    assert_eq!(flips(&["sql", query.split_once('\n').unwrap().1]), own);
}
