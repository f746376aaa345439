//! Making, comparing and merging versions.

use serde_json::{Value, json};

use super::{case, import_cases, listed};
use crate::support::{Project, assert_has, results::merged};

pub fn three_cases() -> Project {
    let project = Project::new();
    import_cases(&project, (0..3).map(|n| case(n, json!({ "expected": "yes" }))));
    project
}

pub fn versions(project: &Project) -> Value {
    project.json(&["golden", "versions"])
}

#[test]
fn an_import_makes_a_version_only_when_something_changed() {
    let project = three_cases();
    import_cases(&project, (0..3).rev().map(|n| case(n, json!({ "expected": "yes" }))));
    assert_has(&versions(&project), json!([{ "number": 1, "cases": 3 }]));

    import_cases(
        &project,
        [(0, "yes"), (1, "no"), (3, "yes")].map(|(n, expected)| case(n, json!({ "expected": expected }))),
    );
    let changes = json!([
        { "case_id": "c001", "change": "changed", "fields": ["expected"], "before": { "expected": "yes" }, "after": { "expected": "no" } },
        { "case_id": "c002", "change": "retired" },
        { "case_id": "c003", "change": "added" },
    ]);
    assert_has(&project.json(&["golden", "diff"])["cases"], changes);
    assert_eq!(listed(&project, &["--dataset-version", "1"]), ["c000", "c001", "c002"]);
}

#[test]
fn commands_add_retag_and_retire() {
    let project = three_cases();
    let add =
        ["golden", "add", "--input", "Is it waterproof?", "--expected", "no", "--id", "new", "--tag", "a,b"];
    assert_has(&project.json(&add), json!({ "is_new": true, "added": ["new"] }));
    assert_has(&project.json(&add), json!({ "is_new": false, "already_there": ["new"] }));
    project.text(&["golden", "retag", "new", "c000", "--add", "c", "--remove", "a", "--split", "heldout"]);
    project.text(&["golden", "retire", "c001"]);
    let cases = json!([{ "tags": ["c"], "split": "heldout" }, { "case_id": "c002", "split": "tune" }, { "tags": ["b", "c"] }]);
    assert_has(&project.json(&["golden", "list"]), cases);
    assert_eq!(listed(&project, &["--search", "is it water"]), ["new"]);
    assert_has(
        &project.json(&["golden", "diff", "1", "4"]),
        json!({ "added": 1, "changed": 1, "retired": 1 }),
    );
}

#[test]
fn an_update_takes_the_split_and_the_source_that_it_states() {
    let project = three_cases();
    project
        .text(&["golden", "add", "--update", "--id", "c000", "--split", "heldout", "--source", "incident"]);
    project.write_jsonl(
        "more.jsonl",
        [json!({ "case_id": "c001", "split": "heldout" }), case(0, json!({ "expected": "no" }))],
    );
    project.text(&["golden", "add", "--update", "more.jsonl"]);
    let cases = json!([
        { "split": "heldout", "source": "incident", "expected": "no" },
        { "split": "heldout", "source": "handwritten", "expected": "yes", "input": "question c001" },
        { "split": "tune" },
    ]);
    assert_has(&project.json(&["golden", "list"]), cases);
    assert!(
        project.error(&["golden", "add", "--update", "--id", "c00", "--expected", "no"]).contains("no case")
    );
}

#[test]
fn texts_that_are_one_number_are_two_cases() {
    let project = Project::new();
    import_cases(&project, ["3.1", "3.10"].map(|input| json!({ "input": input })));
    for input in ["3.100", "3.10"] {
        project.text(&["golden", "add", "--input", input]);
    }
    assert_eq!(listed(&project, &[]).len(), 3);
}

#[test]
fn any_change_is_reverted_and_later_ones_stay() {
    let project = three_cases();
    let first = project.json(&["golden", "list"]);
    project.text(&["golden", "retire", "c001"]);
    project.text(&["golden", "retag", "c000", "--add", "gifts"]);
    project.text(&["golden", "add", "--update", "--id", "c000", "--expected", "no"]);
    assert_has(&project.json(&["golden", "revert", "2"]), json!({ "added": ["c001"], "changed": [] }));
    project.text(&["golden", "revert", "3"]);
    assert_has(&project.json(&["golden", "list"])[0], json!({ "tags": [], "expected": "no" }));
    project.text(&["golden", "revert", "4"]);
    assert_eq!(project.json(&["golden", "list"]), first);
    project.text(&["golden", "revert"]);
    assert_has(&project.json(&["golden", "list"])[0], json!({ "expected": "no" }));
    assert!(project.error(&["golden", "revert", "1"]).contains("no version before it"));
}

#[test]
fn a_file_that_would_retire_most_of_the_set_is_refused() {
    let project = Project::new();
    import_cases(&project, (0..20).map(|n| case(n, json!({}))));
    project.write_jsonl("few.jsonl", (0..3).map(|n| case(n, json!({}))));
    let refusal = project.error(&["import", "--kind", "cases", "few.jsonl"]);
    assert!(refusal.contains("17 of the set's 20 cases: c003") && refusal.contains("--replace"), "{refusal}");
    assert_eq!(listed(&project, &[]).len(), 20);
    let said = project.text(&["import", "--kind", "cases", "few.jsonl", "--replace"]);
    assert!(
        said.contains("Retired (17)") && said.contains("c019") && said.contains("golden revert"),
        "{said}"
    );
}

#[test]
fn a_bad_change_stores_nothing() {
    let project = three_cases();
    assert!(project.error(&["golden", "retire", "c000", "c009"]).contains("c009"));
    assert!(project.error(&["golden", "retire", "c000", "c001", "c002"]).contains("no cases"));
    for (row, words) in [
        (case(4, json!({ "split": "maybe" })), "split"),
        (case(4, json!({ "checks": [{ "type": "command", "command": ["true"] }] })), "flipside.toml"),
        (case(3, json!({ "expected": "other" })), "c003"),
    ] {
        project.write_jsonl("bad.jsonl", [case(3, json!({})), row]);
        let message = project.error(&["import", "--kind", "cases", "bad.jsonl"]);
        assert!(message.contains("bad.jsonl") && message.contains(words), "{message}");
    }
    assert_has(&versions(&project), json!([{ "number": 1 }]));
}

#[test]
fn a_listed_set_imports_as_the_same_version() {
    let project = Project::new();
    let fields = json!({
        "input": { "question": "=SUM(A1)", "n": 7 }, "expected": "007", "context": "two\nlines", "tags": ["a", "b"],
        "checks": [{ "type": "contains", "value": "x", "hard": true }], "split": "heldout", "owner": "ops", "added_at": null,
    });
    import_cases(&project, [case(0, fields), case(1, json!({ "expected": "no" }))]);
    for file in ["set.json", "set.csv", "set.xlsx", "set.parquet"] {
        project.text(&["golden", "list", "--to", file]);
        project.text(&["import", "--kind", "cases", file]);
        assert_eq!(
            project.json(&["golden", "diff"])["from"],
            Value::Null,
            "{file}: {}",
            project.text(&["golden", "diff"])
        );
    }
}

#[test]
fn a_purged_trace_leaves_every_version_of_its_case() {
    let project = Project::new();
    let from_trace = json!({ "input": "my private question", "source": "production" });
    import_cases(
        &project,
        [case(0, json!({})), case(1, merged(from_trace.clone(), &json!({ "target_id": "t-1" })))],
    );
    // This file has lost the trace's id.
    import_cases(&project, [case(0, json!({})), case(1, merged(from_trace, &json!({ "expected": "no" })))]);
    project.text(&["purge", "--trace", "t-1", "--yes"]);
    assert_eq!(
        project.json(&["sql", "SELECT DISTINCT case_id FROM golden_cases"]),
        json!([{ "case_id": "c000" }])
    );
    assert_has(&project.json(&["golden", "health"]), json!({ "cases": 1, "purged": 1 }));
}

#[test]
fn cases_with_no_input_are_pointed_out() {
    let project = Project::new();
    project.write("set.csv", "id,utterance_a,expected\nc1,hello,yes\n");
    assert!(project.run(&["import", "--kind", "cases", "set.csv"]).stderr.contains("--map input="));
}

#[test]
fn a_text_too_long_for_a_cell_survives_the_trip_through_a_sheet() {
    let project = Project::new();
    import_cases(&project, [json!({ "case_id": "long", "input": "word ".repeat(8000) + "end" })]);
    project.text(&["golden", "list", "--to", "set.xlsx"]);
    project.text(&["import", "set.xlsx", "--kind", "cases"]);
    assert_eq!(
        project.json(&["sql", "SELECT length(input) AS n FROM golden_cases"]),
        json!([{ "n": 40_003 }])
    );
    assert!(
        project.error(&["import", "set.xlsx", "--kind", "cases", "--app", "other"]).contains("cut short")
    );
}
