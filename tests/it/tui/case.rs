//! One case: its outputs side by side, and its other sections.

use flipside::tui::Headless;
use itertools::Itertools;
use serde_json::{Value, json};

use super::{assert_shows, body, cursor_row, interviews, open, pair};
use crate::support::{Project, results};

/// One case that passed with the fields `before`, and fails with `after`, open on its own screen.
fn broken(before: Value, after: Value, width: u16, height: u16) -> (Project, Headless) {
    let row = |letter, fields| vec![results::merged(results::attempt("A", letter), &fields)];
    let project = pair(row('P', before), row('F', after));
    let mut ui = open(&project, width, height);
    ui.press("2 enter");
    (project, ui)
}

fn numbered(lines: usize) -> String {
    (1..=lines).map(|number| format!("line {number} of the answer")).join("\n")
}

#[test]
fn a_case_is_one_key_from_launch_and_each_section_one_more() {
    let project = interviews();
    let mut ui = open(&project, 80, 24);
    insta::assert_snapshot!("case_narrow", body(ui.press("enter")));
    insta::assert_snapshot!("case_checks_wide", body(ui.resize(120, 24).press("c")));
    assert_shows(ui.press("i"), &["drive me to site 1.", "Context", "pay: 21"]);
    assert_shows(ui.press("x"), &["Expected", "transport: [BAD]", "transport: [GOOD]"]);
    assert_shows(ui.press("m"), &["This case has no messages."]);
    assert_shows(ui.press("d"), &["prompt: [v12]", "prompt: [v13]", "cost: unknown"]);
}

#[test]
fn stepping_through_cases_moves_the_list_behind() {
    let project = interviews();
    let mut ui = open(&project, 80, 24);
    assert_shows(ui.press("enter K"), &["This is the first case."]);
    assert_shows(ui.press("J J"), &["BROKEN  call-03"]);
    assert!(cursor_row(ui.press("esc")).contains("call-03"));
}

#[test]
fn json_is_compared_by_structure_with_its_changes_first() {
    let before = json!({"name": "Ana", "days": ["mon", "tue"], "rate": 21.0, "site": "north", "verdict": {"car": "BAD"}});
    let after = json!({"verdict": {"car": "GOOD"}, "site": "north", "rate": 21, "days": ["mon", "tue"], "name": "Ana"});
    let (_project, ui) = broken(json!({"output": before}), json!({"output": after}), 100, 20);
    insta::assert_snapshot!("case_json", body(&ui));

    let (was, is) = (r#"{"a": 1, "b": [2]}"#, r#"{"b":[2.0],"a":1}"#);
    let (_project, ui) = broken(json!({"output": was}), json!({"output": is}), 100, 20);
    assert_shows(&ui, &["The same JSON, written differently.", "!│- ", "!│+ "]);
}

#[test]
fn a_change_far_down_is_in_view_at_once() {
    let [was, is] = ["yes", "no"].map(|word| json!({"output": format!("{}\nSo: {word}", numbered(200))}));
    let (_project, mut ui) = broken(was, is, 80, 24);
    assert_shows(&ui, &["So: [yes]", "So: [no]", "!line 1 of"]);
    assert_shows(ui.press("g"), &["line 1 of", "!So:"]);
    assert_shows(ui.press("n"), &["So: [no]"]);
}

#[test]
fn a_search_and_the_reading_position_survive_a_resize() {
    let output = json!({"output": numbered(300)});
    let (_project, mut ui) = broken(output.clone(), output, 130, 30);
    assert_shows(ui.press("/").type_text("line 150 ").press("enter"), &["line 150 of", "!line 1 of"]);
    assert_shows(ui.resize(80, 24), &["line 150 of"]);
    assert_shows(ui.resize(20, 5), &["too", "small"]);
    assert_shows(ui.resize(80, 24), &["line 150 of"]);
}

#[test]
fn control_characters_are_shown_and_copied_as_they_are() {
    let output = "日本語 e\u{301} \u{1b}[2Jred\tend";
    let (_project, mut ui) = broken(json!({"output": "other"}), json!({"output": output}), 80, 24);
    assert_shows(&ui, &["日本語 e\u{301} ␛[2Jred    end"]);
    assert_eq!(ui.press("y").clipboard.as_deref(), Some(output));
    assert_shows(&ui, &["Sent "]);
}

#[test]
fn every_repeat_can_be_read() {
    let project = pair(results::repeated("PPP"), results::repeated("PFE"));
    let mut ui = open(&project, 120, 24);
    assert_shows(ui.press("2 enter"), &["repeat 3 of 3 ✓✗!", "timed out"]);
    assert_shows(ui.press(","), &["repeat 2 of 3", "answer [F]"]);
    assert_shows(ui.press(". ."), &["repeat 1 of 3", "!timed out", "!answer [F]"]);
}

#[test]
fn an_agents_tool_calls_are_compared() {
    let messages = |day: &str| {
        let call = json!({"function": {"name": "book_shift", "arguments": json!({"day": day}).to_string()}});
        json!({"messages": [{"role": "user", "content": "Book me in."}, {"role": "assistant", "tool_calls": [call]}]})
    };
    let (_project, mut ui) = broken(messages("Monday"), messages("Friday"), 120, 24);
    assert_shows(ui.press("m"), &["● user", "Book me in.", "→ book_shift", "day: [Monday]", "day: [Friday]"]);
}
