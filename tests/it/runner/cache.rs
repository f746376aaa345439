//! The cache gives an answer only to exactly the request that earned it.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use flipside::{Progress, workbench::running::RunRequest};
use serde_json::json;

use super::{Server, assert_says, cases, commit, completion, configure, judge, output, set_cases, shop};
use crate::support::assert_has;

#[test]
fn each_repeat_is_its_own_call_and_its_own_entry() {
    let turn = AtomicUsize::new(0);
    let app = Server::new(move |_| output(["q1", "wrong"][turn.fetch_add(1, SeqCst) % 2]));
    let project = shop(&app.target(), cases(1));
    commit(&project);
    for _ in 0..2 {
        assert_has(&project.json(&["run", "--repeats", "3"]), json!({ "passed": 1, "flaky": 1 }));
        assert_eq!(app.calls(), 3);
    }
    assert_has(
        &project.json(&["runs"]),
        json!([{ "provenance": { "spent_usd": 0 } }, { "provenance": { "fresh": true } }]),
    );
}

#[test]
fn a_change_to_any_part_of_the_request_misses() {
    let app = Server::echo();
    let case =
        |pay: u32| vec![json!({ "case_id": "a", "input": "q", "context": { "pay": pay }, "expected": "q" })];
    let project = shop(&app.target(), case(21));
    project.write("one.txt", "Be brief.");
    project.write("two.txt", "Be kind.");
    commit(&project);
    let calls_for = |flags: &[&str]| {
        let before = app.calls();
        project.json(&[&["run"], flags].concat());
        app.calls() - before
    };
    assert_eq!([calls_for(&[]), calls_for(&[])], [1, 0]);
    set_cases(&project, case(22));
    assert_eq!([calls_for(&[]), calls_for(&[])], [1, 0]);
    for flags in [
        ["--model", "other"],
        ["--set", "temperature=1"],
        ["--prompt-file", "one.txt"],
        ["--prompt-file", "two.txt"],
    ] {
        assert_eq!([calls_for(&flags), calls_for(&flags)], [1, 0], "{flags:?}");
    }
    commit(&project);
    assert_eq!([calls_for(&[]), calls_for(&[])], [1, 0]);
    project.write("new.py", "");
    assert_eq!([calls_for(&[]), calls_for(&[])], [1, 1]);
    assert_says(project.run(&["run", "--dry-run"]).stderr, "uncommitted changes, as to new.py");
}

#[test]
fn no_commit_means_no_cache_and_neither_does_an_ignored_folder() {
    let app = Server::echo();
    let project = shop(&app.target(), cases(1));
    project.json(&["run"]);
    project.json(&["run"]);
    assert_eq!(app.calls(), 2);
    project.write("scratch/flipside.toml", format!("[apps.shop]\n{}", app.target()));
    project.write(".gitignore", "scratch\n");
    commit(&project);
    for _ in 0..2 {
        project.json(&["run", "--config", "scratch/flipside.toml"]);
    }
    assert_eq!(app.calls(), 4);
}

#[test]
fn fresh_attempts_never_read_a_warm_cache() {
    let (app, grader) = (Server::echo(), Server::new(|_| completion("Fine. PASS")));
    let project = shop(
        &(app.target() + "checks = [{ type = 'judge', name = 'tone' }]\n" + &judge(&grader, "Polite?")),
        cases(1),
    );
    commit(&project);
    project.json(&["run", "--repeats", "5"]);
    let workbench = project.workbench();
    let case = &workbench.golden_set("shop", None).unwrap().cases[0];
    let plan = workbench.plan_replay(&RunRequest::default(), case, 5).unwrap();
    assert_eq!(workbench.replay(&plan, &plan.budget(), &Progress::default()).unwrap().0.len(), 5);
    assert_eq!([app.calls(), grader.calls()], [10, 10]);
    project.json(&["run", "--no-cache"]);
    project.json(&["rerun", "latest"]);
    assert_eq!([app.calls(), grader.calls()], [12, 12]);
}

#[test]
fn errors_are_not_cached() {
    let turn = AtomicUsize::new(0);
    let app = Server::new(move |_| {
        super::reply(if turn.fetch_add(1, SeqCst) == 0 {
            json!({ "error": "down" })
        } else {
            json!({ "output": "q1", "error": "" })
        })
    });
    let project = shop(&app.target(), cases(1));
    commit(&project);
    assert_has(&project.json(&["run"]), json!({ "errors": 1 }));
    assert_has(&project.json(&["run"]), json!({ "passed": 1 }));
}

#[test]
fn a_new_rubric_reruns_the_judge_and_not_the_app() {
    let app = Server::echo();
    let grader = Server::new(|request| {
        completion(if request.to_string().contains("Strict") { "Curt. FAIL" } else { "Fine. PASS" })
    });
    let settings = |rubric| {
        app.target()
            + "checks = [{ type = 'judge', name = 'tone' }]\n"
            + &judge(&grader, rubric).replace("rubric = ", "rubric_file = ")
    };
    let outside = crate::support::Project::new();
    let rubric = outside.write("rubric.txt", "Polite?");
    let project = shop("", cases(2));
    configure(&project, &settings(rubric.to_str().unwrap()));
    commit(&project);
    for _ in 0..2 {
        assert_has(&project.json(&["run"]), json!({ "passed": 2 }));
        assert_eq!([app.calls(), grader.calls()], [2, 2]);
        assert_has(
            &super::attempt(&project, "c1"),
            json!({ "scores": [{ "verdict": "PASS", "reason": "Fine." }] }),
        );
    }
    outside.write("rubric.txt", "Strict.");
    let stricter = project.json(&["run"]);
    assert_eq!(stricter["passed"], 0);
    assert_says(&stricter["warnings"], "judge_changed");
    assert_eq!([app.calls(), grader.calls()], [2, 4]);
}

#[test]
fn a_url_is_cached_only_where_the_app_says_so() {
    let app = Server::echo();
    let project = shop(&format!("target = {{ url = '{}' }}", app.url()), cases(1));
    commit(&project);
    project.json(&["run"]);
    project.json(&["run"]);
    assert_eq!(app.calls(), 2);
}

#[test]
fn a_program_is_called_again_in_another_environment_or_for_a_damaged_entry() {
    let project = shop("target = { command = ['sh', 'app.sh'] }", cases(1));
    project.write("app.sh", r#"echo "{\"output\": \"$SHOP_ANSWER\"}""#);
    commit(&project);
    let run_with = |answer: &str| {
        project.command(&["run"]).env("SHOP_ANSWER", answer).output().unwrap();
        project.json(&["sql", "SELECT output, cached FROM results ORDER BY created_at DESC LIMIT 1"])[0]
            .take()
    };
    assert_eq!(run_with("q1"), json!({ "output": "q1", "cached": false }));
    assert_eq!(run_with("q1"), json!({ "output": "q1", "cached": true }));
    assert_eq!(run_with("q2"), json!({ "output": "q2", "cached": false }));
    for entry in project.files(".flipside/cache") {
        std::fs::write(&entry, std::fs::read_to_string(&entry).unwrap().replace("q1", "q3")).unwrap();
    }
    assert_eq!(run_with("q1"), json!({ "output": "q1", "cached": false }));
}
