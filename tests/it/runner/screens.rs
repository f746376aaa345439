//! Starting, watching and cancelling runs in the workbench.

use std::sync::atomic::Ordering::SeqCst;

use serde_json::json;

use super::{assert_says, cases, interrupts::gated, reruns::regressed, shop};
use crate::{
    support::assert_has,
    tui::{assert_shows, cursor_row, open},
};

#[test]
fn the_form_shows_the_command_and_the_estimate_before_anything_starts() {
    let (app, project) = regressed();
    let mut ui = open(&project, 80, 24);
    ui.press("2 r");
    assert_shows(
        &ui,
        &[
            "Rerun new",
            "this case",
            "1 broken",
            "all 4",
            "flipside rerun new --case c1",
            "1 case, 1 app call",
        ],
    );
    ui.press("right down right down down right right");
    assert_shows(&ui, &["flipside rerun new --only broken --model small --repeats 3", "3 app calls"]);
    assert_eq!(app.calls(), 8);
    ui.press("enter");
    assert_shows(&ui, &["3 of 3 · 1 broken", "These cases were picked from new"]);
    assert_has(
        &app.bodies()[10],
        json!({ "case_id": "c1", "candidate": { "model": "small-1", "prompt_version": "v2" } }),
    );
    ui.press("enter");
    assert_shows(&ui, &["small-1", "against old", "!3 of 3"]);
}

#[test]
fn a_run_goes_on_behind_the_workbench_and_can_be_cancelled_and_resumed() {
    let (app, limit) = gated(2);
    let project = shop(&app.target(), cases(5));
    let mut ui = open(&project, 80, 24);
    ui.press("r right").key("enter").wait_for("2 of 5");
    ui.key("esc").key("3");
    assert_shows(&ui, &["2 of 5", "!Esc goes back"]);
    ui.key("w").key("c").settle();
    assert_shows(&ui, &["The run was cancelled. It has 2 attempts"]);
    limit.store(5, SeqCst);
    ui.press("enter r");
    assert_shows(&ui, &["the rest", "flipside run --resume", "3 app calls"]);
    ui.press("enter");
    assert_shows(&ui, &["5 of 5", "NOT COMPARED"]);
}

#[test]
fn a_case_is_checked_for_flakiness_after_its_cost_is_shown() {
    let (app, project) = regressed();
    let mut ui = open(&project, 80, 24);
    ui.press("2 R");
    assert_shows(&ui, &["Is c1 flaky?", "6 app calls"]);
    assert_eq!(app.calls(), 8);
    ui.press("enter");
    assert_shows(&ui, &["Not flaky", "✓ ✓ ✓  old", "✗ ✗ ✗  new"]);
}

#[test]
fn a_rerun_of_picked_cases_says_what_became_of_them_and_is_no_gate() {
    let (_app, project) = regressed();
    let mut ui = open(&project, 100, 30);
    let words = ["✗ BROKEN ON RERUN 1 of 1", "picked from new", "!GATE", "!noise", "!%"];
    assert_shows(ui.press("2 r enter enter"), &words);
    assert_shows(ui.press("1"), &["✗ rerun broken", "! 0.0%"]);

    let rerun = |prompt| project.text(&["rerun", "new", "--only", "broken", "--prompt", prompt]);
    let printed = rerun("v2");
    assert!(printed.starts_with(words[0]) && printed.contains(words[1]), "{printed}");
    assert!(!printed.contains("noise") && !printed.contains('%'), "{printed}");
    assert_says(rerun("v1"), "✓ PASSED ON RERUN 1 of 1");
    assert_says(
        project.text(&["rerun", "new", "--case", "c1", "--baseline", "new"]),
        "✗ FAILING ON RERUN 1 of 1",
    );
}

#[test]
fn esc_returns_from_a_rerun_to_the_case_that_was_selected() {
    let (_app, project) = regressed();
    let mut ui = open(&project, 100, 30);
    assert!(cursor_row(ui.press("2 left j j")).contains("c3"));
    assert_shows(ui.press("r enter enter"), &["ON RERUN", "Esc returns to new."]);
    assert_shows(ui.press("esc"), &["new (prompt v2) against old", "!ON RERUN"]);
    assert!(cursor_row(&ui).contains("c3"), "{}", ui.text());
}
