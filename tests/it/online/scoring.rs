use std::fs;

use flipside::{Progress, model::Trace};
use serde_json::json;

use crate::support::{Project, assert_close, assert_has};

const CONFIG: &str = r#"
[models.small]
provider = "command"
model = "small-1"
command = ["sh", "judge.sh"]
worker = true
price_in = 1.0
price_out = 5.0

[judges.quality]
model = "small"
rubric = "Pass a sound answer."
estimate = { tokens_in = 2500, tokens_out = 200 }

[apps.qa]
concurrency = 2
checks = [{ type = "exact" }, { type = "judge", name = "quality" }, { type = "not_contains", value = "secret", criterion = "private" }]
"#;

/// Fails an answer that says `nonsense`, and gives no verdict while the file `down` exists.
const JUDGE: &str = r#"while read -r request; do
  echo >> calls
  case "$request" in *nonsense*) verdict=FAIL;; *) verdict=PASS;; esac
  [ -e down ] && verdict=maybe
  echo '{"output": {"evidence": "as read", "verdict": "'$verdict'"}, "tokens_in": 2500, "tokens_out": 200}'
done"#;

/// Of every ten traces, the judge fails one and a code check another.
pub fn sampled(count: usize) -> Project {
    let project = Project::new();
    project.write("flipside.toml", CONFIG);
    project.write("judge.sh", JUDGE);
    let output = |n: usize| ["nonsense", "a secret"].get(n % 10).copied().unwrap_or("fine");
    project.write_jsonl(
        "day.jsonl",
        (0..count).map(
            |n| json!({ "trace_id": format!("t{n}"), "input": "q", "output": output(n), "at": "2026-03-01" }),
        ),
    );
    project.text(&["online", "sample", "day.jsonl", "--rate", "1"]);
    project
}

pub fn calls(project: &Project) -> usize {
    fs::read(project.path("calls")).map_or(0, |lines| lines.len())
}

#[test]
fn twenty_thousand_traces_are_estimated_at_seventy_dollars() {
    let project = sampled(20_000);
    let estimate = project.json(&["online", "score", "--dry-run"]);
    assert_has(&estimate, json!({ "traces": 20_000, "judge_calls": 20_000 }));
    assert_close(&estimate["cost_usd"], 70.0, 1e-6);
    assert_eq!(calls(&project), 0);
}

#[test]
fn scoring_resumes_and_pays_for_each_trace_once() {
    let project = sampled(30);
    // A call costs 0.0035 USD.
    let limited = project.run(&["online", "score", "--max-cost", "0.036", "--json"]);
    assert!(limited.stderr.contains("30 judge calls, and should cost about $0.1"), "{}", limited.stderr);
    assert_has(&limited.json(), json!({ "scored": 10, "left": 20, "stopped": { "kind": "max_cost" } }));
    assert_has(&project.json(&["online", "score", "--limit", "5"]), json!({ "scored": 5 }));
    assert_has(&project.json(&["online", "score"]), json!({ "scored": 15, "left": 0 }));
    assert_has(&project.json(&["online", "score"]), json!({ "scored": 0 }));
    assert_eq!(calls(&project), 30);
    let by_criterion = json!([{ "failed": 3 }, { "failed": 3 }]);
    assert_has(
        &project.json(&["online", "report"]),
        json!({ "scored": 30, "pass_rate": 0.8, "by_criterion": by_criterion }),
    );
    assert_close(&project.json(&["harness", "report"])["spend_total"]["online_usd"], 0.105, 1e-9);
}

#[test]
fn an_outage_stops_the_scoring_and_its_errors_are_tried_again() {
    let project = sampled(100);
    project.write("down", "");
    assert!(project.error(&["online", "score"]).contains("the judge gave no verdict"));
    assert!(calls(&project) < 30);
    assert_has(&project.json(&["online", "report"]), json!({ "passed": 0 }));
    fs::remove_file(project.path("down")).unwrap();
    project.text(&["online", "score"]);
    assert_has(&project.json(&["online", "report"]), json!({ "scored": 100, "passed": 80, "errors": 0 }));
}

#[test]
fn a_trace_with_no_output_fails_without_a_call() {
    let project = sampled(10);
    project.write_jsonl(
        "more.jsonl",
        [
            json!({ "trace_id": "silent", "input": "q", "output": null }),
            json!({ "trace_id": "t0", "input": "q", "output": "nonsense" }),
        ],
    );
    project.text(&["online", "sample", "more.jsonl", "--rate", "1"]);
    project.text(&["online", "score"]);
    assert_eq!(calls(&project), 10);
    assert_has(&project.json(&["online", "report"]), json!({ "groups": [{ "scored": 11, "passed": 8 }] }));
    assert_has(&project.json(&["online", "score"]), json!({ "scored": 0 }));
}

#[test]
fn a_trace_in_memory_is_stored_and_scored_but_stays_out_of_the_rate() {
    let project = sampled(1);
    let workbench = project.workbench();
    let trace = Trace {
        trace_id: "posted".into(),
        app: "qa".into(),
        output: Some("nonsense".into()),
        ..Trace::default()
    };
    workbench
        .add_traces(vec![flipside::workbench::online::arrival::Arrival { trace, hedged: None }])
        .unwrap();
    let scored = workbench
        .score_stored_traces("qa", &["posted".into()], &Default::default(), &Progress::default())
        .unwrap();
    assert_eq!((scored.scored, scored.tally.failed), (1, 1));
    assert_has(&project.json(&["online", "report"]), json!({ "scored": 0, "flagged": 1 }));
}

#[test]
fn checks_that_need_an_expected_value_cannot_score_production() {
    let project = sampled(1);
    project.write("flipside.toml", "[apps.qa]\nchecks = [{ type = \"exact\" }]");
    assert!(project.error(&["online", "score"]).contains("[apps.qa.online] checks"));
    project.write("flipside.toml", "[apps.qa.online]\nchecks = [{ type = \"fields\" }]");
    assert!(project.error(&["online", "score"]).contains("needs an expected value"));
}
