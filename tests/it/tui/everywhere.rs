//! What works on every screen.

use super::{assert_shows, cursor_row, interviews, open};

#[test]
fn esc_backs_out_and_only_q_quits() {
    let project = interviews();
    let mut ui = open(&project, 80, 24);
    assert_shows(ui.press("enter ? esc"), &["BROKEN  call-01"]);
    assert_shows(ui.press("esc esc esc"), &["GATE FAILED"]);
    assert!(!ui.press("/ q esc").has_quit);
    assert!(ui.press("q").has_quit);
}

#[test]
fn the_help_lists_the_keys_of_the_screen_below() {
    let project = interviews();
    let mut ui = open(&project, 80, 24);
    assert_shows(ui.press("?"), &["Swap the baseline and the candidate"]);
    assert_shows(ui.press("? 1 [ f1"), &["ctrl-j alt-enter  Start a new line", "!Swap the baseline"]);
}

#[test]
fn the_palette_finds_actions_and_runs_and_says_why_one_is_unavailable() {
    let project = interviews();
    let mut ui = open(&project, 100, 24);
    assert_shows(ui.press(":").type_text("swap base").press("enter"), &["main-5 (prompt v12) against pr-6"]);
    assert_shows(ui.press(":").type_text("main-1").press("enter"), &["NOT COMPARED", "main-1"]);
    assert_shows(ui.press(":").type_text("swap base"), &["There is no baseline."]);
}

#[test]
fn a_list_moves_sorts_and_copies() {
    let project = interviews();
    let mut ui = open(&project, 80, 24);
    for (keys, case) in [("G", "call-07"), ("home", "call-01"), ("pagedown", "call-05"), ("s S", "call-07")] {
        assert!(cursor_row(ui.press(keys)).contains(case), "{keys}:\n{}", ui.text());
    }
    let copied = ui.press("y").clipboard.clone().unwrap();
    assert!(copied.starts_with("call-07\t") && copied.contains("drive me to site 7."), "{copied}");
}
