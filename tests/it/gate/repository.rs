//! A project in git, with an app whose mistakes are files, so that branches can make and merge them.

use std::{fs, ops::Range};

use serde_json::{Value, json};

use crate::{runner::git, support::Project};

/// It answers `ok`, or what `wrong/CASE_ID` holds. With OUTAGE set it answers nothing.
const APP: &str = r#"while read -r request; do
  id=${request#*\"case_id\":\"}; id=${id%%\"*}; answer=ok
  if [ -f "wrong/$id" ]; then read -r answer < "wrong/$id"; fi
  if [ -n "$OUTAGE" ]; then echo '{"error":"no database"}'; else echo "{\"output\":\"$answer\"}"; fi
done
"#;

pub fn id(number: usize) -> String {
    format!("c{number:02}")
}

pub fn case(number: usize) -> Value {
    json!({ "case_id": id(number), "input": format!("question {number}"), "expected": "ok" })
}

/// `settings` go under `[apps.shop]`.
pub fn configure(project: &Project, settings: &str) {
    let target =
        "target = { command = ['sh', 'app.sh'], worker = true }\nconcurrency = 2\ncases = 'golden.jsonl'";
    project.write("flipside.toml", format!("[apps.shop]\n{target}\n{settings}"));
}

/// With one commit on `main`, in which every case passes.
pub fn repository(cases: usize, settings: &str) -> Project {
    let project = Project::new();
    project.write("app.sh", APP);
    project.write(".gitignore", ".flipside/\n");
    project.write_jsonl("golden.jsonl", (0..cases).map(case));
    configure(&project, settings);
    git(&project, &["init"]);
    commit(&project);
    project
}

/// Gives the commit.
pub fn commit(project: &Project) -> String {
    git(project, &["add", "--all"]);
    git(project, &["commit", "--allow-empty", "--message", &format!("Change {}", fastrand::u64(..))]);
    git(project, &["rev-parse", "HEAD"])
}

/// They are staged, so git counts them as edits.
pub fn break_cases(project: &Project, numbers: Range<usize>) {
    numbers.for_each(|number| drop(project.write(&format!("wrong/{}", id(number)), "no\n")));
    git(project, &["add", "--all"]);
}

pub fn mend_cases(project: &Project, numbers: Range<usize>) {
    numbers.for_each(|number| drop(fs::remove_file(project.path(&format!("wrong/{}", id(number))))));
}

pub fn branch(project: &Project, name: &str) {
    git(project, &["checkout", "-b", name]);
}

pub fn switch(project: &Project, name: &str) {
    git(project, &["checkout", name]);
}

/// A full run with this id. `gate` and `runs` must then agree with it.
#[track_caller]
pub fn run(project: &Project, run_id: &str) -> Value {
    run_with(project, run_id, &[])
}

#[track_caller]
pub fn run_with(project: &Project, run_id: &str, flags: &[&str]) -> Value {
    let ran = project.json(&[&["run", "--run-id", run_id], flags].concat());
    let verdict = |gate: &Value| json!([gate["gate"], gate["reasons"], gate["vs_baseline"]]);
    assert_eq!(verdict(&project.json(&["gate", run_id])), verdict(&ran));
    let runs = project.json(&["runs"]);
    let listed = runs.as_array().unwrap().iter().find(|run| run["run_id"] == run_id).unwrap();
    assert_eq!(
        json!([listed["gate"], listed["gate_detail"]["baseline_run_id"]]),
        json!([ran["gate"], ran["vs_baseline"]["run_id"]])
    );
    ran
}

pub fn warning<'a>(gate: &'a Value, kind: &str) -> &'a Value {
    gate["warnings"].as_array().unwrap().iter().find(|one| one["kind"] == kind).unwrap_or(&Value::Null)
}
