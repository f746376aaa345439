//! Versions that were made apart.

use serde_json::json;

use super::{
    listed,
    versions::{three_cases, versions},
};
use crate::support::{Project, assert_has};

/// Workspaces that hold the same first version, and a way to bring them together again.
fn machines<const COUNT: usize>() -> ([Project; COUNT], impl Fn(&[Project])) {
    let remote = three_cases();
    std::fs::create_dir(remote.path("shared")).unwrap();
    let sync = move |projects: &[Project]| {
        for project in [&remote].into_iter().chain(projects).chain(projects) {
            project.text(&["sync", remote.path("shared").to_str().unwrap()]);
        }
    };
    let projects = std::array::from_fn(|_| Project::new());
    sync(&projects);
    (projects, sync)
}

fn update(project: &Project, id: &str, flags: &[&str]) {
    project.text(&[&["golden", "add", "--update", "--id", id], flags].concat());
}

#[test]
fn versions_made_apart_count_together_until_they_are_merged() {
    let (both, sync) = machines::<2>();
    let hard = r#"{"type": "not_contains", "value": "TEAM40", "hard": true}"#;
    both[0].text(&["golden", "add", "--id", "leak", "--input", "The code?", "--checks", hard]);
    both[1].text(&["golden", "retire", "c000"]);
    sync(&both);
    assert_eq!(versions(&both[0]), versions(&both[1]));
    assert!(both[0].run(&["golden", "health"]).stderr.contains("golden merge"));
    let latest = both[1].json(&["sql", "SELECT case_id FROM golden_cases WHERE latest ORDER BY 1"]);
    assert_eq!(latest, json!([{ "case_id": "c001" }, { "case_id": "c002" }, { "case_id": "leak" }]));

    both[1].write("flipside.toml", r#"apps.qa.target.command = ["echo", '{"output": "TEAM40"}']"#);
    assert_has(&both[1].json(&["run"]), json!({ "cases": 3, "gate": "fail", "hard_check_failures": 1 }));

    both[0].text(&["golden", "merge"]);
    sync(&both);
    assert_eq!(listed(&both[1], &[]), ["c001", "c002", "leak"]);
    assert_eq!(both[1].run(&["golden", "health"]).stderr, "");
}

#[test]
fn a_merge_keeps_each_sides_fields_and_names_its_conflicts() {
    let (both, sync) = machines::<2>();
    update(&both[0], "c000", &["--split", "heldout", "--tag", "gifts"]);
    update(&both[1], "c000", &["--expected", "no", "--tag", "refunds"]);
    update(&both[0], "c001", &["--expected", "14 days"]);
    update(&both[1], "c001", &["--expected", "30 days"]);
    both[0].text(&["golden", "retire", "c002"]);
    update(&both[1], "c002", &["--tag", "orders"]);
    both[1].text(&["golden", "add", "--id", "new", "--input", "Hello?"]);
    sync(&both);

    let said = both[0].text(&["golden", "merge"]);
    assert!(
        said.contains("the expected of `c001` was changed twice. Kept “30 days”, over “14 days”"),
        "{said}"
    );
    assert!(said.contains("`c002` was both edited and retired"), "{said}");
    assert_eq!(said.matches("Conflict").count(), 2);
    let cases = json!([
        { "split": "heldout", "expected": "no", "tags": ["gifts", "refunds"] },
        { "expected": "30 days" },
        { "case_id": "new" },
    ]);
    assert_has(&both[0].json(&["golden", "list"]), cases);
}

#[test]
fn the_same_version_made_twice_does_not_split_opinion_on_the_latest() {
    let (all, sync) = machines::<3>();
    for (project, id) in all.iter().zip(["c000", "c001", "c000"]) {
        project.text(&["golden", "retire", id]);
    }
    sync(&all);
    for project in &all {
        assert_eq!(versions(project), versions(&all[0]));
        assert_eq!(listed(project, &[]), ["c002"]);
    }
}

#[test]
fn after_changes_made_apart_a_revert_must_name_its_version() {
    let (both, sync) = machines::<2>();
    both[0].text(&["golden", "retag", "c000", "--add", "mine"]);
    both[1].text(&["golden", "retag", "c001", "--add", "theirs"]);
    sync(&both);
    assert!(both[0].error(&["golden", "revert"]).contains("Name the version"));
}
