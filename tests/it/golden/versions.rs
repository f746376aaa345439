//! Making, comparing and merging versions.

use serde_json::{Value, json};

use super::{case, import_cases, listed};
use crate::support::{Project, assert_has, results::merged};

fn three_cases() -> Project {
    let project = Project::new();
    import_cases(&project, (0..3).map(|n| case(n, json!({ "expected": "yes" }))));
    project
}

fn versions(project: &Project) -> Value {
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

/// Workspaces that hold the same first version, and a way to bring them together again.
fn machines<const COUNT: usize>() -> ([Project; COUNT], impl Fn(&[Project])) {
    let remote = three_cases();
    let sync = move |projects: &[Project]| {
        let folder = remote.path("shared");
        [&remote]
            .into_iter()
            .chain(projects)
            .chain(projects)
            .for_each(|project| drop(project.text(&["sync", folder.to_str().unwrap()])));
    };
    let projects = std::array::from_fn(|_| Project::new());
    sync(&projects);
    (projects, sync)
}

#[test]
fn versions_made_apart_both_survive_a_sync_and_then_merge() {
    let (both, sync) = machines::<2>();
    both[0].text(&["golden", "add", "--id", "new", "--input", "hello"]);
    both[1].text(&["golden", "retire", "c000"]);
    sync(&both);
    assert_eq!(versions(&both[0]), versions(&both[1]));
    assert_has(
        &versions(&both[0]),
        json!([{ "number": 2, "retired": 1 }, { "number": 2, "added": 1 }, { "number": 1 }]),
    );
    assert!(both[0].run(&["golden", "health"]).stderr.contains("golden merge"));

    both[0].text(&["golden", "merge"]);
    sync(&both);
    assert_eq!(listed(&both[1], &[]), ["c001", "c002", "new"]);
}

#[test]
fn the_same_version_made_twice_does_not_split_opinion_on_the_latest() {
    let (all, sync) = machines::<3>();
    for (project, id) in all.iter().zip(["c000", "c001", "c000"]) {
        project.text(&["golden", "retire", id]);
    }
    sync(&all);
    for project in &all {
        assert_eq!(listed(project, &[]), ["c000", "c002"]);
        let latest = project.json(&["sql", "SELECT case_id FROM golden_cases WHERE latest ORDER BY 1"]);
        assert_eq!(latest, json!([{ "case_id": "c000" }, { "case_id": "c002" }]));
    }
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
