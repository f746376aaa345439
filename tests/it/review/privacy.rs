//! Personal data reaches no file of the workspace, by any way in.

use parquet::file::reader::{FileReader, SerializedFileReader};
use serde_json::json;

use super::{give_a_judge, import, label, logged, scored};
use crate::support::{Project, results::merged};

const PRIVATE: [&str; 5] = [
    "pat.doe@example.org",
    "+1 415 555 0132",
    "4111 1111 1111 1111",
    "GB82 WEST 1234 5698 7654 32",
    "203.0.113.77",
];

/// Parquet is compressed, so its values are decoded too.
fn contents(project: &Project) -> String {
    let mut all = String::new();
    for path in project.files(".flipside") {
        let bytes = bytes::Bytes::from(std::fs::read(path).unwrap());
        all += &String::from_utf8_lossy(&bytes);
        if let Ok(parquet) = SerializedFileReader::new(bytes) {
            all.extend(parquet.get_row_iter(None).unwrap().map(|row| row.unwrap().to_string()));
        }
    }
    all
}

#[test]
fn raw_values_are_in_no_file_and_reach_no_judge() {
    let project = Project::new();
    give_a_judge(&project, "blunder", "grader-1");
    let text = |place: &str| format!("In the {place}: {}.", PRIVATE.join(", then "));
    let texts =
        json!({ "input": text("input"), "output": text("output"), "context": { "crm": text("context") } });
    import(&project, "traces", [merged(json!({ "trace_id": "a", "corrected": text("correction") }), &texts)]);
    import(&project, "online", [scored("b", 0, "FAIL", merged(json!({ "reason": text("score") }), &texts))]);
    import(
        &project,
        "labels",
        [json!({ "target_id": "b", "label": "FAIL", "labeller": "first", "note": text("imported note") })],
    );
    import(
        &project,
        "verdicts",
        [json!({ "target_id": "b", "judge_id": "other", "verdict": "FAIL", "reason": text("verdict") })],
    );
    import(
        &project,
        "overrides",
        [
            json!({ "target_id": "a", "criterion": "answer", "corrected": text("override"), "reason": text("reason") }),
        ],
    );
    project.json(&["label", "a", "FAIL", "--note", &text("note")]);
    project.json(&["override", "a", "answer", &text("typed override"), "--reason", "wrong_assessment"]);
    project.json(&["fix", "a", "--expected", &text("expected value")]);
    project.json(&["judge", "drift", "helpful"]);

    let (stored, judged) = (contents(&project), logged(&project, "judged.jsonl"));
    let places = [
        "input",
        "output",
        "context",
        "correction",
        "score",
        "imported note",
        "verdict",
        "override",
        "reason",
        "note",
        "typed override",
        "expected value",
    ];
    for place in places {
        assert!(
            stored.contains(&format!("In the {place}: ")),
            "the {place} was not found, so it was not searched"
        );
    }
    assert!(judged.contains("In the output: "));
    for value in PRIVATE {
        assert!(!stored.contains(value) && !judged.contains(value), "{value} got through");
    }
}

#[test]
fn every_kind_keeps_its_other_columns_as_masked_metadata() {
    let project = Project::new();
    let (at, of_release) = ("2026-03-02T09:00:00Z", "r1");
    #[rustfmt::skip]
    let kinds = [
        ("traces", "traces", json!({ "trace_id": "t", "input": "a", "output": "b" })),
        ("online", "online_scores", scored("t", 1, "PASS", json!({}))),
        ("releases", "releases", json!({ "release": of_release, "run_id": "x" })),
        ("outcomes", "outcomes", json!({ "release": of_release, "arm": "control", "user_id": "u", "success": true })),
        ("incidents", "incidents", json!({ "incident_id": "i", "release": of_release, "at": at })),
        ("labels", "labels", label("t", "PASS", "first")),
        ("verdicts", "stored_verdicts WHERE judge_id = 'j'", json!({ "target_id": "t", "judge_id": "j", "verdict": "PASS" })),
        ("overrides", "overrides", json!({ "target_id": "t", "criterion": "c", "corrected": "d", "reason": "other" })),
    ];
    for (kind, view, row) in kinds {
        let others = json!({ "country": "NO", "contact": "kim@example.com", "password": "hunter2hunter2" });
        import(&project, kind, [merged(row, &others)]);
        let stored = project.json(&["sql", &format!("SELECT metadata FROM {view}")]).to_string();
        assert!(
            stored.contains("NO") && !stored.contains("kim@") && !stored.contains("hunter2"),
            "{kind}: {stored}"
        );
    }
}

#[test]
fn a_result_files_secrets_are_in_no_file_and_no_export() {
    let project = Project::new();
    let (shaped, known) = (format!("ghp_{}", "a1B2".repeat(9)), "plain-words-only");
    let score =
        json!({ "criterion": "c", "verdict": "FAIL", "expected": "x", "actual": known, "reason": shaped });
    let rows = [
        json!({ "case_id": "a", "error": format!("401 for {shaped} at postgres://app:swordfish@db/x") }),
        json!({ "case_id": "b", "output": { "env": [known] }, "scores": [score], "header": "Authorization: Token f3a9c1d7e5" }),
    ];
    project.write_jsonl("run.jsonl", rows);
    for args in [&["import", "run.jsonl"][..], &["export", "run.jsonl", "--to", "run.json"]] {
        assert!(project.command(args).env("SHOP_PASSWORD", known).output().unwrap().status.success());
    }
    let written = contents(&project) + &logged(&project, "run.json");
    assert!(written.contains("401 for [secret] at postgres://app:[secret]@db/x"));
    for secret in [&shaped, known, "swordfish", "f3a9c1d7e5"] {
        assert!(!written.contains(secret), "{secret} got through");
    }
    project.text(&["doctor"]);
}

#[test]
fn what_corrects_a_runs_case_is_a_right_answer_and_is_not_masked() {
    let project = Project::new();
    project.import([
        json!({ "run_id": "r", "case_id": "c", "input": "Hotline?", "output": "None.", "verdict": "FAIL" }),
    ]);
    let given =
        project.json(&["override", "r:c", "answer", "1-800-555-0199", "--reason", "wrong_assessment"]);
    assert_eq!(given["corrected"], "1-800-555-0199");
}
