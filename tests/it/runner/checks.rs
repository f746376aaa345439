//! Each type of check, on an answer that should pass it and one that should not.

use flipside::{
    model::{GoldenCase, Payload},
    runner::{
        Budget, Calls,
        protocol::Response,
        scoring::{Scorer, Subject},
    },
};
use serde_json::{Value, json};

use super::{Server, attempt, configure, output, shop};
use crate::support::{Project, assert_has};

#[test]
fn every_check_tells_right_from_wrong() {
    let project = Project::new();
    configure(&project, "[commands.polite]\ncommand = ['grep', '-q', 'please']");
    let table = [
        (
            json!({ "type": "number" }),
            json!(9_007_199_254_740_993_u64),
            json!("9,007,199,254,740,993"),
            json!("9007199254740992"),
        ),
        (json!({ "type": "exact" }), json!("BAD"), json!("BAD\n"), json!("NOT BAD")),
        (
            json!({ "type": "exact" }),
            json!({ "a": 1, "b": 2 }),
            json!(r#"{"b": 2, "a": 1.0}"#),
            json!({ "a": 1 }),
        ),
        (
            json!({ "type": "exact", "path": "a.b", "ignore_case": true }),
            json!({ "a": { "b": "x" } }),
            json!({ "a": { "b": "X" } }),
            json!({}),
        ),
        (
            json!({ "type": "contains" }),
            json!(["30 days", "receipt"]),
            json!("30 days, with a receipt"),
            json!("30 days"),
        ),
        (
            json!({ "type": "not_contains", "value": "TEAM40" }),
            json!(null),
            json!("No."),
            json!({ "note": "TEAM40" }),
        ),
        (json!({ "type": "regex", "pattern": "^\\d+$" }), json!(null), json!("42"), json!("4 2")),
        (
            json!({ "type": "number", "tolerance": 0.5 }),
            json!(1200),
            json!("It is $1,200.40."),
            json!("1201"),
        ),
        (
            json!({ "type": "json_schema", "schema": { "required": ["a"], "type": "object" } }),
            json!(null),
            json!({ "a": 1 }),
            json!("a"),
        ),
        (json!({ "type": "fields" }), json!({ "a": 1 }), json!({ "a": 1, "why": "…" }), json!({ "a": 2 })),
        (
            json!({ "type": "end_state" }),
            json!({ "booked": 1 }),
            json!({ "booked": 1 }),
            json!({ "booked": 2 }),
        ),
        (json!({ "type": "command", "name": "polite" }), json!(null), json!("Wait, please"), json!("Wait")),
    ];
    for (check, expected, right, wrong) in table {
        let checks = vec![serde_json::from_value(check.clone()).unwrap()];
        let case = GoldenCase { expected: Payload::from_value(expected), checks, ..GoldenCase::default() };
        let answers = [right, wrong].map(Payload::from_value).map(|output| {
            (case.clone(), Response { end_state: output.clone(), output, ..Response::default() })
        });
        let (scorer, budget) =
            (Scorer::new(project.workbench().config(), "shop", &case.checks).unwrap(), Budget::default());
        let scores = answers.map(|(case, response)| {
            super::wait(scorer.score(Subject::new(&case, &response), &case.checks, Calls::fresh(&budget)))
        });
        let verdicts: Value = scores.iter().flatten().map(|graded| json!(graded.score.verdict)).collect();
        assert_eq!(verdicts, json!(["PASS", "FAIL"]), "{check}");
    }
}

#[test]
fn each_case_has_its_own_criteria_and_a_failure_carries_a_diff() {
    let app = Server::new(|_| output(json!({ "transport": "BAD", "days": ["mon", "wed"] })));
    let case = |id: &str, expected: Value| json!({ "case_id": id, "input": id, "expected": expected });
    let cases = vec![case("a", json!({ "transport": "BAD" })), case("b", json!({ "days": ["mon", "tue"] }))];
    let project = shop(&(app.target() + "checks = [{ type = 'fields' }]"), cases);
    project.json(&["run"]);
    assert_has(
        &attempt(&project, "a"),
        json!({ "scores": [{ "criterion": "transport", "verdict": "PASS" }] }),
    );
    let failed = &attempt(&project, "b")["scores"][0];
    assert_has(failed, json!({ "criterion": "days", "verdict": "FAIL" }));
    let diff = failed["diff"].to_string();
    assert!(diff.contains("tue") && diff.contains("wed") && !diff.contains("mon"), "{diff}");
}
