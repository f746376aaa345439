//! Which runs qualify as baselines, and what a run carries with it.

use serde_json::{Value, json};

use super::{
    kinds,
    repository::{
        branch, break_cases, case, commit, configure, mend_cases, repository, run, run_with, switch, warning,
    },
};
use crate::{
    runner::{Server, assert_says, completion, git, judge},
    support::{
        Output, Project, assert_has,
        results::{self, cases, flipping, with},
    },
};

fn with_a_baseline(settings: &str) -> Project {
    let project = repository(20, settings);
    run(&project, "good");
    project
}

#[track_caller]
fn assert_fails_against(gate: &Value, baseline: &str, broken: usize) {
    assert_has(gate, json!({ "gate": "fail", "vs_baseline": { "run_id": baseline, "broken": broken } }));
}

#[test]
fn a_run_that_is_not_of_mains_code_and_cases_never_becomes_the_baseline() {
    let project = with_a_baseline("");
    let old_set = project.json(&["runs"])[0]["dataset_version"].as_str().unwrap().to_owned();
    project.write_jsonl("golden.jsonl", (0..22).map(case));
    commit(&project);
    run(&project, "more");
    run_with(&project, "old-set", &["--dataset-version", &old_set]);
    run_with(&project, "elsewhere", &["--commit", "0123456789abcdef", "--allow-no-baseline"]);
    branch(&project, "bad");
    break_cases(&project, 0..10);
    commit(&project);
    project.text(&["rerun", "more", "--run-id", "again"]);
    project.text(&["rerun", "more", "--run-id", "again-2", "--baseline", "again"]);
    project.text(&["rescore", "more", "--run-id", "rescored"]);
    let gate = run(&project, "pr");
    assert_fails_against(&gate, "more", 10);
    assert_has(
        &gate["passed_over"],
        json!([{ "run_id": "old-set", "departure": "other_golden_set" }, { "run_id": "rescored", "departure": "other_checkout" }]),
    );
}

#[test]
fn edits_made_while_it_runs_are_uncommitted_edits() {
    let project = with_a_baseline("");
    let app = std::fs::read_to_string(project.path("app.sh")).unwrap();
    project.write("notes.txt", "");
    project.write("app.sh", format!("echo edited >> notes.txt\n{app}"));
    commit(&project);
    run(&project, "mixed");
    assert_eq!(project.json(&["runs"])[0]["provenance"]["departures"], json!(["uncommitted_edits"]));
}

#[test]
fn a_default_branch_of_any_name_is_main_and_an_unknown_one_is_not() {
    let origin = repository(20, "");
    git(&origin, &["branch", "--move", "develop"]);
    let alone = run(&origin, "unknown");
    assert_has(&alone, json!({ "gate": "fail", "reasons": [{ "cause": "no_baseline" }] }));
    assert_says(&alone["next_step"], "main_branch");

    let clone = Project::new();
    git(&clone, &["clone", origin.path("").to_str().unwrap(), "."]);
    assert_has(&run(&clone, "first"), json!({ "gate": "pass", "vs_baseline": null }));
    assert_says(clone.text(&["gate", "first"]), "NOT COMPARED");
    assert_says(clone.text(&["runs"]), "not compared");
    branch(&clone, "bad");
    break_cases(&clone, 0..20);
    commit(&clone);
    assert_fails_against(&run(&clone, "pr"), "first", 20);
}

#[test]
fn a_branch_with_no_ancestor_that_ran_is_told_to_update() {
    let project = repository(20, "");
    git(&project, &["branch", "old"]);
    commit(&project);
    run(&project, "good");
    switch(&project, "old");
    let gate = run(&project, "pr");
    assert_has(
        &gate,
        json!({ "gate": "fail", "why_none": "no_ancestor", "passed_over": [{ "run_id": "good", "why": "not_an_ancestor" }] }),
    );
    assert_says(&gate["next_step"], "Update the branch");
    assert_has(
        &project.json(&["gate", "pr", "--allow-no-baseline"]),
        json!({ "gate": "pass", "vs_baseline": null }),
    );
    assert_has(
        &run_with(&project, "allowed", &["--allow-no-baseline"]),
        json!({ "gate": "pass", "vs_baseline": null }),
    );
}

#[test]
fn a_shallow_clone_with_no_run_of_a_parent_takes_the_newest_and_says_so() {
    let origin = with_a_baseline("");
    commit(&origin);
    commit(&origin);
    let clone = Project::new();
    git(&clone, &["clone", "--depth=1", &format!("file://{}", origin.path("").display()), "."]);
    clone.copy_in(&origin.path(".flipside"), ".flipside");
    let gate = run(&clone, "next");
    assert_has(&gate, json!({ "vs_baseline": { "run_id": "good" } }));
    assert!(warning(&gate, "shallow_clone").is_object());
}

#[test]
fn until_a_run_qualifies_uncommitted_runs_stand_in_on_their_own_machine() {
    let project = repository(20, "");
    break_cases(&project, 19..20);
    assert_has(&run(&project, "first"), json!({ "gate": "pass", "vs_baseline": null }));
    break_cases(&project, 0..10);
    assert_fails_against(&run(&project, "second"), "first", 10);
    let third = run(&project, "third");
    assert_fails_against(&third, "first", 10);
    assert!(warning(&third, "uncommitted_baseline").is_object());

    let elsewhere = Project::new();
    elsewhere.copy_in(&project.path(""), "");
    assert_has(&run(&elsewhere, "theirs"), json!({ "gate": "fail", "vs_baseline": null }));
}

#[test]
fn clocks_do_not_choose_the_baseline() {
    let ahead =
        |minutes: i64| (jiff::Timestamp::now() + jiff::SignedDuration::from_mins(minutes)).to_string();
    let (project, [good, bad]) = (Project::new(), flipping(10, 0, 20));
    project.import(with(good.clone(), json!({ "run_id": "good", "created_at": ahead(5) })));
    project.import(with(bad.clone(), json!({ "run_id": "bad" })));
    assert_fails_against(&project.json(&["gate", "latest"]), "good", 10);

    // With git, the parent's run is the baseline though its clock is a year ahead of an older one's.
    let project = repository(1, "");
    let commits = [commit(&project), commit(&project), commit(&project)];
    let import = |rows: &[Value], id, commit: &String, branch, minutes| {
        let fields =
            json!({ "run_id": id, "commit": &commit[..9], "branch": branch, "created_at": ahead(minutes) });
        project.import(with(rows.into(), fields));
    };
    import(&bad, "older", &commits[0], "main", -10);
    import(&good, "parent", &commits[1], "main", 600_000);
    import(&bad, "pr", &commits[2], "fix", 0);
    assert_fails_against(&project.json(&["gate", "pr"]), "parent", 10);
}

#[test]
fn an_import_takes_its_branch_and_commit_from_flags_or_from_ci() {
    let project = Project::new();
    let import = |rows, flags: &[&str], variables: &[(&str, &str)]| {
        project.write_jsonl("results.jsonl", rows);
        let mut command = project.command(&[&["import", "results.jsonl", "--json"], flags].concat());
        let id =
            Output::from(command.envs(variables.iter().copied()).output().unwrap()).json()["runs"][0].take();
        let run = project
            .json(&["runs"])
            .as_array()
            .unwrap()
            .iter()
            .find(|run| run["run_id"] == id)
            .unwrap()
            .clone();
        json!([run["branch"], run["commit"]])
    };
    let github = [("GITHUB_REF_NAME", "main"), ("GITHUB_SHA", "abc1234")];
    assert_eq!(import(cases("P"), &[], &github), json!(["main", "abc1234"]));
    assert_eq!(import(cases("P"), &["--branch", "b", "--commit", "c"], &github), json!(["b", "c"]));
    assert_eq!(
        import(cases("P"), &[], &[("CI_COMMIT_REF_NAME", "fix"), ("CI_COMMIT_SHA", "def5678")]),
        json!(["fix", "def5678"])
    );
    let fork = [("GITHUB_HEAD_REF", "main"), ("GITHUB_BASE_REF", "main"), ("GITHUB_SHA", "1234abc")];
    assert_eq!(import(cases("P"), &[], &fork), json!(["pull-request/main", "1234abc"]));
    let history = [results::run("a", 1, cases("P")), results::run("b", 2, cases("P"))].concat();
    assert_eq!(import(history, &[], &github), json!([null, null]));
    assert_says(project.error(&["import", "results.jsonl", "--branch", ""]), "cannot be the branch");
}

#[test]
fn a_mistyped_app_is_not_a_first_run() {
    let (project, [good, bad]) = (Project::new(), flipping(10, 0, 20));
    project.import(results::run("good", 1, good));
    project.write_jsonl("bad.jsonl", bad);
    assert_says(project.error(&["gate", "bad.jsonl", "--app", "aq"]), "there is no app `aq`");
}

#[test]
fn a_projects_hard_checks_hold_away_from_the_project() {
    let project = Project::new();
    project.write("flipside.toml", "[apps.qa.thresholds]\nhard = ['correct']\n");
    project.import([results::run("good", 1, cases("PPPP")), results::run("pr", 2, cases("PPPF"))].concat());
    project.text(&["export", "pr", "--to", "pr.flipside"]);
    let (elsewhere, workspace, bundle) =
        (Project::new(), project.path(".flipside"), project.path("pr.flipside"));
    assert_eq!(
        kinds(&elsewhere.json(&["--workspace", workspace.to_str().unwrap(), "gate", "pr"])),
        ["hard_check"]
    );
    assert_eq!(kinds(&elsewhere.json(&["gate", bundle.to_str().unwrap()])), ["hard_check"]);
}

#[test]
fn a_files_labels_are_not_flags() {
    let project = Project::new();
    let promptfoo = |name: &str, passes: bool, day: u32| {
        let row = |number| json!({ "success": passes, "promptIdx": 0, "testIdx": number, "vars": { "q": format!("question {number}") }, "provider": { "id": "echo" }, "response": { "output": "a" }, "gradingResult": { "pass": passes, "componentResults": [{ "pass": passes, "assertion": { "type": "equals" } }] } });
        let results = json!({ "version": 3, "timestamp": format!("2026-03-0{day}T09:00:00Z"), "prompts": [{ "label": "p", "provider": "echo" }], "results": (0..10).map(row).collect::<Vec<_>>() });
        project.write(name, json!({ "evalId": name, "results": results, "config": { "tags": { "trial": "7", "uncommitted": "no", "checks": "[]" } } }).to_string());
        project.text(&["import", name, "--run-id", name.trim_end_matches(".json")]);
    };
    promptfoo("good.json", true, 1);
    promptfoo("bad.json", false, 2);
    assert_fails_against(&project.json(&["gate", "bad"]), "good", 10);
    assert_eq!(project.json(&["runs"])[0]["details"]["trial"], "7");
}

#[test]
fn an_apps_hard_check_applies_to_a_case_with_checks_of_its_own() {
    let project =
        repository(1, "checks = [{ type = 'not_contains', value = 'no', criterion = 'leak', hard = true }]");
    project.write_jsonl(
        "golden.jsonl",
        [results::merged(case(0), &json!({ "checks": [{ "type": "contains", "value": "o" }] }))],
    );
    break_cases(&project, 0..1);
    assert_has(&run(&project, "pr")["reasons"], json!([{ "kind": "hard_check", "criterion": "leak" }]));
}

#[test]
fn a_new_judge_scores_the_baselines_outputs_too() {
    let server = Server::new(|request| {
        let text = request.to_string();
        completion(if text.contains("Be strict.") && text.contains("question 1") {
            "Curt.\nFAIL"
        } else {
            "Fine.\nPASS"
        })
    });
    let settings =
        |rubric| format!("checks = [{{ type = 'judge', name = 'tone' }}]\n{}", judge(&server, rubric));
    let project = with_a_baseline(&settings("Be kind."));
    branch(&project, "strict");
    configure(&project, &settings("Be strict."));
    commit(&project);
    assert_has(&project.json(&["run", "--dry-run"]), json!({ "app_calls": 20, "judge_calls": 40 }));
    // Questions 1 and 10 to 19 fail on both sides.
    let gate = run(&project, "pr");
    assert_has(
        &gate,
        json!({ "gate": "pass", "passed": 9, "vs_baseline": { "paired": 20, "broken": 0, "changed": 0 } }),
    );
    assert_eq!(warning(&gate, "judge_changed")["rescored"], true);
}

#[test]
fn a_looser_check_earns_no_fixes() {
    let project = repository(20, "checks = [{ type = 'regex', pattern = '^ok$' }]");
    break_cases(&project, 0..10);
    commit(&project);
    run(&project, "good");
    configure(&project, "checks = [{ type = 'regex', pattern = '^(ok|no)$' }]");
    (10..18).for_each(|number| drop(project.write(&format!("wrong/c{number}"), "worse\n")));
    assert_has(&run(&project, "pr"), json!({ "gate": "fail", "vs_baseline": { "broken": 8, "fixed": 0 } }));
}

#[test]
fn a_break_and_its_revert_are_not_flakiness() {
    let project = with_a_baseline("prompt = 'app.sh'");
    for (id, is_broken) in [("break", true), ("revert", false), ("again", true), ("twice", true)] {
        if is_broken {
            break_cases(&project, 0..10)
        } else {
            mend_cases(&project, 0..10)
        }
        commit(&project);
        assert_eq!(run(&project, id)["attempts"], 20);
    }
    assert_says(project.text(&["rerun", "twice", "--only", "flaky"]), "no flaky cases");
}

#[test]
fn a_rerun_of_the_broken_cases_is_no_test_of_a_regression() {
    let project = with_a_baseline("");
    break_cases(&project, 0..10);
    run(&project, "pr");
    let again = project.json(&["rerun", "pr", "--only", "broken"]);
    assert_eq!(kinds(&again), ["failing_on_rerun"]);
    assert_has(&again["vs_baseline"]["by_criterion"], json!([{ "broken": 10, "regressed": false }]));
}

#[test]
fn the_overview_shows_main_after_a_bad_branch() {
    let project = with_a_baseline("");
    branch(&project, "bad");
    break_cases(&project, 0..10);
    commit(&project);
    run(&project, "pr");
    let [app] = &project.workbench().overview().unwrap()[..] else { panic!() };
    assert_eq!(
        (&*app.latest.meta.run_id, &*app.newest.meta.run_id, &app.trend[..]),
        ("good", "pr", &[1.0][..])
    );
}

#[test]
fn a_stopped_run_is_not_resumed_after_an_uncommitted_edit() {
    let project = repository(20, "");
    // The app names no cost, so a limit stops it at once.
    assert_eq!(project.json(&["run", "--run-id", "half", "--max-cost", "1"])["status"], "partial");
    break_cases(&project, 10..20);
    assert_says(project.error(&["run", "--resume", "half"]), "have changed since half began");
    git(&project, &["reset", "--hard"]);
    assert_has(&project.json(&["run", "--resume", "half"]), json!({ "status": "finished", "passed": 20 }));
}

/// Release 0.1.0 wrote the fixture: a good run, two with an uncommitted break, and a trial. It
/// compared `edited-again` with `edited`, and so recorded a pass.
#[test]
fn runs_of_format_1_are_judged_by_what_they_recorded() {
    let project = Project::new();
    project.copy_in(&crate::support::repository("tests/fixtures/flags-in-labels"), ".flipside");
    let row = |number| json!({ "case_id": super::repository::id(number), "scores": [{ "criterion": "exact", "verdict": false }] });
    project.import(with((0..8).map(row).collect(), json!({ "run_id": "pr", "branch": "fix" })));
    let gate = project.json(&["gate", "pr"]);
    assert_fails_against(&gate, "good", 8);
    let departures = ["trial", "uncommitted_edits", "uncommitted_edits"]
        .map(|departure| json!({ "departure": departure }));
    assert_has(&gate["passed_over"], json!(departures));
    let recorded = project.json(&["sql", "SELECT recorded_gate, recorded_rules FROM runs WHERE run_id IN ('edited-again', 'pr') ORDER BY run_id"]);
    assert_has(
        &recorded,
        json!([{ "recorded_gate": "pass", "recorded_rules": 1 }, { "recorded_gate": "fail", "recorded_rules": 2 }]),
    );
}

#[test]
fn a_pull_requests_job_cannot_publish_its_cases_to_every_branch() {
    let project = Project::new();
    let import = |cases: usize| {
        project.write_jsonl("cases.jsonl", (0..cases).map(case));
        let mut command = project.command(&["import", "--kind", "cases", "cases.jsonl"]);
        Output::from(command.env("GITHUB_BASE_REF", "main").output().unwrap())
    };
    assert_eq!([import(3).code, import(3).code], [0, 0]);
    assert_says(import(4).stderr, "on every branch");
    assert_eq!(project.json(&["golden", "health"])["cases"], 3);
}

#[test]
fn a_changed_check_or_threshold_is_named_and_a_mistyped_check_blocks() {
    let leak = |word, hard| {
        format!("checks = [{{ type = 'not_contains', value = '{word}', criterion = 'leak', hard = {hard} }}]")
    };
    let project = with_a_baseline(&leak("no", true));
    branch(&project, "edits");
    for (id, settings) in [("blind", leak("noo", true)), ("soft", leak("no", false))] {
        configure(&project, &settings);
        assert_eq!(warning(&run(&project, id), "check_changed")["criterion"], "leak");
    }
    configure(&project, &(leak("o", false) + "\nthresholds.z = 2.5"));
    let gate = run(&project, "mistyped");
    assert_fails_against(&gate, "good", 20);
    assert_has(
        warning(&gate, "threshold_changed"),
        json!({ "name": "z", "baseline": 1.96, "candidate": 2.5 }),
    );
    assert_says(project.error(&["gate", "mistyped", "--baseline", "latest"]), "its own baseline");
}

#[test]
fn a_branch_is_not_told_that_its_own_failure_is_mains() {
    let project = with_a_baseline(
        "checks = [{ type = 'exact' }, { type = 'not_contains', value = 'secret', hard = true }]",
    );
    break_cases(&project, 0..8);
    commit(&project);
    run(&project, "red");
    branch(&project, "leak");
    project.write("wrong/c00", "secret\n");
    let gate = run(&project, "pr");
    assert_eq!(warning(&gate, "main_fails_too")["case_ids"].as_array().unwrap().len(), 7);
    assert_says(&gate["next_step"], "hard check cannot be accepted");
}

#[test]
fn doctor_names_a_stopped_run_that_is_damaged() {
    let project = repository(20, "");
    project.text(&["run", "--max-cost", "1"]);
    let journal = project
        .files(".flipside/journal")
        .into_iter()
        .find(|path| path.extension().is_some_and(|end| end == "run"))
        .unwrap();
    std::fs::write(&journal, std::fs::read_to_string(&journal).unwrap().replacen("shop", "shoq", 1)).unwrap();
    let checkup = project.run(&["doctor"]);
    assert!(checkup.code == 2 && checkup.stdout.contains(".run is damaged"), "{}", checkup.stdout);
    project.text(&["doctor", "--set-aside"]);
    assert_eq!(project.json(&["runs"]), json!([]));
}
