//! Markdown, HTML and JUnit XML.

use itertools::Itertools;
use quick_xml::{Reader, events::Event};
use serde_json::json;

use super::{broken_by, exported, regression};
use crate::{
    support::{
        assert_has,
        results::{cases, with},
    },
    tui::pair,
};

const MARKUP: &str = "</td></details><script>alert(1)</script> | ``` \n\n# big [a](b) ![i](j) @octocat #12 \
                      https://example.com <!-- ]]> \u{1b}[2J \u{0}";

#[test]
fn a_comment_has_the_verdict_its_reasons_and_both_outputs() {
    let comment = exported(&regression(), &["gate", "new"], "comment.md");
    assert!(comment.starts_with("## ") && comment.lines().next().unwrap().contains("FAILED"), "{comment}");
    assert!(comment.contains("22 broke and 8 were fixed"), "{comment}");
    assert_eq!(comment.matches("| answer <del>P</del> | answer <ins>F</ins> |").count(), 22, "{comment}");
}

#[test]
fn a_comment_fits_github_and_counts_what_it_left_out() {
    let output = "<&>@|".repeat(300);
    let comment = exported(&broken_by(&vec![&*output; 100]), &["export", "new"], "comment.md");
    assert!(comment.len() < 65_536);
    let shown = comment.matches("| baseline | candidate |").count();
    assert!(shown > 0 && comment.contains(&format!("Left out for size: {} of 100 rows", 100 - shown)));
}

#[test]
fn an_output_stays_inside_its_markdown_cell() {
    let comment = exported(&broken_by(&[MARKUP]), &["gate", "new"], "comment.md");
    let row = comment.lines().filter(|line| line.contains("alert")).exactly_one().unwrap();
    assert!(row.matches('|').count() == 3 && row.contains("big"), "{row}");
    for live in
        ["<script", "</td", "</details", "<!--", "``", " [a]", "![", "@octocat", r"\#12", "://", "\u{1b}"]
    {
        assert!(!row.contains(live), "{live} in {row}");
    }
}

#[test]
fn a_page_marks_the_differences_and_needs_nothing_else() {
    let page = exported(&broken_by(&["as it is", MARKUP]), &["export", "new"], "report.html");
    assert!(page.contains("as it <del>was</del>") && page.contains("as it <ins>is</ins>"), "{page}");
    assert!(page.contains("&lt;script&gt;alert(1)"));
    for live in ["<script", "<link", "<img", "<!--", "url(", "\u{1b}", "\u{0}"] {
        assert!(!page.contains(live), "{live}");
    }
}

#[test]
fn junit_has_a_test_for_each_case_and_one_for_the_verdict() {
    let project = pair(cases("PPPPP"), cases("PFEUF"));
    let xml = exported(&project, &["export", "new"], "junit.xml");
    assert!(xml.contains(r#"<testsuite name="qa" tests="5" failures="2" errors="2">"#), "{xml}");
    assert!(xml.contains(r#"<testsuite name="qa verdict" tests="1" failures="1" errors="0">"#), "{xml}");
    assert_has(&project.json(&["report", "junit.xml"]), json!({ "cases": 6, "passed": 1 }));
}

#[test]
fn a_run_that_was_not_compared_has_no_green_verdict() {
    let project = pair(cases("PP"), cases("PP"));
    let xml = exported(&project, &["export", "old"], "junit.xml");
    assert!(xml.contains(r#"<skipped message="○ NOT COMPARED"#), "{xml}");
    let page = exported(&project, &["export", "old"], "report.html");
    assert!(page.contains(r#"<h1 class="warning">○ NOT COMPARED"#), "{page}");
}

#[test]
fn an_output_adds_no_element_to_junit() {
    let xml = exported(&broken_by(&[MARKUP]), &["export", "new"], "junit.xml");
    let mut reader = Reader::from_str(&xml);
    let events =
        std::iter::from_fn(|| Some(reader.read_event().unwrap()).filter(|event| *event != Event::Eof));
    // The root, two suites, a test in each, and one failure.
    assert_eq!(events.filter(|event| matches!(event, Event::Start(_) | Event::Empty(_))).count(), 6);
    assert!(xml.contains("alert(1)") && !xml.contains(['\u{1b}', '\u{0}']));
}

#[test]
fn structured_outputs_are_compared_a_field_to_a_line() {
    let run = |letter, car| with(cases(letter), json!({ "output": { "car": car, "days": ["mon"] } }));
    let project = pair(run("P", "no"), run("F", "yes"));
    let comment = exported(&project, &["gate", "new"], "comment.md");
    assert!(comment.contains(r#"| car: "<ins>yes</ins>"<br>days: \["mon"\] |"#), "{comment}");
    assert!(
        exported(&project, &["flips", "new"], "flips.csv")
            .contains(r#"{""car"":""yes"",""days"":[""mon""]}"#)
    );
}
