//! The SQL tab.

use flipside::tui::Headless;

use super::{assert_shows, body, interviews, open};
use crate::support::Project;

fn editor(project: &Project, width: u16) -> Headless {
    let mut ui = open(project, width, 24);
    ui.press("1 [");
    ui
}

#[test]
fn a_row_that_names_a_case_opens_it() {
    let project = interviews();
    let mut ui = editor(&project, 80);
    ui.type_text("SELECT run_id, case_id FROM results WHERE run_id = 'main-3' AND NOT passed ORDER BY 2");
    insta::assert_snapshot!("sql_result", body(ui.press("enter")));
    assert_shows(ui.press("esc enter"), &["BROKEN  call-07", "main-3"]);
}

#[test]
fn an_empty_editor_runs_the_example_that_it_shows() {
    assert_shows(editor(&interviews(), 80).press("enter"), &["run_id", "main-3"]);
}

#[test]
fn a_query_cannot_write_or_leave_the_workspace() {
    let project = interviews();
    let outside = project.write("outside.csv", "secret\nswordfish");
    let mut ui = editor(&project, 100);
    for query in [format!("FROM read_csv('{}')", outside.display()), "CREATE TABLE t AS SELECT 1".into()] {
        assert_shows(ui.press("ctrl-u").type_text(&query).press("enter"), &["╭ Error", "!swordfish"]);
    }
}

#[test]
fn a_query_that_would_never_end_blocks_no_key_and_can_be_cancelled() {
    let project = interviews();
    let mut ui = editor(&project, 80);
    ui.type_text("SELECT sum(hash(a.range + b.range)) FROM range(100000000) a, range(100000000) b");
    assert_shows(ui.key("enter"), &["Running the query…"]);
    assert_shows(ui.key("f1"), &["╭ Help"]);
    assert_shows(ui.key("esc").press("ctrl-c"), &["The query was cancelled."]);
    assert!(!ui.has_quit);
}

#[test]
fn history_and_saved_queries_outlast_the_workbench() {
    let project = interviews();
    let mut ui = editor(&project, 80);
    ui.type_text("SELECT count(*) * 100 AS answer FROM runs").press("enter ctrl-s");
    ui.type_text("hundreds").press("enter");

    let mut ui = editor(&project, 80);
    assert_shows(ui.press("ctrl-p"), &["SELECT count(*) * 100"]);
    assert_shows(ui.press("esc 1 :").type_text("hundreds").press("enter"), &["answer", "600"]);
}

#[test]
fn an_empty_editor_lets_the_keys_of_the_tabs_through() {
    let project = interviews();
    let mut ui = editor(&project, 80);
    assert_shows(ui.press("]"), &["Latest gates"]);
    assert_shows(ui.press("[").type_text("SELECT [1]"), &["SELECT [1]"]);
}
