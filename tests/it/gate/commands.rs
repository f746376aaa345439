use std::process::Stdio;

use serde_json::json;

use crate::support::{
    Project, assert_has,
    results::{cases, flipping, repeated, run, with},
};

fn regression() -> Project {
    let (project, [baseline, candidate]) = (Project::new(), flipping(9, 1, 40));
    let fields = |version| json!({ "prompt_version": version, "tags": ["en"], "trace_id": "t1", "cost_usd": 0.01, "latency_ms": 700 });
    project.import(
        [with(run("main-1", 1, baseline), fields("v1")), with(run("pr-2", 2, candidate), fields("v2"))]
            .concat(),
    );
    project
}

#[test]
fn each_command_reads_well() {
    let project = regression();
    let commands: [&[&str]; 5] = [
        &["runs"],
        &["gate", "latest"],
        &["report", "pr"],
        &["case", "c000"],
        &["search", "answer", "--limit", "2"],
    ];
    let transcript: String = commands
        .iter()
        .map(|args| format!("$ flipside {}\n{}\n", args.join(" "), project.text(args)))
        .collect();
    insta::assert_snapshot!(transcript);
}

#[test]
fn flips_show_both_outputs_broken_first() {
    let flips = regression().json(&["flips", "pr-2"]);
    let scores = json!([{ "criterion": "correct", "verdict": "FAIL" }]);
    let first = json!({ "case_id": "c000", "flip": "broken", "baseline_output": "answer P", "candidate_output": "answer F", "scores": scores, "trace_id": "t1" });
    assert_has(&flips[0], first);
    assert_has(&flips[9], json!({ "case_id": "c009", "flip": "fixed" }));
}

#[test]
fn files_need_no_workspace_and_leave_nothing_behind() {
    let (project, temp, [baseline, candidate]) = (Project::new(), Project::new(), flipping(2, 0, 4));
    project.write_jsonl("a/results.jsonl", baseline);
    project.write_jsonl("b/results.jsonl", candidate);
    let run = |args: &[&str]| {
        String::from_utf8(project.command(args).env("TMPDIR", temp.path("")).output().unwrap().stdout)
            .unwrap()
    };
    assert!(run(&["flips", "b/results.jsonl", "--baseline", "a/results.jsonl"]).contains("2 broke"));
    assert!(run(&["open", "a/results.jsonl", "b/results.jsonl"]).contains("b against a"));
    assert!(
        run(&["case", "c000", "a/results.jsonl", "b/results.jsonl"])
            .contains("Passed in 1 of its last 2 runs")
    );
    assert!(run(&["sql", "SELECT count(*) * 100 FROM results", "a/results.jsonl"]).contains("400"));
    assert_eq!((project.files("").len(), temp.files("").len()), (2, 0));
}

#[test]
fn a_file_of_several_runs_asks_which() {
    let project = Project::new();
    project.write_jsonl("both.jsonl", [run("one", 1, cases("PP")), run("two", 2, cases("PF"))].concat());
    assert!(project.error(&["report", "both.jsonl"]).contains("'both.jsonl#two'"));
    assert_eq!(
        project.json(&["gate", "both.jsonl#two", "--baseline", "both.jsonl#one"])["vs_baseline"]["broken"],
        1
    );
}

#[test]
fn importing_twice_changes_nothing_and_keeps_every_repeat() {
    let project = Project::new();
    let mut rows = repeated("PFP");
    rows.iter_mut()
        .enumerate()
        .for_each(|(repeat, row)| row["scores"][0]["reason"] = format!("reason {repeat}").into());
    let first = project.import(rows.clone());
    let files = project.files("");
    assert_has(
        &project.import(rows),
        json!({ "rows": 3, "runs": first["runs"], "unchanged": first["runs"] }),
    );
    assert_eq!(project.files(""), files);

    let attempts = [0, 1, 2].map(|repeat| json!({ "scores": [{ "reason": format!("reason {repeat}") }] }));
    assert_has(
        &project.json(&["case", "c000"]),
        json!({ "runs": [{ "passed": true, "flaky": true, "attempts": attempts }] }),
    );
}

#[test]
fn a_taken_id_or_a_bad_file_stores_nothing_at_all() {
    let project = regression();
    let files = project.files(".flipside");
    project.write_jsonl("good.jsonl", run("fresh", 3, cases("P")));
    project.write_jsonl("clash.jsonl", run("pr-2", 2, cases("P")));
    project.write("bad.jsonl", "{\"case_id\": \"a\", \"verdict\": \"PASS\"}\n{\"case_id\": \n");
    assert!(
        project
            .error(&["import", "good.jsonl", "clash.jsonl"])
            .contains("already a run `pr-2` with other results")
    );
    assert!(project.error(&["import", "good.jsonl", "bad.jsonl"]).contains("bad.jsonl"));
    assert_eq!(project.files(".flipside"), files);
}

#[test]
fn names_that_find_no_one_run_say_what_to_do() {
    let project = regression();
    project.import(with(run("pr-3", 3, cases("P")), json!({ "app": "other" })));
    assert!(project.error(&["report", "pr"]).contains("begins 2 run ids"));
    assert_eq!(project.json(&["report", "pr", "--app", "qa"])["run_id"], "pr-2");
    assert!(project.error(&["report", "latest"]).contains("--app: other, qa"));
    assert!(project.error(&["report", "nothing"]).contains("flipside runs"));
    assert!(Project::new().error(&["report", "latest"]).contains("flipside import"));
}

#[test]
fn flips_that_cancel_out_still_show_in_the_overview() {
    let project = Project::new();
    for (app, after) in [("a", "PF"), ("b", "FP"), ("c", "PF")] {
        let rows =
            [run(&format!("{app}1"), 1, cases("PF")), run(&format!("{app}2"), 2, cases(after))].concat();
        project.import(with(rows, json!({ "app": app })));
    }
    let latest = |id, flips| json!({ "run_id": id, "pass_rate": 0.5, "gate_detail": { "broken": flips, "fixed": flips } });
    assert_has(&project.json(&["open"]), json!([latest("a2", 0), latest("b2", 1), latest("c2", 0)]));
}

#[test]
fn escapes_in_results_are_shown_and_not_obeyed() {
    let project = Project::new();
    let hostile =
        json!({ "case_id": "\u{1b}[2Ja", "output": "\u{1b}]0;title\u{7}\u{202e}end", "tags": ["\u{9b}31m"] });
    project.import(
        [run("a", 1, with(cases("P"), hostile.clone())), run("b", 2, with(cases("F"), hostile))].concat(),
    );
    for args in [
        &["flips", "b"][..],
        &["gate", "b"],
        &["report", "b"],
        &["sql", "FROM results"],
        &["search", "title"],
    ] {
        assert!(!project.text(args).contains(['\u{1b}', '\u{7}', '\u{9b}', '\u{202e}']), "{args:?}");
    }
    assert!(project.text(&["flips", "b"]).contains("␛]0;title␇<U+202E>end"));
    assert_eq!(project.json(&["flips", "b"])[0]["candidate_output"], "\u{1b}]0;title\u{7}\u{202e}end");
}

#[test]
fn a_closed_pipe_is_quiet_and_keeps_the_verdict() {
    let project = regression();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = project.command(&["gate", "pr-2"]).stdout(Stdio::from(writer)).output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(1), Vec::new()));
}

#[test]
fn search_finds_the_newest_outputs_first_and_minds_capitals() {
    let project = regression();
    assert_has(
        &project.json(&["search", "answer f", "--limit", "1"]),
        json!([{ "run_id": "pr-2", "case_id": "c000", "excerpt": "answer F" }]),
    );
    assert_eq!(project.json(&["search", "answer f"]).as_array().unwrap().len(), 10);
    assert_eq!(project.json(&["search", "Answer F"]), json!([]));
}

#[test]
fn runs_of_different_sizes_compare_their_cost_for_each_attempt() {
    let (project, cost) = (Project::new(), json!({ "cost_usd": 0.01 }));
    project.import(with([run("full", 1, cases("PPPP")), run("part", 2, cases("P"))].concat(), cost));
    assert!(project.text(&["gate", "part"]).contains("Cost of 1,000 attempts $10.00 → $10.00."));
}
