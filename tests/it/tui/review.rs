//! The Wrong and Judges tabs, and the review queue.

use flipside::tui::Headless;
use serde_json::{Value, json};

use super::{assert_shows, body, cursor_row, interviews, open};
use crate::{
    review::{calibrate, give_a_judge, give_an_app, help_desk, import, scored},
    support::{Project, assert_has, results},
};

fn labels(project: &Project) -> Value {
    project.json(&[
        "sql",
        "SELECT target_id, label, cause, note FROM labels WHERE latest OR label IS NULL ORDER BY target_id",
    ])
}

/// The screen without the name of whoever runs the tests.
fn anonymous(ui: &Headless) -> String {
    regex::Regex::new(r"· as .*╮").unwrap().replace(&body(ui), "…").into()
}

#[test]
fn a_wrong_answer_goes_from_the_list_to_a_golden_case() {
    let project = help_desk();
    give_an_app(
        &project,
        &["It is 90 days.", "It is 30 days.", "It is 90 days.", "Maybe 90 days.", "It is 30 days."],
        "",
    );
    let mut ui = open(&project, 80, 24);
    insta::assert_snapshot!("wrong_narrow", body(ui.press("4")));
    insta::assert_snapshot!("wrong_wide", body(ui.resize(130, 36)));
    insta::assert_snapshot!("reproduce", body(ui.resize(80, 24).press("r")));
    assert_shows(ui.press("esc c"), &["Confirmed cause: prompt_or_model", "prompt_or_model 2 (1 ✓)"]);
    assert_shows(ui.press("a"), &["Expected: 30 days"]);
    assert_shows(ui.press("enter"), &["The golden set of desk is now v1"]);
    assert!(cursor_row(&ui).contains("added"));
    let case = json!([{ "target_id": "t-model", "expected": "30 days", "cause": "prompt_or_model", "source": "production" }]);
    assert_has(&project.json(&["sql", "FROM golden_cases"]), case);
}

#[test]
fn the_expected_value_is_marked_in_a_long_context() {
    let project = Project::new();
    let context = format!("{}Returns take 30 days at most.", "Nothing here.\n".repeat(200));
    import(
        &project,
        "traces",
        [
            json!({ "trace_id": "t", "input": "Returns?", "output": "A week.", "corrected": "30 days", "context": context }),
        ],
    );
    let mut ui = open(&project, 120, 24);
    assert_shows(ui.press("4"), &["Returns take 30 days at most."]);
    let underlined = ui
        .buffer()
        .content
        .iter()
        .filter(|cell| cell.modifier.contains(ratatui::style::Modifier::UNDERLINED));
    assert_eq!(underlined.map(|cell| cell.symbol()).collect::<String>(), "expected30 days");
}

#[test]
fn one_key_labels_and_moves_on_with_undo_skip_and_a_note() {
    let project = help_desk();
    let mut ui = open(&project, 80, 24);
    insta::assert_snapshot!("review", anonymous(ui.press("4 R")));
    // These keys come faster than labels are saved.
    for key in ["f", "p", "p", "u", "s"] {
        ui.key(key);
    }
    ui.settle().press("t").type_text("Wrong lot").press("enter f");
    assert_shows(&ui, &["1 open, 1 skipped, 3 labelled"]);
    assert_has(
        &labels(&project),
        json!([
            { "target_id": "t-data", "label": "PASS" },
            { "target_id": "t-model", "label": "FAIL" },
            { "target_id": "t-parking", "label": "FAIL", "note": "Wrong lot" },
            { "target_id": "t-retrieval", "label": null },
        ]),
    );
}

#[test]
fn a_refresh_never_moves_a_label_to_another_answer() {
    let project = help_desk();
    let mut ui = open(&project, 100, 30);
    assert!(cursor_row(ui.press("4 j")).contains("t-data"));
    // Newer answers arrive above the cursor, and then someone else clears the one under it.
    import(
        &project,
        "online",
        (0..3)
            .map(|index| scored(&format!("new-{index}"), 700, "FAIL", json!({ "input": "Refund window?" }))),
    );
    assert_shows(ui.watch(), &["7 answers"]);
    project.json(&["label", "t-data", "PASS", "--labeller", "someone else"]);
    assert!(cursor_row(ui.watch()).contains("t-data"));
    ui.press("c R");
    let queued = cursor_row(&ui);
    import(&project, "online", [scored("urgent", 800, "FAIL", json!({ "sample_reason": "escalated" }))]);
    assert_eq!(cursor_row(ui.watch().press("m")).contains("new-0"), queued.contains("new-0"));
    assert_shows(ui.press("f"), &["new-0: FAIL"]);
    let mine = project.json(&["sql", "SELECT target_id FROM labels WHERE label = 'FAIL' ORDER BY 1"]);
    assert_eq!(mine, json!([{ "target_id": "new-0" }, { "target_id": "t-data" }]));
}

#[test]
fn blind_mode_hides_what_the_judge_and_others_said() {
    let project = Project::new();
    import(&project, "online", [scored("t", 0, "FAIL", json!({ "reason": "It misleads." }))]);
    project.json(&["label", "t", "FAIL", "--labeller", "someone else", "--cause", "data"]);
    let mut ui = open(&project, 120, 30);
    assert_shows(ui.press("4 R"), &["It misleads.", "someone else", "confident and wrong", "0 open"]);
    assert_shows(
        ui.press("b"),
        &["Answer t.", "1 open", "!misleads", "!someone else", "!FAIL", "!wrong", "!data"],
    );
}

#[test]
fn a_case_takes_an_override_and_a_label() {
    let project = interviews();
    let mut ui = open(&project, 100, 30);
    assert_shows(
        ui.press("O tab").type_text("transport: GOOD").press("enter"),
        &["is to be transport: GOOD"],
    );
    assert_has(
        &project.json(&["sql", "FROM overrides"]),
        json!([{ "target_id": "pr-6:call-01", "reason": "wrong_assessment" }]),
    );
    ui.press("L p");
    assert_has(&labels(&project), json!([{ "target_id": "pr-6:call-01", "label": "PASS" }]));
}

#[test]
fn a_judge_opens_on_its_missed_failures_and_compares_with_its_last_version() {
    let project = Project::new();
    import(
        &project,
        "traces",
        [json!({ "trace_id": "t080", "input": "How long?", "output": "It is 90 days." })],
    );
    calibrate(&project, "v1", [76, 4, 6, 14]);
    calibrate(&project, "v2", [76, 4, 0, 20]);
    let mut ui = open(&project, 80, 24);
    assert_shows(ui.press("7 c"), &["helpful@v2 against helpful@v1", "more than noise"]);
    insta::assert_snapshot!("judges", body(ui.press("esc j")));
    assert_shows(ui.press("enter"), &["missed failures (6)", "It is 90 days.", "Reasoning on t080."]);
}

#[test]
fn drawn_answers_are_labelled_blind() {
    let project = help_desk();
    give_a_judge(&project, "north", "grader-1");
    let mut ui = open(&project, 100, 30);
    assert_shows(ui.press("7 d y"), &["Drew 5 answers"]);
    assert_shows(ui.press("l"), &["5 open", "blind", "!Read it.", "!correction"]);
    assert_shows(ui.press("f f f f f esc"), &["20.0% (1 of 5)"]);
    assert_shows(ui.press("D y"), &["has not drifted"]);
}

#[test]
fn no_size_breaks_these_screens() {
    let project = help_desk();
    calibrate(&project, "v1", [2, 1, 1, 1]);
    let mut ui = open(&project, 80, 24);
    for keys in ["4", "enter", "enter a", "esc o", "esc R", "7", "enter"] {
        ui.press(keys);
        for (width, height) in [(1, 1), (40, 10), (60, 16), (61, 17), (250, 70), (80, 24)] {
            ui.resize(width, height);
        }
    }
    assert_shows(&ui, &["missed failures (1)"]);
}

#[test]
fn a_reproduction_goes_on_to_the_cause_and_to_the_golden_set() {
    let project = help_desk();
    give_an_app(&project, &["It is 90 days."; 5], "");
    let mut ui = open(&project, 80, 24);
    assert_shows(ui.press("4 ctrl-a r"), &["confirm cause", "add case"]);
    assert_shows(ui.press("c"), &["Confirmed cause: prompt_or_model"]);
    assert_has(&labels(&project), json!([{ "target_id": "t-model", "cause": "prompt_or_model" }]));
    assert_shows(ui.press("r a enter"), &["The golden set of desk is now v1"]);
    assert_has(&project.json(&["sql", "FROM golden_cases"]), json!([{ "target_id": "t-model" }]));
}

#[test]
fn a_production_trace_is_labelled_reproduced_and_added() {
    let project = Project::new();
    import(&project, "online", [scored("t", 0, "FAIL", json!({ "prompt_version": "v7", "model": "small" }))]);
    give_an_app(&project, &["Afresh."; 5], "");
    let mut ui = open(&project, 100, 30);
    assert_shows(ui.press("6 enter"), &["Failed traces", "label", "add case", "reproduce", "!rerun"]);
    ui.press("L f esc");
    assert_has(&labels(&project), json!([{ "target_id": "t", "label": "FAIL" }]));
    assert_shows(ui.press("r"), &["Afresh.", "!confirm cause"]);
    ui.press("esc a").type_text("Yes.").press("enter");
    assert_has(
        &project.json(&["sql", "FROM golden_cases"]),
        json!([{ "target_id": "t", "expected": "Yes." }]),
    );
}

/// One failed case with no expected value, in a run with a long name.
fn long_named_run() -> Project {
    let project = Project::new();
    let failed = json!({ "case_id": "key-1001", "input": "Why?", "output": "Because.", "passed": false });
    project.import(results::run("a-model-with-a-very-long-name-2026-03-01", 1, vec![failed]));
    project
}

#[test]
fn a_long_run_id_gives_way_to_the_case_id() {
    let project = long_named_run();
    let mut ui = open(&project, 80, 24);
    for keys in ["4", "2 L"] {
        assert!(cursor_row(ui.press(keys)).contains("…:key-1001"), "{}", ui.text());
        assert_eq!(ui.text().matches("…:key-1001").count(), 2, "{}", ui.text());
    }
}

#[test]
fn an_answer_that_lacks_the_right_one_is_a_case_once_that_is_typed() {
    let project = long_named_run();
    let mut ui = open(&project, 80, 24);
    assert_shows(ui.press("4 c a"), &["Type the right answer", "Left out", "!1 case for"]);
    assert_shows(ui.type_text("No reason."), &["1 case for the next version", "!Left out"]);
}

#[test]
fn a_filter_matches_a_time_only_when_it_reads_as_one() {
    let project = help_desk();
    let mut ui = open(&project, 130, 36);
    assert_shows(ui.press("4 /").type_text("026"), &["0 of 4 answers"]);
    assert_shows(ui.press("esc /").type_text("2026-03 09:05"), &["1 of 4 answers"]);
}
