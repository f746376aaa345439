//! Drawing answers for a judge, having it score them, and drift.

use serde_json::{Value, json};

use super::{column, give_a_judge, import, label, logged};
use crate::support::{Project, assert_close, assert_has};

/// Every fourth answer is a blunder that its user corrected, and every second one is terse.
fn traced(count: usize) -> Project {
    let project = Project::new();
    let trace = |index: usize| {
        let output = ["A terse blunder.", "A full answer.", "A terse answer.", "A full answer."][index % 4];
        let correction = index.is_multiple_of(4).then_some("The user knew better.");
        json!({ "trace_id": format!("t{index:03}"), "input": format!("Question {index}?"), "output": output, "corrected": correction })
    };
    import(&project, "traces", (0..count).map(trace));
    give_a_judge(&project, "blunder", "grader-1-march");
    project
}

fn label_truly(project: &Project, ids: impl IntoIterator<Item = String>) {
    let truth = |id: &str| if id[1..].parse::<usize>().unwrap().is_multiple_of(4) { "FAIL" } else { "PASS" };
    import(project, "labels", ids.into_iter().map(|id| label(&id, truth(&id), "first")));
}

#[test]
fn a_draw_that_is_labelled_calibrates_the_judge() {
    let project = traced(240);
    assert_has(
        &project.json(&["judge", "draw", "helpful"]),
        json!({ "drawn": 100, "scoring": { "scored": 100 } }),
    );
    assert!(!logged(&project, "judged.jsonl").contains("knew better"));
    let drawn = project.json(&["review", "--judge", "helpful"]);
    assert!(
        drawn
            .as_array()
            .unwrap()
            .iter()
            .all(|entry| entry["scores"] == json!([]) && entry["corrected"] == false)
    );
    assert_has(
        &project.json(&["judge", "calibration", "helpful"]),
        json!({ "status": "uncalibrated", "cases": 0 }),
    );

    label_truly(&project, column(&drawn, "target_id").into_iter().map(String::from));
    assert_has(
        &project.json(&["judge", "calibration", "helpful"]),
        json!({ "status": "trusted", "cases": 100, "kappa": 1.0 }),
    );
    assert_has(&project.json(&["judge", "score", "helpful"]), json!({ "scored": 0 }));

    project.write("flipside.toml", logged(&project, "flipside.toml").replace("Be right.", "Be exact."));
    assert_eq!(column(&project.json(&["judge", "list"]), "status"), ["uncalibrated", "trusted"]);
    assert_has(&project.json(&["judge", "score", "helpful"]), json!({ "scored": 100 }));
    assert_has(&project.json(&["judge", "compare", "helpful"]), json!({ "shift": { "paired": 100 } }));
}

fn drift(project: &Project, flags: &[&str]) -> (i32, Value) {
    let output = project.run(&[&["judge", "drift", "helpful", "--json"], flags].concat());
    (output.code, output.json())
}

#[test]
fn a_shift_on_the_anchors_is_drift_until_it_is_accepted() {
    let project = traced(50);
    assert!(project.error(&["judge", "drift", "helpful"]).contains("no labelled answers"));
    label_truly(&project, (0..50).map(|index| format!("t{index:03}")));
    assert_eq!([drift(&project, &[]).0, drift(&project, &[]).0], [0, 0]);
    assert_eq!(logged(&project, "judged.jsonl").lines().count(), 100);

    give_a_judge(&project, "terse", "grader-1-march");
    let (code, found) = drift(&project, &[]);
    // Twelve terse answers that are right now fail, and nothing else moves: 2 / 2^12.
    assert_eq!((code, found["lost"].as_array().unwrap().len()), (1, 12));
    assert_close(&found["p"], 2.0 / 4096.0, 1e-9);
    assert_eq!([drift(&project, &[]).0, drift(&project, &["--reset"]).0, drift(&project, &[]).0], [1, 0, 0]);
}

#[test]
fn errors_in_both_directions_do_not_cancel_out() {
    let project = traced(48);
    label_truly(&project, (0..48).map(|index| format!("t{index:03}")));
    assert_eq!(drift(&project, &[]).0, 0);
    // It now passes the twelve blunders, and fails the twelve terse answers that are right.
    give_a_judge(&project, "terse?answer", "grader-1-march");
    let (code, found) = drift(&project, &[]);
    assert_eq!((code, &found["p"]), (1, &json!(1.0)));
    assert_close(&found["agreement"]["p"], 2.0 / 2_f64.powi(24), 1e-12);
}

#[test]
fn another_reported_model_is_drift_and_a_broken_judge_is_an_error() {
    let project = traced(8);
    label_truly(&project, (0..8).map(|index| format!("t{index:03}")));
    assert_eq!(drift(&project, &[]).0, 0);
    give_a_judge(&project, "blunder", "grader-1-june");
    let (code, found) = drift(&project, &[]);
    assert_eq!(code, 1);
    assert_has(&found, json!({ "model_changed": true, "lost": [], "gained": [] }));
    project.write("judge.sh", "while read -r request; do echo '{\"output\": \"Hmm.\"}'; done");
    assert!(project.error(&["judge", "drift", "helpful"]).contains("gave no verdict"));
}

/// Each verdict of `helpful` costs $0.0035. It hangs from the call of number `hangs_at` on.
fn priced(project: &Project, hangs_at: usize) {
    project.write(
        "judge.sh",
        format!(
            r#"echo >> calls; [ $(wc -l < calls) -ge {hangs_at} ] && sleep 600
            echo '{{"output": "PASS", "tokens_in": 2500, "tokens_out": 200}}'"#
        ),
    );
    let settings = logged(project, "flipside.toml").replace("worker = true", "price_in = 1\nprice_out = 5");
    let more = "estimate = { tokens_in = 2500, tokens_out = 200 }\n[apps.desk]\nconcurrency = 1";
    project.write("flipside.toml", settings + more);
}

#[test]
fn drawing_scoring_and_drift_have_an_estimate_and_a_limit() {
    let project = traced(40);
    priced(&project, 1000);
    let estimate = project.json(&["judge", "draw", "helpful", "--size", "20", "--dry-run"]);
    assert_close(&estimate["cost_usd"], 0.07, 1e-9);
    assert_eq!(project.json(&["review", "--judge", "helpful"]), json!([]));
    let draw = project.json(&["judge", "draw", "helpful", "--size", "20", "--max-cost", "0.02"]);
    assert_has(&draw, json!({ "drawn": 20, "scoring": { "scored": 5, "left": 15 } }));
    assert_has(&project.json(&["judge", "score", "helpful", "--dry-run"]), json!({ "judge_calls": 15 }));
    assert_has(&project.json(&["judge", "score", "helpful", "--max-cost", "0.01"]), json!({ "scored": 2 }));
    label_truly(&project, (0..8).map(|index| format!("t{index:03}")));
    assert_has(&project.json(&["judge", "drift", "helpful", "--dry-run"]), json!({ "judge_calls": 8 }));
    assert!(project.error(&["judge", "drift", "helpful", "--max-cost", "0.011"]).contains("3 of 8 anchors"));
    assert_eq!(logged(&project, "calls").len(), 5 + 2 + 3);
}

#[test]
fn a_cancel_keeps_the_verdicts_that_were_paid_for() {
    let project = traced(10);
    priced(&project, 7);
    let mut draw =
        project.command(&["judge", "draw", "helpful"]).stderr(std::process::Stdio::null()).spawn().unwrap();
    crate::support::wait_until("the seventh call hangs", || logged(&project, "calls").len() == 7);
    rustix::process::kill_process(rustix::process::Pid::from_child(&draw), rustix::process::Signal::INT)
        .unwrap();
    assert_eq!(draw.wait().unwrap().code(), Some(130));
    assert_has(&project.json(&["judge", "score", "helpful", "--dry-run"]), json!({ "judge_calls": 4 }));
}
