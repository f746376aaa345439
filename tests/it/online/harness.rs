use std::fs;

use serde_json::json;

use super::{import, released};
use crate::support::{
    Project, assert_close, assert_has,
    results::{self, cases},
};

const CONFIG: &str = r#"
[apps.qa]
target = { command = ["sh", "app.sh"], worker = true }
concurrency = 1

[[apps.qa.seeded]]
name = "retrieval off"
set = { retrieval = "off" }

[[apps.qa.seeded]]
name = "weaker model"
model = "tiny"
"#;

/// Needs its retrieval, but not a good model.
const APP: &str = r#"while read -r request; do
  echo >> calls
  case "$request" in *'"retrieval":"off"'*) echo '{"output": "no"}';; *) echo '{"output": "yes", "cost_usd": 0.5}';; esac
done"#;

fn runnable() -> Project {
    let project = Project::new();
    project.write("flipside.toml", CONFIG);
    project.write("app.sh", APP);
    import(
        &project,
        "cases",
        (0..10).map(|n| json!({ "case_id": format!("c{n}"), "input": format!("q{n}"), "expected": "yes" })),
    );
    project
}

#[test]
fn aa_calls_the_app_twice_for_each_case_and_makes_no_baseline() {
    let project = runnable();
    assert_has(
        &project.json(&["harness", "aa", "--dry-run"]),
        json!([{ "estimate": { "app_calls": 10 } }, { "estimate": { "app_calls": 10 } }]),
    );
    let output = project.run(&["harness", "aa", "--json"]);
    assert_eq!(output.code, 0, "{}", output.stderr);
    assert_has(&output.json(), json!({ "pairs": 1, "false_alarms": 0, "trial": { "blocked": false } }));
    assert_eq!(fs::read(project.path("calls")).unwrap().len(), 20);
    assert_has(&project.json(&["runs"]), json!([{ "mode": "scoped" }, { "mode": "scoped" }]));
    assert_has(
        &project.json(&["harness", "report"]),
        json!({ "aa": { "pairs": 1 }, "spend_total": { "ci_usd": 10 } }),
    );
}

#[test]
fn seeded_fails_when_the_gate_misses_a_break() {
    let project = runnable();
    assert_eq!(project.run(&["harness", "seeded", "retrieval off"]).code, 0);
    let output = project.run(&["harness", "seeded", "--json"]);
    assert_eq!(output.code, 1, "{}", output.stderr);
    let breaks = json!([{ "seeded": "weaker model", "blocked": false }, { "seeded": "retrieval off", "net_points": -100 }]);
    assert_has(&output.json(), json!({ "caught": 1, "missed": 1, "breaks": breaks }));
    assert!(
        project.text(&["harness", "report"]).contains("caught 1 of 2 seeded breaks, and missed weaker model")
    );
    assert!(project.error(&["harness", "seeded", "typo"]).contains("no seeded break `typo`"));
}

#[test]
fn an_app_that_is_down_is_an_error_and_no_trial() {
    let project = runnable();
    project.write("app.sh", r#"while read -r request; do echo '{"error": "down"}'; done"#);
    assert!(project.error(&["harness", "seeded"]).contains("cannot be tried"));
    assert_has(&project.json(&["harness", "report"]), json!({ "seeded": { "breaks": [] } }));
}

#[test]
fn false_alarms_are_tracked_over_stored_pairs() {
    let project = Project::new();
    let run =
        |day| results::run(&format!("r{day:02}"), day, cases(&if day == 11 { "F" } else { "P" }.repeat(8)));
    project.import((1..=11).flat_map(run).chain(results::with(run(12), json!({ "model": "other" }))));
    let workbench = project.workbench();
    (2..=10).for_each(|day| drop(workbench.record_trial(None, "r01", &format!("r{day:02}")).unwrap()));
    let blocked = project.run(&["harness", "aa", "r01", "r11", "--json"]);
    assert_eq!(blocked.code, 1);
    assert_has(&blocked.json(), json!({ "pairs": 10, "false_alarm_rate": 0.1, "within_budget": false }));
    // statsmodels: proportion_confint(1, 10, method="wilson").
    assert_close(&blocked.json()["interval"][1], 0.404_150_026_795, 1e-9);
    // A pair that was recorded before counts once, and one old alarm does not fail a quiet night.
    let quiet = project.run(&["harness", "aa", "r01", "r02", "--json"]);
    assert_eq!((quiet.code, &quiet.json()["pairs"]), (0, &json!(10)));
    assert!(project.error(&["harness", "aa", "r01", "r12"]).contains("different models"));
}

#[test]
fn an_incident_escapes_only_from_a_release_that_the_gate_passed() {
    let project = released(12, 9);
    project.import(results::run("bad", 3, cases(&"F".repeat(400))));
    import(&project, "releases", [json!({ "release": "forced", "run_id": "bad" })]);
    let incidents = [
        ("i1", "r1", "2026-03-11"),
        ("i2", "r1", "2026-05-01"),
        ("i3", "forced", "2026-05-02"),
        ("i4", "unknown", "2026-05-03"),
    ];
    import(
        &project,
        "incidents",
        incidents.map(|(id, release, at)| json!({ "incident_id": id, "release": release, "at": at })),
    );
    let months = json!([
        { "month": "2026-05", "incidents": 3, "escaped": 1 },
        { "month": "2026-04", "incidents": 0, "escaped": 0 },
        { "month": "2026-03", "incidents": 1, "escaped": 1 },
    ]);
    assert_has(
        &project.json(&["harness", "report"]),
        json!({ "escaped_regressions": 2, "months": months, "spend_total": { "ci_usd": null } }),
    );
    insta::assert_snapshot!("harness_report", project.text(&["harness", "report"]));
}

#[test]
fn an_imported_incident_is_offered_as_a_golden_case() {
    let project = runnable();
    project.write(
        "incidents.csv",
        "incident_id,release,at,input,expected\ni1,r1,2026-03-11,Refund kim@example.com,yes\n",
    );
    assert!(
        project
            .run(&["import", "incidents.csv", "--kind", "incidents"])
            .stderr
            .contains("flipside harness adopt")
    );
    assert_has(&project.json(&["harness", "adopt"]), json!({ "cases": 11, "is_new": true }));
    assert_has(&project.json(&["harness", "adopt", "i1"]), json!({ "cases": 11, "is_new": false }));
    assert_has(&project.json(&["harness", "report"]), json!({ "incidents": [{ "in_golden_set": true }] }));
    let added =
        project.json(&["sql", "SELECT input FROM golden_cases WHERE source = 'incident'"]).to_string();
    assert!(added.contains("Refund") && !added.contains("example.com"), "{added}");
}
