//! The Criteria tab.

use super::{assert_shows, body, interviews, open};

#[test]
fn criteria_are_listed_worst_first_with_their_history() {
    let project = interviews();
    let mut ui = open(&project, 80, 24);
    // transport passes 5 of 12, and available 11.
    assert_shows(ui.press("3"), &["41.7%", "5/12", "91.7%", "11/12", "-58.3"]);
    insta::assert_snapshot!("criteria_narrow", body(&ui));
    insta::assert_snapshot!("criteria_wide", body(ui.resize(130, 24)));
}

#[test]
fn enter_leads_from_a_criterion_or_a_tag_to_its_failing_cases() {
    let project = interviews();
    let mut ui = open(&project, 100, 36);
    assert_shows(ui.press("3 j enter"), &["Cases that fail available", "call-12", " 1 case "]);
    assert_shows(ui.press("enter"), &["STILL FAILS  call-12"]);
    ui.press("esc esc right /").type_text("forklift");
    assert_shows(ui.press("enter enter"), &["Failing cases tagged forklift", " 4 cases "]);
}
