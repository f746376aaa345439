//! Golden sets: their versions, their health and their leaks.

mod file;
mod health;
mod leaks;
mod merging;
mod sheets;
mod versions;
mod writing;

use serde_json::{Value, json};

use crate::support::{Project, results};

/// Imports the next version of the golden set of `qa`.
#[track_caller]
pub fn import_cases(project: &Project, cases: impl IntoIterator<Item = Value>) -> Value {
    project.write_jsonl("cases.jsonl", cases);
    project.json(&["import", "--kind", "cases", "--app", "qa", "cases.jsonl"])
}

/// The case whose results [`results::cases`] makes at this position.
pub fn case(number: usize, fields: Value) -> Value {
    let id = format!("c{number:03}");
    results::merged(
        json!({ "input": format!("question {id}"), "case_id": id, "added_at": "2025-01-10" }),
        &fields,
    )
}

/// A full run for each text of letters, a day apart, each of a new prompt version.
pub fn import_runs(project: &Project, runs: &[&str]) {
    project.import(runs.iter().zip(1..).flat_map(|(letters, day)| {
        let rows = results::with(results::cases(letters), json!({ "prompt_version": format!("v{day}") }));
        results::run(&format!("run-{day}"), day, rows)
    }));
}

/// A random sample of 200 traces with 50 failures: 20 about refunds, of which 18 fail, 40 about gifts,
/// and the rest about orders.
pub fn import_production(project: &Project) {
    let score = |n: usize| {
        let (tag, fails) = match n {
            ..20 => ("refunds", n < 18),
            20..60 => ("gifts", false),
            _ => ("orders", n < 92),
        };
        json!({ "trace_id": format!("t{n}"), "sample_reason": "random", "criterion": "correct", "tags": [tag], "verdict": if fails { "FAIL" } else { "PASS" }, "scored_at": "2026-03-20" })
    };
    let flagged = json!({ "trace_id": "down", "sample_reason": "thumbs_down", "tags": ["orders"], "verdict": "FAIL", "scored_at": "2026-03-20" });
    project.write_jsonl("online.jsonl", (0..200).map(score).chain([flagged]));
    project.text(&["import", "--kind", "online", "--app", "qa", "online.jsonl"]);
}

#[track_caller]
fn listed(project: &Project, flags: &[&str]) -> Vec<String> {
    let cases = project.json(&[&["golden", "list"], flags].concat());
    cases.as_array().unwrap().iter().map(|case| case["case_id"].as_str().unwrap().into()).collect()
}
