//! Search over an app's outputs.

use super::{assert_shows, body, interviews, open};

#[test]
fn hits_are_listed_newest_first_and_open_at_the_words() {
    let project = interviews();
    let mut ui = open(&project, 80, 24);
    // Seven calls of pr-6, and one of main-3.
    assert_shows(ui.press("F").type_text("has a ride"), &[" 8 hits "]);
    insta::assert_snapshot!("search", body(&ui));
    assert_shows(ui.press("down enter"), &["BROKEN  call-02", "/has a ride"]);
}

#[test]
fn a_capital_letter_makes_the_search_exact() {
    let project = interviews();
    let mut ui = open(&project, 80, 24);
    assert_shows(ui.press("F").type_text("Has a Ride"), &["No output of qa holds these words."]);
}
