//! The keys that export and copy.

use std::fs;

use flipside::tui::Headless;
use serde_json::json;

use super::{assert_shows, interviews, open, pair};
use crate::{
    export::{column, delimited, workbook},
    support::{Project, results},
};

/// From an open form, whose first field has the keys.
fn name_it<'a>(ui: &'a mut Headless, project: &Project, name: &str) -> &'a mut Headless {
    ui.press("up ctrl-u").type_text(project.path(name).to_str().unwrap())
}

#[test]
fn the_table_is_exported_as_filtered_and_sorted_with_both_outputs() {
    let project = interviews();
    let mut ui = open(&project, 100, 40);
    ui.click("All 12").click("case   ").click("case ▴").press("/").type_text("night-shift").press("enter e");
    assert_shows(&ui, &["This table: 6 rows", "Whole report on pr-6", "pr-6-all.xlsx"]);
    assert_shows(name_it(&mut ui, &project, "a.csv").press("enter"), &["Wrote 6 rows", "!Whole report"]);
    let rows = delimited(&fs::read_to_string(project.path("a.csv")).unwrap(), b',');
    assert_eq!(column(&rows, "case"), [12, 10, 8, 6, 4, 2].map(|number| format!("call-{number:02}")));
    assert!(column(&rows, "baseline")[5].starts_with("transport: BAD"));
    assert!(column(&rows, "candidate")[5].starts_with("transport: GOOD"));
}

#[test]
fn the_whole_report_is_a_choice_away_and_the_name_follows_the_choices() {
    let project = interviews();
    let mut ui = open(&project, 80, 24);
    assert_shows(ui.press("enter e right down right"), &["pr-6-report.html"]);
    name_it(ui.press("up"), &project, "mine.html").press("up left enter");
    assert_eq!(column(&workbook(&project.path("mine.xlsx"))["All cases"], "case").len(), 12);
}

#[test]
fn a_file_is_replaced_only_when_asked_twice() {
    let project = interviews();
    let path = project.write("a.csv", "mine");
    let mut ui = open(&project, 80, 24);
    assert_shows(name_it(ui.press("e"), &project, "a.csv").press("enter"), &["Enter again replaces it"]);
    assert_eq!(fs::read_to_string(&path).unwrap(), "mine");
    ui.press("enter");
    assert!(fs::read_to_string(&path).unwrap().starts_with("case,"));
}

#[test]
fn a_failure_leaves_the_form_open_with_its_reason() {
    let project = interviews();
    let mut ui = open(&project, 80, 24);
    assert_shows(name_it(ui.press("e"), &project, "a.doc").press("enter"), &["which format", "Whole report"]);
}

#[test]
fn marked_rows_are_copied_as_inert_cells_with_their_whole_input() {
    let input = "a long\tquestion\n".repeat(20) + "?";
    let rows = |letters| results::with(results::cases(letters), json!({ "input": input, "output": "=1+1" }));
    let project = pair(rows("PPP"), rows("FFF"));
    let mut ui = open(&project, 80, 24);
    let copied = |ui: &mut Headless| delimited(ui.press("E").clipboard.as_deref().unwrap(), b'\t');
    assert_eq!(column(&copied(ui.press("2")), "candidate"), ["'=1+1"; 3]);
    let marked = copied(ui.press("j space"));
    assert_eq!([column(&marked, "case"), column(&marked, "input")], [["c001"], [&input]]);
}
