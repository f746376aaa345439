//! CSV, TSV, JSON and Parquet, and what holds for every file.

use std::fs::{self, File};

use arrow::datatypes::{DataType, TimeUnit};
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use serde_json::{Value, json};

use super::{AWKWARD, FORMULAS, broken_by, column, delimited, exported, regression};
use crate::support::Project;

#[test]
fn text_that_a_spreadsheet_would_run_gets_an_apostrophe() {
    let project = broken_by(&FORMULAS);
    for (name, separator) in [("cases.csv", b','), ("cases.tsv", b'\t')] {
        let rows = delimited(&exported(&project, &["export", "new"], name), separator);
        assert_eq!(column(&rows, "output"), FORMULAS.map(|text| format!("'{text}")));
    }
}

#[test]
fn headers_are_made_inert_and_unique_and_numbers_are_left_alone() {
    let query = r#"SELECT -3.5 AS "=delta", '-3.5' AS run, chr(27) || '[2J' AS run"#;
    assert_eq!(exported(&Project::new(), &["sql", query], "a.csv"), "'=delta,run,run_2\n-3.5,-3.5,␛[2J\n");
}

#[test]
fn text_in_any_script_comes_back_as_it_went_in() {
    let project = broken_by(&[AWKWARD]);
    let plain = exported(&project, &["export", "new"], "cases.csv");
    assert_eq!(column(&delimited(&plain, b','), "output"), [AWKWARD]);
    assert_eq!(exported(&project, &["export", "new", "--bom"], "cases.csv"), format!("\u{feff}{plain}"));
    let json = exported(&project, &["export", "new"], "report.json");
    assert!(json.contains("日本語 🙂"));
    assert_eq!(serde_json::from_str::<Value>(&json).unwrap()["all_cases"][0]["output"], AWKWARD);
}

#[test]
fn a_json_file_holds_what_the_flag_prints() {
    let project = regression();
    for args in
        [&["gate", "new"][..], &["report", "new"], &["flips", "new"], &["runs"], &["sql", "FROM criteria"]]
    {
        let written: Value = serde_json::from_str(&exported(&project, args, "answer.json")).unwrap();
        assert_eq!(written, project.json(args), "{args:?}");
    }
}

#[test]
fn a_parquet_column_keeps_its_type_though_its_first_rows_are_null() {
    let project = Project::new();
    let query = "SELECT if(range > 4000, range, NULL) AS late, range / 2 AS half, range = 0 AS first, \
                 TIMESTAMP '2026-03-01 09:00:00' AS moment, '007' AS id FROM range(5000)";
    project.text(&["sql", query, "--to", "a.parquet"]);
    let file =
        ParquetRecordBatchReaderBuilder::try_new(File::open(project.path("a.parquet")).unwrap()).unwrap();
    let types: Vec<_> = file.schema().fields().iter().map(|field| field.data_type().clone()).collect();
    let time = DataType::Timestamp(TimeUnit::Microsecond, None);
    assert_eq!(types, [DataType::Int64, DataType::Float64, DataType::Boolean, time, DataType::Utf8]);
    let last = file.with_offset(4999).build().unwrap().next().unwrap().unwrap();
    let cells =
        last.columns().iter().map(|cells| arrow::util::display::array_value_to_string(cells, 0).unwrap());
    assert_eq!(
        json!(cells.collect::<Vec<_>>()),
        json!(["4999", "2499.5", "false", "2026-03-01T09:00:00", "007"])
    );
}

#[test]
fn a_query_that_fails_halfway_leaves_the_old_file() {
    let project = Project::new();
    let query = "SELECT if(range < 5000, range, error('it broke')) FROM range(6000)";
    for name in ["a.csv", "a.xlsx", "a.json", "a.parquet", "a.html"] {
        let path = project.write(&format!("out/{name}"), "as it was");
        assert!(project.error(&["sql", query, "--to", path.to_str().unwrap()]).contains("it broke"));
        assert_eq!(fs::read_to_string(path).unwrap(), "as it was");
    }
    assert_eq!(project.files("out").len(), 5);
}

#[test]
fn a_bad_destination_is_refused_before_the_work() {
    let project = Project::new();
    project.write("results.csv", "case_id,verdict\na,pass\n");
    for (to, words) in [
        ("report.docx", ".xlsx, .html"),
        ("nowhere/report.xlsx", "nowhere"),
        ("http://127.0.0.1/report", "not a Google spreadsheet's"),
    ] {
        assert!(project.error(&["export", "absent.jsonl", "--to", to]).contains(words), "{to}");
    }
    assert!(
        project.error(&["report", "results.csv", "--to", "./results.csv"]).contains("both read and written")
    );
}

#[test]
fn exporting_keeps_the_gates_exit_code() {
    let project = regression();
    assert_eq!(project.run(&["gate", "new", "--to", "gate.md"]).code, 1);
    assert_eq!(project.run(&["export", "new", "--to", "report.md"]).code, 0);
}

#[test]
fn a_decimal_keeps_its_digits() {
    let query = "SELECT 1234567890123456.78 AS long, 2.50 AS short";
    assert_eq!(exported(&Project::new(), &["sql", query], "a.csv"), "long,short\n1234567890123456.78,2.5\n");
}

#[test]
fn text_cannot_change_its_direction_where_people_read_it() {
    let (output, shown) = ("pay \u{202e}001\u{2066} now\u{7}", "U+202E");
    let project = broken_by(&[output]);
    for name in ["a.csv", "a.tsv", "a.html", "a.xml", "a.md"] {
        let text = exported(&project, &["export", "new"], name);
        assert!(text.contains(shown) && !text.contains(['\u{202e}', '\u{2066}', '\u{7}']), "{name}: {text}");
    }
    project.text(&["export", "new", "--to", "a.xlsx"]);
    let tabs = super::workbook(&project.path("a.xlsx"));
    for (tab, name) in [("All cases", "output"), ("Flipped cases", "candidate")] {
        assert_eq!(column(&tabs[tab], name), ["pay <U+202E>001<U+2066> now␇"]);
    }
    let json: Value = serde_json::from_str(&exported(&project, &["export", "new"], "a.json")).unwrap();
    assert_eq!(json["all_cases"][0]["output"], output);
}

#[test]
fn a_query_keeps_its_dates_lists_and_decimals_in_parquet() {
    let project = Project::new();
    let query = "SELECT DATE '2026-03-01' AS day, ['a', 'b'] AS tags, 1234567890123456.78 AS amount, {'n': 1} AS nested, \
                 MAP {'k': 2} AS pairs, 'x'::ENUM('x') AS choice, INTERVAL 2 DAY AS span, union_value(n := 3) AS either, \
                 NULL AS day, [1, 2]::INT[2] AS two";
    project.text(&["sql", query, "--to", "a.parquet"]);
    project.text(&["sql", &format!("{query} WHERE false"), "--to", "empty.parquet"]);
    let open =
        |name| ParquetRecordBatchReaderBuilder::try_new(File::open(project.path(name)).unwrap()).unwrap();
    assert_eq!(open("empty.parquet").schema().fields(), open("a.parquet").schema().fields());
    let row = open("a.parquet").build().unwrap().next().unwrap().unwrap();
    let kind = |name| row.column_by_name(name).unwrap().data_type();
    assert_eq!(
        [kind("day"), kind("amount"), kind("span")],
        [&DataType::Date32, &DataType::Decimal128(18, 2), &DataType::Utf8]
    );
    assert!(matches!(
        [kind("tags"), kind("nested"), kind("pairs")],
        [DataType::List(_), DataType::Struct(_), DataType::Map(..)]
    ));
    let text =
        |name| arrow::util::display::array_value_to_string(row.column_by_name(name).unwrap(), 0).unwrap();
    assert_eq!(
        ["day", "tags", "amount", "day_2"].map(text),
        ["2026-03-01", "[a, b]", "1234567890123456.78", ""]
    );
}

#[test]
fn the_largest_unsigned_numbers_are_not_negative() {
    let most = u128::MAX;
    let query = format!(
        "SELECT n, [n] AS list, {{'n': n}} AS nested, 7::UHUGEINT AS small FROM (SELECT '{most}'::UHUGEINT AS n)"
    );
    let rows = delimited(&exported(&Project::new(), &["sql", &query], "a.csv"), b',');
    assert_eq!(rows[1], [format!("{most}"), format!("[{most}]"), format!("{{\"n\":{most}}}"), "7".into()]);
}
