//! A golden set that lives in the repository.

use std::fs;

use serde_json::{Value, json};

use super::{case, import_cases, listed, versions::versions};
use crate::{
    runner::{commit, git},
    support::{Project, assert_has},
};

const SETTINGS: &str =
    "[apps.qa]\ncases = 'evals/golden.jsonl'\ntarget.command = ['echo', '{\"output\": \"yes\"}']\n";
const FILE: &str = "evals/golden.jsonl";

fn write_cases(project: &Project, ids: &[&str]) {
    project.write_jsonl(
        FILE,
        ids.iter().map(|id| json!({ "id": id, "input": format!("{id}?"), "expected": "yes" })),
    );
}

fn with_cases(ids: &[&str]) -> Project {
    let project = Project::new();
    project.write("flipside.toml", SETTINGS);
    write_cases(&project, ids);
    project
}

fn latest_in_sql(project: &Project) -> Value {
    project.json(&[
        "sql",
        "SELECT string_agg(case_id, ' ' ORDER BY case_id) AS ids FROM golden_cases WHERE latest",
    ])[0]["ids"]
        .take()
}

fn version(project: &Project) -> String {
    versions(project)[0]["dataset_version"].as_str().unwrap().into()
}

#[test]
fn every_command_reads_the_checkout_and_looking_writes_nothing() {
    let project = with_cases(&["a", "b"]);
    assert_eq!(listed(&project, &[]), ["a", "b"]);
    write_cases(&project, &["a", "b", "c"]);
    assert_has(&project.json(&["golden", "health"]), json!({ "cases": 3, "recent_share": 1 }));
    assert_has(&project.json(&["golden", "diff"]), json!({ "added": 3 }));
    assert_eq!(latest_in_sql(&project), "a b c");
    assert_has(&project.json(&["run", "--dry-run"]), json!({ "cases": 3 }));
    assert!(!project.path(".flipside").exists());
}

#[test]
fn the_same_content_has_the_same_id_whatever_the_workspace_holds() {
    let (fresh, used) = (with_cases(&["a", "b"]), with_cases(&["c"]));
    used.text(&["golden", "add", "--id", "d", "--input", "d?"]);
    write_cases(&used, &["b", "a"]);
    assert_eq!(version(&fresh), version(&used));
    write_cases(&used, &["a"]);
    assert_ne!(version(&fresh), version(&used));
}

#[test]
fn a_branchs_set_is_kept_and_never_becomes_the_latest() {
    let (project, elsewhere) = (with_cases(&["a", "b"]), Project::new());
    let import = ["import", "--kind", "cases", FILE];
    let seen_elsewhere = || {
        for project in [&project, &elsewhere] {
            project.text(&["sync", elsewhere.path("shared").to_str().unwrap()]);
        }
        assert_eq!(listed(&elsewhere, &[]).join(" "), latest_in_sql(&elsewhere));
        latest_in_sql(&elsewhere)
    };
    fs::create_dir(elsewhere.path("shared")).unwrap();
    commit(&project);
    project.text(&import);
    git(&project, &["switch", "--create", "fewer"]);
    write_cases(&project, &["a", "c"]);
    commit(&project);
    project.text(&import);
    project.text(&["golden", "add", "--id", "d", "--input", "d?"]);
    commit(&project);
    let of_branch = version(&project);
    assert_eq!(seen_elsewhere(), "a b");
    assert_eq!(listed(&elsewhere, &["--dataset-version", &of_branch]), ["a", "c", "d"]);

    git(&project, &["switch", "main"]);
    write_cases(&project, &["b"]);
    project.text(&import);
    assert_eq!(seen_elsewhere(), "a b", "an edit that is not committed is not main's");

    git(&project, &["reset", "--hard", "fewer"]);
    project.text(&import);
    assert_eq!(seen_elsewhere(), "a c d");
    assert_has(&elsewhere.json(&["golden", "diff"]), json!({ "added": 2, "retired": 1 }));
    git(&project, &["reset", "--hard", "HEAD~2"]);
    project.text(&import);
    assert_eq!(seen_elsewhere(), "a b");
}

#[test]
fn a_run_keeps_the_version_that_it_names() {
    let project = with_cases(&["a", "b"]);
    assert_has(&project.json(&["run"]), json!({ "cases": 2, "pass_rate": 1 }));
    let named = project.json(&["sql", "SELECT dataset_version FROM runs"])[0]["dataset_version"].take();
    write_cases(&project, &["c"]);
    assert_eq!(listed(&project, &["--dataset-version", named.as_str().unwrap()]), ["a", "b"]);
}

#[test]
fn cases_that_only_the_workspace_has_are_pointed_out_until_they_are_merged() {
    let project = Project::new();
    import_cases(&project, [json!({ "case_id": "a", "input": "a?", "expected": "yes" })]);
    project.text(&["golden", "add", "--id", "added", "--input", "Added?"]);
    project.text(&["golden", "retag", "a", "--split", "heldout"]);
    project.write("flipside.toml", SETTINGS);
    write_cases(&project, &["a", "b"]);
    let warning = project.run(&["import", "--kind", "cases", FILE]).stderr;
    assert!(warning.contains("a, added") && warning.contains("golden merge"), "{warning}");
    assert_eq!(project.run(&["golden", "list"]).stderr, warning);

    assert_has(&project.json(&["golden", "merge"]), json!({ "added": ["added"], "changed": ["a"] }));
    assert_eq!(listed(&project, &["--split", "heldout"]), ["a"]);
    write_cases(&project, &["b"]);
    assert_eq!(project.run(&["golden", "list"]).stderr, "");
}

#[test]
fn a_missing_file_is_an_error_and_can_be_filled_from_the_workspace() {
    let project = Project::new();
    import_cases(&project, (0..2).map(|n| case(n, json!({ "tags": ["a,b"], "owner": "ops" }))));
    let before = project.json(&["golden", "list"]);
    project.write("flipside.toml", SETTINGS);
    let error = project.error(&["run"]);
    assert!(error.contains("evals/golden.jsonl is missing") && error.contains("golden merge"), "{error}");
    project.text(&["golden", "merge"]);
    assert_eq!(project.json(&["golden", "list"]), before);
    assert_eq!(fs::read_to_string(project.path(FILE)).unwrap().lines().count(), 2);
}

#[test]
fn a_damaged_file_names_its_line_and_stored_versions_still_open() {
    let project = with_cases(&["a"]);
    project.text(&["import", "--kind", "cases", FILE]);
    let stored = version(&project);
    project.write(FILE, "{\"id\": \"a\", \"input\": \"a?\"}\n<<<<<<< HEAD\n");
    assert!(project.error(&["golden", "list"]).contains("evals/golden.jsonl: line 2"));
    assert!(project.error(&["golden", "add", "--input", "b?"]).contains("line 2"));
    assert_eq!(listed(&project, &["--dataset-version", &stored]), ["a"]);
}

#[test]
fn a_change_to_the_file_is_reverted() {
    let project = with_cases(&["a", "b"]);
    let before = fs::read(project.path(FILE)).unwrap();
    project.text(&["golden", "retag", "a", "--add", "gifts", "--split", "heldout"]);
    project.text(&["golden", "revert"]);
    project.text(&["golden", "retire", "b"]);
    project.text(&["golden", "revert"]);
    assert_eq!(fs::read(project.path(FILE)).unwrap(), before);
}

#[test]
fn a_purged_case_stays_out_when_an_old_file_brings_it_back() {
    let project = with_cases(&["a"]);
    let cases =
        [json!({ "id": "a", "input": "a?" }), json!({ "id": "b", "input": "Private", "target_id": "t-1" })];
    project.write_jsonl(FILE, cases.clone());
    project.text(&["import", "--kind", "cases", FILE]);
    let before = version(&project);
    project.text(&["purge", "--trace", "t-1", "--yes"]);
    project.write_jsonl(FILE, cases);
    assert_eq!((listed(&project, &[]), version(&project)), (vec!["a".into()], before));
    assert!(project.run(&["golden", "list"]).stderr.contains("1 purged case"));
    let added = project.json(&["golden", "add", "--id", "b", "--input", "Private"]);
    assert_has(&added, json!({ "is_new": false, "purged": ["b"] }));
}

#[test]
fn a_saved_mapping_names_the_files_columns() {
    let project = Project::new();
    project.write("flipside.toml", "[apps.qa]\ncases = 'set.csv'");
    let file = project.write("set.csv", "id,utterance\nc1,Hello\n");
    assert!(project.run(&["golden", "list"]).stderr.contains("no input for c1"));
    let map = "reading.map = { input = 'utterance', verdict = 'ok', expected = 'in_results_only' }";
    project.write("flipside.toml", format!("[apps.qa]\ncases = 'set.csv'\n{map}"));
    project.text(&["golden", "add", "--id", "c2", "--input", "Bye"]);
    assert_eq!(fs::read_to_string(file).unwrap(), "id,utterance\nc1,Hello\nc2,Bye\n");
}

#[test]
fn the_starter_reads_its_cases_from_their_file() {
    let project = Project::new();
    project.text(&["init"]);
    project.write_jsonl("cases.jsonl", [json!({ "case_id": "mine", "input": "Hello?" })]);
    assert_eq!(listed(&project, &[]), ["mine"]);
}
