use super::*;
use crate::tui::{assert_shows, cursor_row, open};

#[test]
fn a_prompt_is_edited_and_run_and_its_change_shown_by_criterion() {
    let project = vetting();
    let mut ui = open(&project, 100, 36);
    assert_shows(ui.press("P"), &["v1 is in production"]);
    ui.editor = Box::new(|text| format!("{text}{}\n", said(3)));
    assert_shows(ui.press("i"), &["line 2 quotes case call-03"]);
    ui.editor = Box::new(|text| text.replace(&said(3), "A lift is BAD. Be strict about `pay`."));
    assert_shows(ui.press("y"), &["+A lift is BAD. Be strict about `pay`.", "0 of 3"]);
    assert!(cursor_row(&ui).contains("v2"));

    assert_shows(ui.press("r"), &["prompt v2", "$0.40"]);
    ui.press("enter").wait_for("GATE FAILED").press("esc");
    assert_says(
        &ui.text(),
        &[
            "pay 100.0% (40 of 40) 70.0% (28 of 40) 12 0 regressed",
            "transport 75.0% (30 of 40) 100.0% (40 of 40) 0 10",
        ],
    );
    assert_shows(ui.press("a"), &["It cannot be promoted"]);
}

#[test]
fn an_improvement_shows_as_it_happens_and_its_request_is_approved() {
    let project = vetting();
    let mut ui = open(&project, 80, 24);
    ui.press("P");
    improve::improve(&project, &[GOOD], &[]);
    assert_shows(ui.watch(), &["improve `transport`", "v2 awaits approval"]);
    assert_shows(ui.press("esc P"), &["✓ v2 awaits approval to replace v1", "3 of 3", "+A lift is BAD."]);
    assert_shows(ui.press("a"), &["Put v2 of vetting in production?", "+A lift is BAD."]);
    ui.press("esc");
    assert_eq!(labelled(&project, "production"), "v1");
    assert_shows(ui.press("a y"), &["v2 is in production"]);
    assert_eq!(labelled(&project, "production"), "v2");
    ui.press("j u y");
    assert_eq!(labelled(&project, "production"), "v1");
}
