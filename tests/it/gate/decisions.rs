//! Acceptances, quarantines and notes.

use std::fs;

use serde_json::{Value, json};

use super::{
    gate_in, kinds,
    repository::{branch, break_cases, commit, configure, mend_cases, repository, run, warning},
};
use crate::{
    runner::assert_says,
    support::{
        Project, assert_has,
        results::{self, cases, flipping},
    },
};

const FILE: &str = "flipside-decisions.toml";

/// `good` on main, then `pr`, which breaks the first 10 of 40 cases.
fn after_a_break(settings: &str) -> Project {
    let project = repository(40, settings);
    run(&project, "good");
    break_cases(&project, 0..10);
    commit(&project);
    assert_eq!(run(&project, "pr")["gate"], "fail");
    project
}

fn counts(gate: &Value, expected: Value) {
    assert_has(&gate["vs_baseline"], expected);
}

#[test]
fn an_acceptance_settles_the_gate_until_it_is_undone_and_a_further_drop_blocks() {
    let project = after_a_break("");
    assert_says(
        project.text(&["accept", "pr", "--why", "A `new` \"policy\"\nsince March"]),
        "Accepted 10 cases",
    );
    let gate = project.json(&["gate", "pr"]);
    assert_has(
        &gate,
        json!({ "gate": "pass", "vs_baseline": { "paired": 30, "broken": 0, "accepted": 10 } }),
    );
    assert_eq!(project.json(&["runs"])[0]["gate"], "pass");
    assert_has(
        &project.json(&["case", "c03"])["decisions"],
        json!([{ "kind": "accepted", "why": "A `new` \"policy\"\nsince March" }]),
    );
    assert_says(
        fs::read_to_string(project.path(FILE)).unwrap(),
        "\nc03 = { passed = 0, of = 1, fails = [\"exact\"], case = ",
    );

    break_cases(&project, 10..16);
    let worse = run(&project, "worse");
    assert_has(&worse, json!({ "gate": "fail", "vs_baseline": { "broken": 6, "accepted": 10 } }));

    project.text(&["accept", "pr", "c00", "c01", "--undo"]);
    counts(&project.json(&["gate", "pr"]), json!({ "broken": 2, "accepted": 8 }));
    project.text(&["accept", "pr", "--undo"]);
    counts(&project.json(&["gate", "pr"]), json!({ "broken": 10, "accepted": 0 }));
    assert!(!project.path(FILE).exists());
    assert_says(project.error(&["accept", "pr", "--undo"]), "Nothing is accepted here");
}

#[test]
fn an_accepted_runs_fixes_do_not_pay_for_a_later_drop_nor_does_its_revert() {
    let project = repository(60, "");
    break_cases(&project, 50..60);
    commit(&project);
    run(&project, "good");
    mend_cases(&project, 50..60);
    break_cases(&project, 0..25);
    run(&project, "pr");
    project.text(&["accept", "pr", "--why", "Agreed"]);
    mend_cases(&project, 0..25);
    break_cases(&project, 30..38);
    assert_has(
        &run(&project, "worse"),
        json!({ "gate": "fail", "vs_baseline": { "broken": 8, "fixed": 0 } }),
    );
}

#[test]
fn an_acceptance_is_spent_once_main_has_run_with_it() {
    let project = after_a_break("");
    project.text(&["accept", "pr", "--why", "Agreed"]);
    // Nobody has reviewed it yet.
    run(&project, "uncommitted");
    commit(&project);
    counts(&run(&project, "settled"), json!({ "run_id": "good", "accepted": 10 }));
    mend_cases(&project, 0..10);
    commit(&project);
    assert_eq!(warning(&run(&project, "mended"), "stale_acceptance")["why"], "spent");
    break_cases(&project, 0..10);
    counts(&run(&project, "again"), json!({ "run_id": "mended", "broken": 10, "accepted": 0 }));
}

#[test]
fn between_files_an_acceptance_holds_only_against_its_own_baseline() {
    let (project, [old, new]) = (Project::new(), flipping(10, 0, 30));
    gate_in(&project, old.clone(), new.clone());
    project.text(&["accept", "new.jsonl", "--baseline", "old.jsonl", "--why", "Agreed"]);
    assert_has(
        &gate_in(&project, old, new.clone()),
        json!({ "gate": "pass", "vs_baseline": { "accepted": 10 } }),
    );
    let later = gate_in(&project, cases(&("P".repeat(29) + "F")), new);
    assert_has(&later, json!({ "gate": "fail", "vs_baseline": { "broken": 10 } }));
    assert_eq!(warning(&later, "stale_acceptance")["why"], "other_baseline");
    assert!(!project.path(".flipside").exists());
}

#[test]
fn no_decision_excuses_a_hard_check() {
    let project = after_a_break("checks = [{ type = 'exact', hard = true }]");
    project.text(&["accept", "pr", "--why", "Agreed"]);
    project.text(&["quarantine", "c00", "c01", "--why", "Flaky"]);
    let gate = project.json(&["gate", "pr"]);
    assert_eq!((kinds(&gate), &gate["hard_check_failures"]), (vec!["hard_check"], &json!(10)));
    assert_says(project.error(&["accept", "pr", "--why", "Please"]), "cannot excuse a hard check");
}

#[test]
fn a_renamed_hard_check_needs_one_acceptance_and_then_guards_as_before() {
    let project = repository(20, "checks = [{ type = 'exact', hard = true }]");
    run(&project, "good");
    configure(&project, "checks = [{ type = 'exact', criterion = 'right', hard = true }]");
    assert_has(&run(&project, "renamed"), json!({ "gate": "fail", "vs_baseline": { "changed": 20 } }));
    project.text(&["accept", "renamed", "--why", "Renamed"]);
    assert_has(&run(&project, "accepted"), json!({ "gate": "pass", "vs_baseline": { "accepted": 20 } }));
    break_cases(&project, 0..5);
    assert_eq!(kinds(&run(&project, "worse")), ["hard_check", "regression"]);
}

#[test]
fn a_quarantined_case_is_later_compared_with_its_last_run_before_the_quarantine() {
    let project = after_a_break("");
    let ids: Vec<_> = (0..10).map(super::repository::id).collect();
    let ids: Vec<_> = ids.iter().map(String::as_str).collect();
    project
        .text(&[&["quarantine", "--why", "The vendor is down", "--until", "2999-01-01"], &ids[..]].concat());
    assert_has(
        &project.json(&["gate", "pr"]),
        json!({ "gate": "pass", "passed": 30, "vs_baseline": { "quarantined": 10 } }),
    );
    for id in ["during", "still"] {
        commit(&project);
        assert_eq!(run(&project, id)["gate"], "pass");
    }
    // As a person would type a date.
    let text = fs::read_to_string(project.path(FILE)).unwrap();
    project.write(FILE, format!("# Ask the vendor first.\n{}", text.replace("\"2999-01-01\"", "2020-01-01")));
    let expired = run(&project, "expired");
    assert_has(&expired, json!({ "gate": "fail", "vs_baseline": { "run_id": "still", "broken": 10 } }));
    assert_says(&warning(&expired, "expired_quarantine")["message"], "2020-01-01");

    project.text(&["quarantine", "c00", "--undo"]);
    assert_says(fs::read_to_string(project.path(FILE)).unwrap(), "# Ask the vendor first.");
    fs::remove_file(project.path(FILE)).unwrap();
    counts(&run(&project, "removed"), json!({ "broken": 10 }));
}

#[test]
fn a_note_shows_with_its_case_and_in_the_comment_until_it_is_undone() {
    let project = after_a_break("");
    branch(&project, "pr");
    project.text(&["note", "c02", "See the <b>vendor's</b> ticket"]);
    assert_says(project.text(&["case", "c02"]), "See the <b>vendor's</b> ticket");
    project.text(&["gate", "pr", "--to", "comment.md"]);
    let comment = fs::read_to_string(project.path("comment.md")).unwrap();
    assert_says(comment.split("<details>").next().unwrap(), "See the &lt;b&gt;vendor's&lt;/b&gt; ticket");
    project.text(&["note", "c02", "--undo"]);
    assert_eq!(project.json(&["case", "c02"])["decisions"], json!([]));
}

#[test]
fn a_slip_makes_no_decision() {
    let project = after_a_break("");
    let slips: [(&[&str], &str); 6] = [
        (&["accept", "pr", "c99", "--why", "Agreed"], "no case `c99`"),
        (&["accept", "pr", "c30", "--why", "Agreed"], "does not count against"),
        (&["accept", "pr", "--why", " "], "empty"),
        (&["accept", "good", "--why", "Agreed"], "no baseline"),
        (&["quarantine", "c00", "c99", "--why", "Flaky"], "no case `c99`"),
        (&["quarantine", "c00", "--why", "Flaky", "--app", "shpo"], "no app `shpo`"),
    ];
    slips.iter().for_each(|(arguments, words)| assert_says(project.error(arguments), words));
    assert!(!project.path(FILE).exists());

    project.write(FILE, "<<<<<<< HEAD\n");
    assert_says(project.error(&["gate", "pr"]), "flipside-decisions.toml, line 1");
}

#[test]
fn an_outage_cannot_be_accepted() {
    let project = Project::new();
    project.import(
        [results::run("good", 1, cases("PPPPPPPP")), results::run("down", 2, cases("EEEEEEEP"))].concat(),
    );
    assert_says(project.error(&["accept", "down", "--why", "Agreed"]), "mostly errors");
}

#[test]
fn accepting_a_renamed_check_does_not_hide_a_later_drop_in_it() {
    let checks = |name| {
        format!("checks = [{{ type = 'contains', value = 'o' }}, {{ type = 'exact', criterion = '{name}' }}]")
    };
    let project = repository(20, &checks("polite"));
    run(&project, "good");
    configure(&project, &checks("courteous"));
    counts(&run(&project, "renamed"), json!({ "held": 20 }));
    project.text(&["accept", "renamed", "--why", "Renamed"]);
    assert_says(project.text(&["runs"]), "passes now");
    break_cases(&project, 0..10);
    let worse = run(&project, "worse");
    assert_eq!(kinds(&worse), ["regression", "criterion_regression"]);
    counts(&worse, json!({ "broken": 10, "accepted": 10 }));
}
