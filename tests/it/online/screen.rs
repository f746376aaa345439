use flipside::tui::Headless;
use serde_json::json;

use super::{arm, import, released, scores, scoring};
use crate::{
    support::Project,
    tui::{assert_shows, body, open},
};

/// The judged rate falls with the release of 10 March, whose A/B test diverges and which had an incident.
fn production() -> Project {
    let project = released(12, 9);
    let day = |day: u32| {
        let (prompt, passed) = if day < 10 { ("v1", 90) } else { ("v2", 70) };
        let mut rows = scores(
            day,
            passed + day as usize % 3,
            100,
            json!({ "prompt_version": prompt, "model": "m", "criterion": "correct" }),
        );
        for row in &mut rows[85..] {
            (row["tags"], row["input"], row["output"]) =
                (json!(["refunds"]), json!("Can I have a refund?"), json!("Never."));
        }
        rows
    };
    import(&project, "online", (4..=15).flat_map(day));
    import(&project, "outcomes", [arm("r1", "control", 950, 8), arm("r1", "treatment", 50, 5)].concat());
    import(
        &project,
        "incidents",
        [
            json!({ "incident_id": "i1", "release": "r1", "at": "2026-03-12", "input": "Refund?", "expected": "yes" }),
        ],
    );
    project
}

fn online(project: &Project) -> Headless {
    let mut ui = open(project, 130, 36);
    ui.click("Online").resize(80, 24);
    ui
}

#[test]
fn the_rate_is_drawn_with_its_release_and_leads_to_failed_traces() {
    let project = production();
    let mut ui = online(&project);
    // 546 of 600 before the release, and 426 of 600 after it.
    assert_shows(&ui, &["81.0% of sampled traces pass (972 of 1,200", "▲r1", "91.0%", "71.0%"]);
    insta::assert_snapshot!("online_rate", body(&ui));
    assert_shows(ui.press("enter"), &["Failed traces of v2 on m", "174 traces"]);
    assert_shows(ui.press("f"), &["Sampled traces of v2 on m", "the newest 200"]);
    assert_shows(ui.press("+"), &["600 traces"]);
    ui.press("esc").click("Tags").press("enter");
    insta::assert_snapshot!("online_traces", body(&ui));
}

#[test]
fn a_diverging_release_leads_to_its_tag_and_its_cases() {
    let project = production();
    let mut ui = online(&project);
    assert_shows(ui.click("Releases"), &["r1 diverges: -30.0 points online", "refunds is"]);
    insta::assert_snapshot!("online_releases", body(&ui));
    assert_shows(ui.press("enter enter"), &["Failed traces of refunds", "Can I have a refund?"]);
    assert_shows(ui.press("esc j enter"), &["12 broke and 9 were fixed"]);
}

#[test]
fn runs_tells_of_an_escape_and_its_incident_can_join_the_golden_set() {
    let project = production();
    let mut ui = open(&project, 80, 24);
    assert_shows(&ui, &["1 escaped in 2026-03"]);
    assert_shows(ui.press("H"), &["1 escaped regression in 2026-03", "not yet"]);
    assert_shows(ui.press("a y"), &["added", "!not yet"]);
}

#[test]
fn judging_asks_first_with_the_estimate() {
    let project = scoring::sampled(20);
    let mut ui = online(&project);
    assert_shows(ui.press("J"), &["20 judge calls", "$0.07"]);
    ui.press("n");
    assert_eq!(scoring::calls(&project), 0);
    assert_shows(ui.press("J y").wait_for("80.0% of sampled traces pass"), &["16 of 20"]);
}

#[test]
fn every_table_draws_at_any_size_with_data_and_without() {
    for project in [production(), Project::new()] {
        let mut ui = online(&project);
        for _ in 0..9 {
            for (width, height) in [(40, 10), (61, 17), (200, 60), (80, 24)] {
                assert_shows(ui.resize(width, height), &["!internal error"]);
            }
            ui.press("right");
        }
        assert_shows(&ui, &["By version"]);
    }
}
