//! The Golden tab, and the views that it opens.

use flipside::tui::Headless;
use serde_json::{Value, json};

use super::{assert_shows, body, cursor_row, open};
use crate::{
    golden::{case, import_cases, import_production, import_runs},
    support::{Project, assert_has},
};

/// 20 cases, of which the first 2 are about refunds and the last 6 held out. `c001` never passes.
fn shop() -> Project {
    let project = Project::new();
    let fields = |n| json!({ "expected": "yes", "tags": [if n < 2 { "refunds" } else { "orders" }], "split": if n < 14 { "tune" } else { "heldout" } });
    import_cases(&project, (0..20).map(|n| case(n, fields(n))));
    import_runs(&project, &["PFPPFFPPPPPPPPPPPPPF", "PFPPPFPPPPPPPPPPPPFP", "PFPPPPPPPPPPPPPPPPFP"]);
    project
}

fn golden(project: &Project, width: u16, height: u16) -> Headless {
    let mut ui = open(project, width, height);
    ui.click("Golden");
    ui
}

/// Today's date and a version's hash are not the screen's doing.
#[track_caller]
fn assert_snapshot(name: &str, ui: &Headless) {
    let filters =
        vec![(r"days to \d{4}-\d\d-\d\d", "days to YYYY-MM-DD"), (r"(v\d)-[0-9a-f]{8}", "$1-########")];
    insta::with_settings!({ filters => filters }, { insta::assert_snapshot!(name, body(ui)) });
}

fn stored(project: &Project, id: &str) -> Value {
    let cases = project.json(&["golden", "list"]);
    cases.as_array().unwrap().iter().find(|case| case["case_id"] == id).cloned().unwrap_or_default()
}

#[test]
fn the_tab_shows_findings_over_coverage() {
    let project = shop();
    import_production(&project);
    let mut ui = golden(&project, 80, 24);
    assert_snapshot("golden_narrow", &ui);
    assert_snapshot("golden_wide", ui.resize(130, 36));
    assert_snapshot("golden_splits", ui.resize(80, 24).press("left"));
}

#[test]
fn every_row_leads_to_its_cases() {
    let project = shop();
    let mut ui = golden(&project, 80, 24);
    assert_shows(ui.press("enter"), &["never passing", "c001", "✗✗✗", "!c000"]);
    assert_snapshot("golden_cases", &ui);
    assert_shows(ui.press("enter"), &["answer F"]);
    assert_shows(ui.press("esc esc tab f"), &["orders, failing", "c018", "!c001", "!c002"]);
    assert_shows(ui.press("esc left G enter"), &["c004", "c005", "c019", "!c018"]);
}

#[test]
fn a_thin_tag_leads_to_its_failures_in_production() {
    let project = shop();
    import_production(&project);
    let mut ui = golden(&project, 80, 24);
    assert!(cursor_row(&ui).contains("36.0% of production failures and 10.0% of the set"), "{}", ui.text());
    assert_shows(ui.press("p"), &["18 traces"]);
}

#[test]
fn a_target_drop_gives_the_cases_needed() {
    let project = shop();
    // 2 × 0.9 × 0.1 × (1.96 / 0.03)² is 768.3.
    assert_shows(golden(&project, 80, 24).press("d").type_text("3").press("enter"), &["769 for 3"]);
}

#[test]
fn a_case_is_found_and_edited_into_a_new_version() {
    let project = shop();
    let mut ui = golden(&project, 80, 24);
    assert!(cursor_row(ui.press("c /").type_text("c007").press("enter")).contains("c007"));
    assert_shows(ui.press("i"), &["Nothing changed"]);
    ui.editor = Box::new(|text| text.replace("\"yes\"", "\"no\""));
    assert_shows(ui.press("i"), &["is now v2-", "expected   no"]);
    assert_has(
        &project.json(&["golden", "diff"])["cases"],
        json!([{ "case_id": "c007", "fields": ["expected"] }]),
    );
}

#[test]
fn an_edit_that_cannot_be_read_is_offered_again() {
    let project = shop();
    let mut ui = golden(&project, 80, 24);
    ui.editor = Box::new(|text| text.replace("\"yes\"", "\"no\"").replace("tune", "tone"));
    assert_shows(ui.press("c i"), &["Not saved", "tone"]);
    ui.editor = Box::new(|text| text.replace("tone", "tune"));
    ui.press("y");
    assert_has(&stored(&project, "c000"), json!({ "expected": "no", "split": "tune" }));
}

#[test]
fn a_new_case_starts_with_the_tag_that_is_listed() {
    let project = shop();
    let mut ui = golden(&project, 80, 24);
    ui.editor = Box::new(|text| text.replace(r#""input": """#, r#""input": "Is a gift refundable?""#));
    assert!(cursor_row(ui.press("tab G enter +")).contains("Is a gift"), "{}", ui.text());
    assert_has(
        &project.json(&["golden", "diff"])["cases"],
        json!([{ "change": "added", "after": { "tags": ["refunds"], "expected": null } }]),
    );
}

#[test]
fn marked_cases_are_retagged_held_out_and_retired() {
    let project = shop();
    let mut ui = golden(&project, 80, 24);
    ui.press("c space space t").type_text("returns, -refunds").press("enter g H j - y");
    assert_has(&stored(&project, "c000"), json!({ "tags": ["returns"], "split": "heldout" }));
    assert_eq!(stored(&project, "c001"), Value::Null);

    assert_shows(ui.press("esc V space G enter"), &["0 added, 1 changed, 1 retired"]);
    assert_snapshot("golden_changes", &ui);
    assert_shows(ui.press("esc c i"), &["c001", "An earlier version cannot be changed."]);
}

#[test]
fn changes_are_undone_one_by_one() {
    let project = shop();
    let before = project.json(&["golden", "list"]);
    let mut ui = golden(&project, 80, 24);
    assert_shows(ui.press("c u"), &["Nothing was changed here."]);
    ui.press("H - y u");
    assert_has(&stored(&project, "c000"), json!({ "split": "heldout" }));
    ui.press("u");
    assert_eq!(project.json(&["golden", "list"]), before);
}

#[test]
fn the_list_is_exported_and_comes_back_with_no_change() {
    let project = shop();
    let mut ui = golden(&project, 100, 30);
    ui.press("c");
    for name in ["set.csv", "set.xlsx", "set.json"] {
        ui.press("e up ctrl-u").type_text(project.path(name).to_str().unwrap()).press("enter");
        let imported = project.json(&["import", "--kind", "cases", name]);
        assert_has(&imported, json!({ "rows": 20, "golden": [{ "is_new": false }] }));
    }
}

#[test]
fn the_screen_follows_the_cases_file_and_writes_to_it() {
    let project = Project::new();
    project.write("flipside.toml", "[apps.qa]\ncases = 'set.csv'");
    let file = project.write("set.csv", "id,question\nc1,Why?\n");
    let mut ui = golden(&project, 80, 24);
    assert_shows(ui.press("c"), &["Why?"]);
    project.write("set.csv", "id,question\nc1,How come?\n");
    assert_shows(ui.watch(), &["How come?"]);
    ui.press("H");
    assert_eq!(std::fs::read_to_string(file).unwrap(), "id,question,split\nc1,How come?,heldout\n");
}

#[test]
fn it_needs_no_runs_and_says_what_would_fill_it() {
    let project = Project::new();
    let mut ui = golden(&project, 80, 24);
    assert_shows(&ui, &["has no golden set", "import --kind cases"]);
    import_cases(&project, [case(0, json!({}))]);
    assert_shows(ui.watch(), &["1 case", "no full run yet"]);
}

#[test]
fn no_size_is_too_small() {
    let project = shop();
    let mut ui = golden(&project, 80, 24);
    for keys in ["right", "c", "esc V", "enter"] {
        ui.press(keys);
        for (width, height) in [(1, 1), (40, 10), (60, 13), (300, 80), (80, 24)] {
            ui.resize(width, height);
        }
    }
    assert_shows(&ui, &["20 added"]);
}
