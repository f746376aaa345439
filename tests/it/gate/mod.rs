//! Verdicts, the stability report, pairing and the gate.

mod baselines;
mod commands;
mod decisions;
mod false_alarms;
mod histories;
mod pairing;
mod provenance;
mod published;
mod reasons;
mod report;
mod repository;
mod statistics;
mod team;

use serde_json::Value;

use crate::support::Project;

/// The gate on two files, with no workspace. Its exit code must agree with its verdict.
#[track_caller]
fn gate_in(project: &Project, baseline: Vec<Value>, candidate: Vec<Value>) -> Value {
    project.write_jsonl("old.jsonl", baseline);
    project.write_jsonl("new.jsonl", candidate);
    let output = project.run(&["gate", "new.jsonl", "--baseline", "old.jsonl", "--json"]);
    let gate = output.json();
    assert_eq!(output.code, i32::from(gate["gate"] == "fail"));
    gate
}

#[track_caller]
fn gate(baseline: Vec<Value>, candidate: Vec<Value>) -> Value {
    gate_in(&Project::new(), baseline, candidate)
}

fn kinds(gate: &Value) -> Vec<&str> {
    gate["reasons"].as_array().unwrap().iter().map(|reason| reason["kind"].as_str().unwrap()).collect()
}
