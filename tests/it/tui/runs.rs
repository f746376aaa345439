//! The Runs tab.

use serde_json::json;

use super::{assert_shows, body, cursor_row, interviews, open};
use crate::support::{Project, results};

#[test]
fn an_apps_runs_are_listed_under_its_latest_gate() {
    let project = interviews();
    let mut ui = open(&project, 80, 24);
    insta::assert_snapshot!("runs_narrow", body(ui.press("1")));
    insta::assert_snapshot!("runs_wide", body(ui.resize(130, 34)));
}

#[test]
fn any_two_runs_can_be_compared() {
    let project = interviews();
    let mut ui = open(&project, 100, 24);
    assert_shows(ui.press("1 c"), &["Mark one or two runs"]);
    assert_shows(ui.press("j j j space space c"), &["main-3 against main-2", "Broken 1"]);
}

#[test]
fn a_pinned_run_becomes_the_baseline_until_it_is_unpinned() {
    let project = interviews();
    let baseline = || project.text(&["gate", "pr-6"]);
    let mut ui = open(&project, 100, 24);
    assert_shows(ui.press("1 j j j p"), &["main-3 is now the baseline of qa", "pinned"]);
    assert!(baseline().contains("against main-3"));
    assert_shows(ui.press("p"), &["main-3 is no longer pinned"]);
    assert!(baseline().contains("against main-5"));
}

#[test]
fn launch_shows_the_apps_when_no_gate_has_failed() {
    let project = Project::new();
    for (day, app) in [(1, "billing"), (2, "search")] {
        project.import(results::with(
            results::run(&format!("{app}-1"), day, results::cases("PPF")),
            json!({"app": app}),
        ));
    }
    let mut ui = open(&project, 80, 24);
    assert_shows(&ui, &["Latest gates", "Runs of search"]);
    assert!(cursor_row(ui.press("j")).contains("billing"));
    assert_shows(ui.press("enter"), &["NOT COMPARED", "billing-1", "Failing 1"]);
}

#[test]
fn an_empty_workspace_says_what_fills_it() {
    let project = Project::new();
    let mut ui = open(&project, 80, 24);
    for tab in ["1", "2", "3"] {
        assert_shows(ui.press(tab), &["There are no runs here yet.", "flipside import FILE"]);
    }
    assert!(project.files("").is_empty());
}

#[test]
fn a_filter_matches_a_whole_number_or_one_with_its_point() {
    let project = interviews();
    let mut ui = open(&project, 130, 34);
    assert_shows(ui.press("1 /").type_text("33.3"), &["1 of 6 runs"]);
    assert_shows(ui.press("esc /").type_text("33"), &["0 of 6 runs"]);
    assert_shows(ui.press("esc /").type_text("7"), &["1 of 6 runs"]);
}
