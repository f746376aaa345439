//! Workbooks, read back by calamine and as plain XML.

use std::{fs::File, io};

use calamine::{Data, DataType};

use super::{AWKWARD, FORMULAS, broken_by, column, regression, workbook};
use crate::support::Project;

fn part(project: &Project, name: &str) -> String {
    let mut archive = zip::ZipArchive::new(File::open(project.path("a.xlsx")).unwrap()).unwrap();
    io::read_to_string(archive.by_name(name).unwrap()).unwrap()
}

#[test]
fn a_report_has_a_tab_for_each_question_that_has_data() {
    let project = regression();
    project.text(&["export", "new", "--to", "a.xlsx"]);
    let tabs = workbook(&project.path("a.xlsx"));
    assert_eq!(tabs.keys().take(4).collect::<Vec<_>>(), ["Summary", "Criteria", "Flipped cases", "Tags"]);
    assert!(!tabs.contains_key("Releases") && !tabs.contains_key("Left out of the test"));
    assert!(tabs["Summary"][0][0].to_string().contains("FAILED"));
    assert_eq!(column(&tabs["Criteria"], "accuracy"), [Data::Float(378.0 / 400.0)]);
    assert_eq!(column(&tabs["Flips by tag"], "broken"), [Data::Float(22.0)]);
    let flips = &tabs["Flipped cases"];
    assert_eq!(column(flips, "flip"), [vec!["broken"; 22], vec!["fixed"; 8]].concat());
    assert_eq!([&column(flips, "baseline")[0], &column(flips, "candidate")[0]], [&"answer P", &"answer F"]);
    assert_eq!(column(&tabs["All cases"], "outcome").iter().filter(|cell| **cell == "pass").count(), 378);

    let sheet = part(&project, "xl/worksheets/sheet3.xml");
    assert!(sheet.contains(r#"state="frozen""#) && sheet.contains(r#"<autoFilter ref="A1:"#));
    assert!(part(&project, "xl/styles.xml").contains(r#"formatCode="0.0%""#));
    let chart = part(&project, "xl/charts/chart1.xml");
    let values = chart.split_once("<c:valAx>").unwrap().1;
    assert!(values.contains(r#"<c:min val="0"/>"#) && !values.contains("maxMin"), "bars must grow from zero");
}

#[test]
fn text_stays_text() {
    let outputs = [&FORMULAS[..], &[AWKWARD, "007", "<r><t>rich</t></r>", "http://127.0.0.1/"]].concat();
    let project = broken_by(&outputs);
    project.text(&["export", "new", "--to", "a.xlsx"]);
    let tabs = workbook(&project.path("a.xlsx"));
    assert_eq!(column(&tabs["Flipped cases"], "candidate"), outputs);
    assert_eq!(column(&tabs["All cases"], "output"), outputs);
    // A query's rows are streamed, which writes their text another way.
    project.text(&[
        "sql",
        "SELECT output FROM results WHERE run_id = 'new' ORDER BY case_id",
        "--to",
        "a.xlsx",
    ]);
    assert_eq!(column(&workbook(&project.path("a.xlsx"))["Query"], "output"), outputs);
}

#[test]
fn text_too_long_for_a_cell_is_cut_with_a_marker() {
    let (fits, too_long, wide) = ("a".repeat(32_767), "b".repeat(32_768), "🙂".repeat(20_000));
    let project = broken_by(&[&fits, &too_long, &wide]);
    project.text(&["export", "new", "--to", "a.xlsx"]);
    let outputs = column(&workbook(&project.path("a.xlsx"))["All cases"], "output");
    assert_eq!(outputs[0], *fits);
    for (cell, length) in outputs[1..].iter().zip([32_768, 20_000]) {
        let text = cell.get_string().unwrap();
        let (kept, marker) = text.split_once("… [cut: ").unwrap();
        let left_out: usize = marker.split(' ').next().unwrap().replace(',', "").parse().unwrap();
        assert!(text.encode_utf16().count() <= 32_767);
        assert_eq!(kept.chars().count() + left_out, length);
    }
}

#[test]
fn values_keep_their_types_and_long_ids_their_digits() {
    let project = Project::new();
    let query =
        "SELECT -3.5, true, 1234567890123456789, 'NaN'::DOUBLE, NULL, TIMESTAMP '2026-03-01 12:00:00'";
    project.text(&["sql", query, "--to", "a.xlsx"]);
    let row = workbook(&project.path("a.xlsx"))["Query"].remove(1);
    let text = |text: &str| Data::String(text.into());
    assert_eq!(
        row[..5],
        [Data::Float(-3.5), Data::Bool(true), text("1234567890123456789"), text("NaN"), Data::Empty]
    );
    // Excel's day 46,023 is 1 January 2026, and March starts 59 days later.
    assert_eq!(row[5].get_datetime().unwrap().as_f64(), 46_082.5);
}

#[test]
fn every_row_of_a_streamed_table_arrives_in_order() {
    let project = Project::new();
    project.text(&["sql", "FROM range(5000)", "--to", "a.xlsx"]);
    let expected: Vec<_> = (0..5000).map(|row| Data::Float(row.into())).collect();
    assert_eq!(column(&workbook(&project.path("a.xlsx"))["Query"], "range"), expected);
}

#[test]
fn a_report_has_the_apps_wrong_answers_golden_set_and_releases() {
    let project = regression();
    project.write("cases.csv", "case_id,input,tags\nc000,question c000,en\nc001,question c001,en\n");
    project.write("releases.csv", "release,run_id\nr1,new\n");
    for kind in ["cases", "releases"] {
        project.text(&["import", &format!("{kind}.csv"), "--kind", kind, "--app", "qa"]);
    }
    project.text(&["export", "new", "--to", "a.xlsx"]);
    let tabs = workbook(&project.path("a.xlsx"));
    assert_eq!(column(&tabs["Confident and wrong"], "output"), ["answer F"; 22]);
    assert!(column(&tabs["Golden set health"], "finding")[0].to_string().ends_with("2 cases"));
    assert_eq!(column(&tabs["Golden tags"], "cases"), [Data::Float(2.0)]);
    // 100 × (8 − 22) / 400.
    assert_eq!(column(&tabs["Releases"], "offline"), [Data::Float(-3.5)]);
}
