//! The workbench's picker of columns, and the mapping that it saves.

use std::sync::Arc;

use flipside::{
    tui::{Headless, Start, Theme},
    workbench::{opening::Opening, resolve::Selection},
};
use serde_json::json;

use crate::{
    support::{Project, assert_has},
    tui::{assert_shows, body},
};

fn graded() -> Project {
    let project = Project::new();
    for (name, second) in [("old.csv", 5), ("new.csv", 2)] {
        project.write(
            name,
            format!("Ticket,Reply,Rating,Cited\nT-1,Refunded.,4,no\nT-2,Try again.,{second},yes\n"),
        );
    }
    project
}

fn picker(project: &Project) -> Headless {
    let names = ["old.csv", "new.csv"].map(|name| project.path(name).display().to_string());
    let workbench = Arc::new(project.workbench());
    let opening = Opening { names: names.into(), selection: Selection::default() };
    let unmapped = workbench.file_to_map(opening, &Default::default()).unwrap();
    let start = Start { unmapped: Some(unmapped), ..Start::default() };
    let mut ui = Headless::new(workbench, start, Theme::named("mono", || None).unwrap(), 80, 24);
    ui.settle();
    ui
}

fn map_the_columns(ui: &mut Headless) {
    ui.press("enter").type_text("case_id").press("enter");
    assert_shows(ui, &["nothing says which"]);
    ui.press("j j enter").type_text("pass mark").press("enter ctrl-u").type_text("4").press("enter");
}

#[test]
fn columns_are_mapped_with_a_preview_and_the_files_then_open() {
    let project = graded();
    let mut ui = picker(&project);
    assert_shows(&ui, &["no column is the case_id", "T-1 · T-2"]);
    assert_shows(ui.press("o"), &["Say what the columns mean first"]);
    map_the_columns(&mut ui);
    insta::assert_snapshot!(body(&ui));
    assert_shows(ui.press("o"), &["1 broke", "T-2"]);
    assert!(project.files("").len() == 2, "looking writes nothing");
}

#[test]
fn a_saved_mapping_serves_later_commands_and_leaves_other_layouts_alone() {
    let project = graded();
    project.write("flipside.toml", "# Ours.\n[apps.support.reading.pass_at]\nfaithfulness = 0.8\n");
    let mut ui = picker(&project);
    map_the_columns(&mut ui);
    assert_shows(ui.press("ctrl-s enter"), &["Saved for support"]);

    assert_has(&project.json(&["report", "new.csv"]), json!({ "cases": 2, "passed": 1 }));
    assert_eq!(project.json(&["report", "new.csv", "--pass-at", "rating=1"])["passed"], 2);
    project.write("other.csv", "id,faithfulness\na,0.9\nb,0.7\n");
    assert_eq!(project.json(&["report", "other.csv"])["passed"], 1);
    assert!(std::fs::read_to_string(project.path("flipside.toml")).unwrap().starts_with("# Ours.\n"));
}
