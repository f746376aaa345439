//! A judge against people.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::{calibrate, column, import, label, scored};
use crate::support::{Project, assert_close, assert_has, corpus, results};

fn calibration(project: &Project) -> Value {
    project.json(&["judge", "calibration", "helpful"])
}

#[test]
fn the_worked_example_gives_its_figures() {
    let project = Project::new();
    calibrate(&project, "v1", [76, 4, 6, 14]);
    let found = calibration(&project);
    let missed: Vec<_> = (80..86).map(|index| format!("t{index:03}")).collect();
    assert_has(
        &found,
        json!({
            "judge_version": "v1", "cases": 100, "agreement": 0.9, "fail_recall": 0.7, "human_kappa": null,
            "status": "untrusted", "missed_failures": missed,
        }),
    );
    assert_close(&found["kappa"], 0.675, 5e-4);
    // Wilson, for 14 of 20.
    assert_close(&found["fail_recall_interval"][0], 0.4810, 1e-4);
    insta::assert_snapshot!(project.text(&["judge", "calibration", "helpful"]));

    let viewed = project.json(&[
        "sql",
        "SELECT calibrations.* FROM calibrations JOIN judges USING (judge_id, judge_version, status)",
    ]);
    assert_has(
        &viewed,
        json!([{ "status": "untrusted", "cases": 100, "kappa": found["kappa"], "missed_failures": missed }]),
    );
}

#[test]
fn status_turns_at_its_thresholds() {
    let status = |counts, settings: &str| {
        let project = Project::new();
        project.write("flipside.toml", format!("[apps.desk.thresholds]\n{settings}"));
        calibrate(&project, "v1", counts);
        calibration(&project)["status"].clone()
    };
    assert_eq!(status([80, 0, 4, 16], ""), "trusted");
    assert_eq!(status([79, 0, 0, 20], ""), "uncalibrated");
    assert_eq!(status([81, 0, 0, 19], ""), "uncalibrated");
    // Full recall, and a kappa of 0.545.
    assert_eq!(status([60, 20, 0, 20], ""), "untrusted");
    assert_eq!(status([76, 4, 6, 14], "judge_recall = 0.7"), "trusted");
}

#[test]
fn the_newest_label_counts_and_a_tie_is_a_dispute() {
    let project = Project::new();
    import(&project, "online", ["a", "b", "c", "d"].map(|id| scored(id, 0, "PASS", json!({}))));
    #[rustfmt::skip]
    import(&project, "labels", [
        label("a", "PASS", "first"), label("a", "FAIL", "first"),
        label("b", "PASS", "first"), label("b", "FAIL", "second"),
        label("c", "FAIL", "first"), label("c", "PASS", "second"), label("c", "PASS", "third"),
    ]);
    assert_has(
        &calibration(&project),
        json!({ "cases": 2, "missed_failures": ["a"], "disputes": ["b"], "human_cases": 2 }),
    );
}

#[test]
fn labels_may_come_before_the_scores_that_they_are_about() {
    let project = Project::new();
    project.write_jsonl("labels.jsonl", [label("a", "FAIL", "first"), label("pr:c000", "FAIL", "first")]);
    project.json(&["import", "labels.jsonl", "--kind", "labels"]);
    import(&project, "online", [scored("a", 0, "PASS", json!({}))]);
    project.import(results::run("pr", 1, vec![judged_case("helpful@v1")]));
    assert_has(&calibration(&project), json!({ "cases": 2, "missed_failures": ["a", "pr:c000"] }));
}

#[test]
fn a_label_under_another_rubric_does_not_count() {
    let project = Project::new();
    let verdict =
        |id| json!({ "target_id": id, "judge_id": "helpful", "verdict": "FAIL", "rubric_version": "r2" });
    import(&project, "verdicts", ["a", "b", "c"].map(verdict));
    let under =
        |id, rubric: Value| results::merged(label(id, "FAIL", "first"), &json!({ "rubric_version": rubric }));
    import(&project, "labels", [under("a", "r1".into()), under("b", "r2".into()), under("c", Value::Null)]);
    assert_has(&calibration(&project), json!({ "cases": 2, "kappa": null }));
}

#[test]
fn versions_are_compared_on_the_same_labels() {
    let project = Project::new();
    calibrate(&project, "v1", [76, 4, 6, 14]);
    calibrate(&project, "v2", [76, 4, 0, 20]);
    assert_eq!(column(&project.json(&["judge", "list"]), "status"), ["trusted", "untrusted"]);
    let compared = project.json(&["judge", "compare", "helpful"]);
    // Six gains and no loss: 2 / 2^6.
    assert_has(
        &compared,
        json!({ "before": { "fail_recall": 0.7 }, "after": { "fail_recall": 1.0 }, "shift": { "paired": 100, "lost": [] } }),
    );
    assert_close(&compared["shift"]["p"], 0.03125, 1e-9);
    assert!(project.error(&["judge", "calibration", "helpful", "--version", "v3"]).contains("v2, v1"));
    assert!(project.error(&["judge", "calibration", "kind"]).contains("The judges are helpful."));
}

fn judged_case(scorer_version: &str) -> Value {
    json!({ "case_id": "c000", "output": "x", "scores": [{ "criterion": "correct", "verdict": "PASS", "scorer_version": scorer_version }] })
}

#[test]
fn a_gate_says_when_its_judge_is_not_trusted() {
    let project = Project::new();
    calibrate(&project, "v1", [76, 4, 6, 14]);
    calibrate(&project, "v2", [76, 4, 0, 20]);
    let doubt = |version: &str| {
        project.write_jsonl("run.jsonl", [judged_case(version)]);
        let warnings = project.json(&["gate", "run.jsonl"])["warnings"].as_array().unwrap().clone();
        warnings
            .into_iter()
            .find(|warning| warning["kind"] == "judge_not_trusted")
            .map(|warning| warning["status"].clone())
    };
    assert_eq!(doubt("helpful@v1"), Some("untrusted".into()));
    assert_eq!(doubt("helpful@v3"), Some("uncalibrated".into()));
    assert_eq!([doubt("helpful@v2"), doubt("v2")], [None, None]);
}

/// The figures are those of the published labels of Kamalloo et al. (2023), joined on question and answer.
#[test]
#[ignore = "needs FLIPSIDE_CORPUS"]
fn gpt_4_and_two_annotators_on_nq301() {
    let rows = |name: &str| -> Vec<csv::StringRecord> {
        let reader = csv::ReaderBuilder::new().delimiter(b'\t').flexible(true).from_path(corpus(name));
        reader.unwrap().into_records().map(Result::unwrap).collect()
    };
    let (human, judge) = (rows("public/nq301/NQ301_human.tsv"), rows("public/nq301/NQ301_gpt-4.tsv"));
    let judged: HashMap<_, _> = judge.iter().map(|row| ((&row[1], &row[2]), &row[3])).collect();
    let (mut labels, mut verdicts) = (Vec::new(), Vec::new());
    for (index, row) in human.iter().enumerate() {
        let id = format!("row-{index}");
        let given = row.iter().enumerate().skip(4).filter(|(_, word)| !word.is_empty());
        labels.extend(given.map(|(column, word)| label(&id, word, &format!("annotator{}", column - 3))));
        let verdict = judged.get(&(&row[1], &row[2]));
        verdicts
            .extend(verdict.map(|word| json!({ "target_id": id, "judge_id": "helpful", "verdict": word })));
    }
    let project = Project::new();
    import(&project, "labels", labels);
    import(&project, "verdicts", verdicts);
    let found = calibration(&project);
    assert_close(&found["kappa"], 0.695, 5e-4);
    assert_close(&found["human_kappa"], 0.735, 5e-4);
    assert_has(&found, json!({ "cases": 1487, "human_cases": 1483, "status": "trusted" }));
}
