//! The Gate tab and its list of cases.

use serde_json::json;

use super::{assert_shows, body, cursor_row, interviews, open, pair};
use crate::support::results::{self, attempt, cases};

#[test]
fn launch_lands_on_the_failed_gate_with_the_first_diff_in_view() {
    let project = interviews();
    let mut ui = open(&project, 80, 24);
    // z = (7 - 0) / √7.
    assert_shows(
        &ui,
        &["GATE FAILED", "7 broke and 0 were fixed", "2.65", "transport: [BAD]", "transport: [GOOD]"],
    );
    insta::assert_snapshot!("gate_narrow", body(&ui));
    insta::assert_snapshot!("gate_wide", body(ui.resize(130, 36)));
}

#[test]
fn history_tells_a_flake_from_a_regression() {
    let project = interviews();
    let mut ui = open(&project, 130, 36);
    assert_shows(&ui, &["All 7 fail transport. 1 has flipped before with no change.", "Flaky 1"]);
    assert!(cursor_row(&ui).contains("✓✓✓✓✓✗     pr-6"), "{}", ui.text());
    assert!(cursor_row(ui.press("G")).contains("✓✓✗✓✓✗  ~"), "{}", ui.text());
}

#[test]
fn cases_group_by_criterion_or_by_tag() {
    let project = interviews();
    let mut ui = open(&project, 130, 40);
    assert_shows(&ui, &["transport (7)"]);
    assert_shows(ui.press("b"), &["forklift (4)", "night-shift (3)"]);
    assert!(cursor_row(ui.press("}")).contains("call-02"));
}

#[test]
fn a_filter_counts_cases_however_many_checks_they_fail() {
    let checks = |verdict: &str| {
        let row = |id: &str, names: &[&str]| {
            let scores: Vec<_> =
                names.iter().map(|name| json!({ "criterion": name, "verdict": verdict })).collect();
            json!({ "case_id": id, "input": "refund", "scores": scores })
        };
        vec![row("A", &["tone", "facts", "length"]), row("B", &["tone"])]
    };
    let project = pair(checks("PASS"), checks("FAIL"));
    let mut ui = open(&project, 80, 40);
    assert_shows(ui.press("2"), &["Broken 2", " 2 cases "]);
    assert_shows(ui.press("/").type_text("refund"), &["2 of 2 cases"]);
    assert_shows(ui.type_text(" !facts"), &["1 of 2 cases"]);
    assert_shows(ui.press("esc"), &[" 2 cases ", "!of 2 cases"]);
}

#[test]
fn cases_on_one_side_are_listed_outside_the_test() {
    let before = vec![attempt("A", 'P'), attempt("B", 'P'), attempt("C", 'P')];
    let project = pair(before, vec![attempt("A", 'P'), attempt("B", 'P'), attempt("D", 'P')]);
    let mut ui = open(&project, 100, 40);
    assert_shows(
        ui.press("2").press("right").press("right").press("right").press("right"),
        &["among 2 paired cases", "Left out 2", "missing (1)", "question C", "added (1)", "question D"],
    );
}

#[test]
fn swapping_the_runs_swaps_broken_and_fixed() {
    let project = pair(cases("PPPF"), cases("FFPP"));
    let mut ui = open(&project, 100, 30);
    assert_shows(ui.press("2"), &["new against old", "Broken 2", "Fixed 1"]);
    assert_shows(ui.press("x"), &["old against new", "Broken 1", "Fixed 2"]);
}

#[test]
fn a_new_run_moves_neither_the_gate_nor_the_cursor_nor_the_marks() {
    let project = interviews();
    let mut ui = open(&project, 100, 30);
    ui.press("j space");
    project.import(results::run("later", 9, cases("PF")));
    assert_shows(ui.watch(), &["pr-6", "1 marked"]);
    assert!(cursor_row(&ui).contains("call-03"));
    assert_eq!(ui.press("I").clipboard.as_deref(), Some("call-02"));
    assert_shows(ui.press("1"), &["later"]);
}

#[test]
fn the_mouse_chooses_sets_sorts_and_opens() {
    let project = interviews();
    let mut ui = open(&project, 100, 40);
    assert_shows(ui.click("All 12"), &["call-09"]);
    assert!(cursor_row(ui.click("case   ").click("case ▴")).contains("call-12"));
    assert_shows(ui.click("call-11").click("call-11"), &["STILL PASSES  call-11"]);
    assert_shows(ui.click("Criteria"), &["critical"]);
}

#[test]
fn a_criterion_that_breaks_more_cases_than_broke_overall_says_why() {
    let run = |tone: &str| {
        let row = |number: u32| {
            let facts = if number < 4 { "FAIL" } else { "PASS" };
            let scores =
                json!([{ "criterion": "tone", "verdict": tone }, { "criterion": "facts", "verdict": facts }]);
            json!({ "case_id": format!("c{number}"), "scores": scores })
        };
        (0..12).map(row).collect()
    };
    let project = pair(run("PASS"), run("FAIL"));
    assert_shows(&open(&project, 160, 40), &["8 broke", "12 newly failed it", "already failed on others"]);
}

#[test]
fn points_that_are_not_the_gap_between_the_rates_are_called_paired() {
    let (same, fewer) = (pair(cases("PPPF"), cases("PFFF")), pair(cases("PPPF"), cases("PF")));
    assert_shows(open(&same, 100, 30).press("2"), &["75.0% → 25.0%  -50.0 points", "!points paired"]);
    assert_shows(open(&fewer, 100, 30).press("2"), &["75.0% → 50.0%  -50.0 points paired"]);
}

#[test]
fn an_input_that_goes_on_past_its_preview_ends_in_an_ellipsis() {
    let run = |letters| results::with(cases(letters), json!({ "input": "seventy ".repeat(15) + "more" }));
    let project = pair(run("P"), run("F"));
    assert!(cursor_row(open(&project, 200, 40).press("2")).contains("seventy …"));
}

#[test]
fn a_case_is_accepted_quarantined_or_noted_with_one_key_and_undone_with_another() {
    let project = interviews();
    let mut ui = open(&project, 120, 40);
    assert_shows(
        ui.press("t").type_text("Ask the operator").press("enter"),
        &["Note, call-01", "Ask the operator"],
    );
    assert_shows(
        ui.press("a").type_text("Lifts count now").press("enter"),
        &["Broken 6", "Accepted, call-01"],
    );
    assert_shows(ui.press("z").type_text("Bad audio").press("enter"), &["Broken 5", "Quarantined until"]);
    assert_shows(ui.press("+").type_text("All agreed").press("enter"), &["GATE PASSED", "Broken 0"]);
    assert_eq!(project.json(&["gate", "pr-6"])["gate"], "pass");
    assert_shows(ui.press("u").press("u").press("u"), &["GATE FAILED", "Broken 7", "Ask the operator"]);
    assert_shows(ui.press("u"), &["!Ask the operator"]);
    assert!(!project.path("flipside-decisions.toml").exists());
}
