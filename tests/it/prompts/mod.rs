//! Prompt versions, promotion, and the agents that work towards it.

mod client;
mod heldout;
mod improve;
mod mcp;
mod models;
mod promotion;
mod screen;
mod versions;

use serde_json::{Value, json};

use crate::support::{Output, Project};

const LIVE: &str = "Mark transport and pay as GOOD or BAD.\n";
const GOOD: &str = "Mark transport and pay as GOOD or BAD.\nA lift is BAD.\n";
/// It fixes `transport` and breaks `pay`.
const STRICT: &str = "Mark transport and pay as GOOD or BAD.\nA lift is BAD. Be strict.\n";
/// In every held-out case, and in no other.
const SECRET: &str = "zanzibar";

const CONFIG: &str = r#"
[apps.vetting]
target = { command = ["python3", "app.py", "app"], worker = true }
checks = [{ type = "fields" }]
model = "assessor"
improve_with = "writer"
concurrency = 1

# What production uses.
[models.assessor]
model = "large-1"  # pinned
max_tokens = 100

[models.next]
model = "large-2"
parameters = { temperature = 0 }

[models.weak]
model = "weak-1"

[models.writer]
provider = "command"
model = "writer-1"
command = ["python3", "app.py", "writer"]
price_in = 10.0
price_out = 100.0
"#;

/// Of 40 calls, 0 to 9 depend on a cousin and 10 to 21 hesitate about pay. Every fifth is held out.
fn said(number: usize) -> String {
    let place = if number.is_multiple_of(5) { SECRET } else { "town" };
    match number {
        0..10 => format!("My cousin can drive me from {place} number {number} on most mornings."),
        10..22 => format!("I suppose the rate will do for {place} number {number} this year."),
        _ => format!("I own a van and live in {place} number {number} near the site."),
    }
}

/// A golden set and no prompt. A full run costs 40 cents.
fn bare() -> Project {
    let project = Project::new();
    project.write("flipside.toml", CONFIG);
    project.write("app.py", include_str!("app.py"));
    let case = |number: usize| {
        json!({
            "case_id": format!("call-{number:02}"),
            "input": said(number),
            "expected": { "transport": if number < 10 { "BAD" } else { "GOOD" }, "pay": "GOOD" },
            "split": if number.is_multiple_of(5) { "heldout" } else { "tune" },
        })
    };
    project.write_jsonl("cases.jsonl", (0..40).map(case));
    project.json(&["import", "cases.jsonl", "--kind", "cases", "--app", "vetting"]);
    project
}

/// [`LIVE`] is v1, in production, with one run in which `transport` is at 30 of 40.
fn vetting() -> Project {
    let project = bare();
    assert_eq!(push(&project, LIVE, &["--production"]).code, 0);
    run(&project, &["--prompt", "production"]);
    project
}

fn push(project: &Project, text: &str, flags: &[&str]) -> Output {
    project.write("edit.md", text);
    project.run(&[&["prompt", "push", "edit.md", "--json"], flags].concat())
}

fn run(project: &Project, flags: &[&str]) -> Value {
    project.json(&[&["run", "--mode", "full", "--no-cache", "--repeats", "1"], flags].concat())
}

/// Pushes [`GOOD`] and gives it its three clean runs.
fn earn_promotion(project: &Project) {
    assert_eq!(push(project, GOOD, &[]).code, 0);
    (0..3).for_each(|_| drop(run(project, &["--prompt", "latest"])));
}

fn labelled(project: &Project, label: &str) -> Value {
    project.json(&["prompt", "show", label])["version"].clone()
}

#[track_caller]
fn assert_says(text: &str, words: &[&str]) {
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    words.iter().for_each(|wanted| assert!(text.contains(wanted), "expected {wanted:?} in: {text}"));
}
