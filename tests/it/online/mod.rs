//! Production scores, offline against online, and the harness's figures about itself.

mod arrival;
mod deltas;
mod harness;
mod report;
mod sampling;
mod scoring;
mod screen;
mod statistics;

use serde_json::{Value, json};

use crate::support::{
    Project,
    results::{self, merged},
};

#[track_caller]
fn import(project: &Project, kind: &str, rows: impl IntoIterator<Item = Value>) -> Value {
    project.write_jsonl("records.jsonl", rows);
    project.json(&["import", "records.jsonl", "--kind", kind])
}

/// Random-sample scores of the app `qa` at noon of a day in March 2026, of which the first `passed` pass.
fn scores(day: u32, passed: usize, total: usize, fields: Value) -> Vec<Value> {
    let score = |number| {
        let row = json!({
            "trace_id": format!("t{day}-{number}"), "app": "qa", "sample_reason": "random",
            "verdict": if number < passed { "PASS" } else { "FAIL" }, "scored_at": format!("2026-03-{day:02}T12:00:00Z"),
        });
        merged(row, &fields)
    };
    (0..total).map(score).collect()
}

/// User `u` has `1 + u % 5` tasks, of which task `t` succeeds when `(7u + t) % 10 < tenths`.
fn arm(release: &str, name: &str, users: usize, tenths: usize) -> Vec<Value> {
    let tasks = (0..users).flat_map(|user| (0..=user % 5).map(move |task| (user, task)));
    let row = |(user, task)| json!({ "release": release, "arm": name, "user_id": format!("{name}-{user}"), "success": (7 * user + task) % 10 < tenths });
    tasks.map(row).collect()
}

/// Runs `old` and `new` of 400 cases, and the release `r1` of `new` on 10 March.
fn released(broken: usize, fixed: usize) -> Project {
    let (project, [before, after]) = (Project::new(), results::flipping(broken, fixed, 400));
    project.import([results::run("old", 1, before), results::run("new", 2, after)].concat());
    import(&project, "releases", [json!({ "release": "r1", "run_id": "new", "released_at": "2026-03-10" })]);
    project
}
