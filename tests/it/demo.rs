//! The demo: its story, as docs/demo.md tells it, and that the sample data is what its apps produce.

use std::{fs, path::Path, sync::LazyLock};

use serde_json::{Value, json};

use crate::support::{Project, assert_has};

const SAMPLE_DATA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/sample-data");

/// A project whose workspace holds the demo, which is loaded once for all tests.
pub fn loaded() -> Project {
    static ONCE: LazyLock<&str> = LazyLock::new(|| {
        let workspace = concat!(env!("CARGO_TARGET_TMPDIR"), "/demo");
        fs::remove_dir_all(workspace).ok();
        Project::new().text(&["demo", "--no-ui", "--workspace", workspace]);
        workspace
    });
    let project = Project::new();
    project.copy_in(Path::new(*ONCE), ".flipside");
    project
}

fn find<'a>(list: &'a Value, key: &str, value: &str) -> &'a Value {
    list.as_array()
        .unwrap()
        .iter()
        .find(|item| item[key] == value)
        .unwrap_or_else(|| panic!("no {value} in {list}"))
}

#[test]
fn with_no_workspace_named_it_leaves_nothing_behind() {
    let project = Project::new();
    fs::create_dir(project.path("tmp")).unwrap();
    let mut command = project.command(&["demo", "--no-ui", "--json"]);
    let output = crate::support::Output::from(command.env("TMPDIR", project.path("tmp")).output().unwrap());
    assert_has(&output.json(), json!([{"app": "vetting"}, {"app": "helpdesk"}, {"app": "scheduler"}]));
    assert!(output.stderr.contains("synthetic"), "{}", output.stderr);
    assert_eq!(project.files(""), Vec::<std::path::PathBuf>::new());
}

#[test]
fn loading_it_again_changes_nothing() {
    let project = loaded();
    let before = project.files("");
    project.text(&["demo", "--no-ui", "--workspace", ".flipside"]);
    assert_eq!(project.files(""), before);
}

#[test]
fn it_does_not_join_a_real_app_of_the_same_name() {
    let project = Project::new();
    project.import(crate::support::results::with(
        crate::support::results::cases("P"),
        json!({"app": "helpdesk"}),
    ));
    let before = project.files("");
    let message = project.error(&["demo", "--no-ui", "--workspace", ".flipside"]);
    assert!(message.contains("already has an app `helpdesk`"), "{message}");
    assert_eq!(project.files(""), before);
}

#[test]
fn one_gate_fails_for_a_real_reason_one_on_a_hard_check_and_one_scare_is_noise() {
    let project = loaded();
    let gate = |app| project.json(&["gate", "latest", "--app", app]);
    let regression =
        json!([{"kind": "regression"}, {"kind": "criterion_regression", "criterion": "transport"}]);
    assert_has(&gate("vetting"), json!({"run_id": "pr-482", "gate": "fail", "reasons": regression}));
    let leak = gate("helpdesk");
    assert_has(&leak, json!({"run_id": "pr-480", "reasons": [{"kind": "hard_check"}]}));
    assert!(leak["vs_baseline"]["net_points"].as_f64() > Some(0.0));
    let scare = gate("scheduler");
    assert_has(&scare, json!({"run_id": "pr-478", "gate": "pass"}));
    assert!(scare["vs_baseline"]["net_points"].as_f64() < Some(-5.0));
}

#[test]
fn a_release_that_passed_its_gate_diverged_on_a_subject_that_the_golden_set_lacks() {
    let project = loaded();
    let deltas = project.json(&["deltas"]);
    assert_has(find(&deltas, "release", "helpdesk-v7"), json!({"finding": "diverge", "gate": "pass"}));
    assert_has(find(&deltas, "release", "vetting-v12"), json!({"finding": "agree"}));
    let health = project.json(&["golden", "health", "--app", "helpdesk"]);
    let refunds = find(&health["by_tag"], "tag", "refunds");
    assert!(refunds["share"].as_f64() < Some(0.03) && refunds["failure_share"].as_f64() > Some(0.2));
    assert_has(
        &project.json(&["harness", "report"]),
        json!({
            "incidents": [{"release": "helpdesk-v7", "escaped": true}],
            "aa": {"pairs": 3, "false_alarms": 0},
            "seeded": {"caught": 3, "missed": 0},
        }),
    );
}

#[test]
fn held_out_cases_have_leaked() {
    let project = loaded();
    for (app, folder) in [("vetting", "training"), ("helpdesk", "prompts/helpdesk/v7.md")] {
        let output =
            project.run(&["golden", "leaks", &format!(".flipside/demo/{folder}"), "--app", app, "--json"]);
        assert_eq!((output.code, output.json().as_array().unwrap().len()), (1, 1));
    }
}

#[test]
fn the_judges_are_trusted_untrusted_and_uncalibrated() {
    let project = loaded();
    let statuses = [
        ("helpdesk_correctness", "trusted"),
        ("vetting_review", "untrusted"),
        ("scheduler_honesty", "uncalibrated"),
    ];
    for (judge, status) in statuses {
        assert_has(&project.json(&["judge", "calibration", judge]), json!({"status": status}));
    }
}

#[test]
fn a_confident_wrong_answer_from_production_can_be_reproduced() {
    let project = loaded();
    let wrong = project.json(&["wrong", "--app", "helpdesk"]);
    let mut items = wrong["items"].as_array().unwrap().iter();
    let item = items.find(|item| item["corrected"] == true && item["cause"] == "retrieval").unwrap();
    let reproduced = project.json(&["reproduce", item["target_id"].as_str().unwrap()]);
    assert_has(&reproduced, json!({"wrong": 5, "times": 5, "finding": "systematic"}));
}

#[test]
fn running_an_app_at_a_stored_runs_commit_gives_that_run() {
    let project = loaded();
    let runs = project.json(&["runs"]);
    for (stored, repeats) in [("pr-482", "1"), ("pr-480", "1"), ("pr-478", "3")] {
        let field = |name: &str| find(&runs, "run_id", stored)[name].as_str().unwrap();
        let version =
            ["--app", field("app"), "--prompt", field("prompt_version"), "--commit", field("commit")];
        let ran = project.json(&[&["run", "--repeats", repeats][..], &version].concat());
        let attempts = |run_id: &str| {
            let query = format!(
                "SELECT case_id, repeat, output, passed FROM results WHERE run_id = '{run_id}' ORDER BY ALL"
            );
            project.json(&["sql", &query])
        };
        let again = attempts(ran["run_id"].as_str().unwrap());
        assert!(again.as_array().unwrap().len() >= 90 && again == attempts(stored), "{stored} differs");
    }
}

#[test]
fn the_interviewer_follows_its_prompt() {
    let project = loaded();
    let production = fs::read_to_string(Path::new(SAMPLE_DATA).join("prompts/vetting/v12.md")).unwrap();
    let change = |rule: &str, criterion: &str| {
        project.write("edit.md", format!("{production}\n{rule}\n"));
        let ran = project.json(&["run", "--app", "vetting", "--prompt-file", "edit.md", "--repeats", "1"]);
        find(&ran["vs_baseline"]["by_criterion"], "name", criterion)["net_points"].as_f64().unwrap()
    };
    assert!(change("Mark a worker who haggles over the pay BAD.", "pay_accepted") > 10.0);
    assert!(change("Any hesitation is BAD.", "available") < -10.0);
}

#[test]
fn the_sample_data_is_what_the_generator_writes() {
    let project = Project::new();
    project.copy_in(Path::new(SAMPLE_DATA), "");
    // A compressed file is kept when it holds the right rows, and the plain ones must come back.
    project
        .files("")
        .iter()
        .filter(|path| path.extension().unwrap() == "jsonl")
        .for_each(|path| fs::remove_file(path).unwrap());
    project.text(&["sample-data", "."]);
    let committed =
        walkdir::WalkDir::new(SAMPLE_DATA).into_iter().flatten().filter(|entry| entry.path().is_file());
    assert_eq!(project.files("").len(), committed.count());
    for path in project.files("") {
        let name = path.strip_prefix(project.path("")).unwrap();
        let is_same = fs::read(&path).ok() == fs::read(Path::new(SAMPLE_DATA).join(name)).ok();
        assert!(is_same, "{} is stale. Run `make sample-data`.", name.display());
    }
}
