//! Other tools' files in states that the corpus lacks. Their keys follow each tool's source.

use flipside::model::{Outcome, Payload, RunStatus};
use serde_json::{Value, json};
use zip::CompressionMethod;

use super::{assert_refused, attempts, forms::zip, lines, named, read, report};
use crate::support::{Project, assert_has, results::merged};

fn outcomes(content: impl AsRef<[u8]>) -> Vec<Outcome> {
    attempts(&read(content)).iter().map(|(attempt, _)| attempt.outcome()).collect()
}

fn inspect_header() -> Value {
    let eval = json!({ "task": "refunds", "model": "mock/app", "created": "2026-03-04T09:00:00+00:00", "dataset": {} });
    json!({ "version": 2, "status": "success", "eval": eval })
}

fn sample(id: impl Into<Value>, input: &str, value: impl Into<Value>) -> Value {
    let scores = json!({ "match": { "value": value.into() } });
    json!({ "id": id.into(), "epoch": 1, "input": input, "target": "", "output": { "completion": "NaN" }, "scores": scores })
}

fn inspect_json(samples: &[Value]) -> String {
    merged(inspect_header(), &json!({ "samples": samples })).to_string()
}

fn inspect_archive(method: CompressionMethod, header: (&str, Value), samples: &[Value]) -> Vec<u8> {
    let members = samples
        .iter()
        .enumerate()
        .map(|(index, one)| (format!("samples/a/b {index}_epoch_1.json"), one.to_string()));
    zip(method, &members.chain([(header.0.into(), header.1.to_string())]).collect::<Vec<_>>())
}

fn promptfoo_result(question: &str, success: bool, components: Value) -> Value {
    json!({
        "testIdx": 0, "promptIdx": 0, "provider": { "id": "echo" }, "prompt": { "label": "plain" },
        "testCase": { "vars": { "question": question } }, "response": { "output": "A\u{2028}B" },
        "success": success, "failureReason": u8::from(!success), "error": (!success).then_some("Expected more"),
        "gradingResult": { "pass": success, "componentResults": components },
    })
}

fn promptfoo_json(results: &[Value]) -> String {
    json!({ "evalId": "eval-1", "results": { "version": 3, "results": results }, "config": {} }).to_string()
}

const PROMPTFOO_SHEET: &str = "question,[a] plain,Status,Score,[b] plain,Status,Score\n\
                               Sum?,'\u{200b}=1+1,PASS,1.00,,ERROR,0.00\n\
                               Only a?,yes,FAIL,0.00,,,\n";

fn deepeval() -> String {
    let case = |order: u32, input, success: Value, metrics: Value| json!({ "name": format!("test_case_{order}"), "order": order, "input": input, "success": success, "metricsData": metrics, "inputTokenCount": 12 });
    let (length, tone) =
        (json!({ "name": "Length", "score": 0.4 }), json!({ "name": "Tone", "success": true }));
    let labelled = json!({ "classifications": [{ "name": "Intent", "label": "refund", "expectedLabel": "cancel", "success": false }] });
    let cases = [
        case(0, "one", json!(true), json!([length, tone])),
        case(
            1,
            "two",
            json!(false),
            json!([length, { "name": "Tone", "success": false, "error": "no verdict" }]),
        ),
        merged(case(2, "three", json!(false), json!([length, tone])), &labelled),
    ];
    json!({ "testCases": cases, "datasetVersion": "7" }).to_string()
}

fn lm_eval() -> String {
    let line = |id: u32, filter, exact: f64| {
        json!({
            "doc_id": id, "doc": { "question": format!("q{id}") }, "target": "4", "resps": [["It is 4"]],
            "filtered_resps": ["4"], "filter": filter, "metrics": ["exact_match"], "exact_match": exact,
        })
    };
    lines([
        line(0, "strict", 0.0),
        line(1, "strict", 1.0),
        line(0, "flexible", 1.0),
        line(1, "flexible", 1.0),
    ])
}

fn openai_log() -> Vec<Value> {
    let event = |sample: u32, kind, data| json!({ "event_id": 0, "sample_id": format!("sums.dev.{sample}"), "type": kind, "data": data });
    vec![
        json!({ "spec": { "eval_name": "sums.dev.v0", "base_eval": "sums", "completion_fns": ["small"] } }),
        event(1, "sampling", json!({ "prompt": "2+3", "sampled": ["6"] })),
        event(0, "sampling", json!({ "prompt": "2+2", "sampled": ["4"] })),
        event(0, "sampling", json!({ "prompt": "Is 4 right?", "sampled": ["Y"] })),
        event(0, "metrics", json!({ "choice": "Y", "score": 1.0 })),
        event(1, "error", json!({ "type": "Timeout", "message": "The judge timed out" })),
        json!({ "final_report": { "score": 1.0 } }),
    ]
}

const JUNIT: &str = r#"<?xml version="1.0"?><testsuites><testsuite name="pytest">
    <testcase classname="t" name="test_tone[a]" time="0.5"><properties><property name="output" value="x &amp; y"/></properties></testcase>
    <testcase classname="t" name="test_tone[b]"><failure message="rude"><![CDATA[a < b]]></failure></testcase>
    <testcase classname="t" name="test_tone[b]"><error message="failed on teardown with &quot;x&quot;"/></testcase>
    <testcase classname="t" name="test_tone[c]"><error/></testcase>
    <testcase classname="t" name="test_tone[d]"><skipped type="pytest.xfail"/></testcase>
    </testsuite></testsuites>"#;

pub fn one_of_each() -> Vec<Vec<u8>> {
    let samples = [sample("a", "one", "C"), sample("b", "two", json!({ "unit": 0.5 }))];
    let results =
        [promptfoo_result("one", false, json!([{ "pass": false, "assertion": { "type": "equals" } }]))];
    let texts = [
        inspect_json(&samples),
        promptfoo_json(&results),
        lines(results),
        PROMPTFOO_SHEET.into(),
        deepeval(),
        lm_eval(),
        lines(openai_log()),
        JUNIT.into(),
    ];
    let archive = inspect_archive(CompressionMethod::Stored, ("header.json", inspect_header()), &samples);
    texts.into_iter().map(Vec::from).chain([archive]).collect()
}

#[test]
fn inspects_values_are_verdicts_and_what_it_could_not_score_is_an_error() {
    let values = [
        json!("C"),
        json!("P"),
        json!("N"),
        json!("Yes"),
        json!(false),
        json!("1"),
        json!("unscored"),
        json!("no idea"),
    ];
    let samples: Vec<_> =
        values.into_iter().enumerate().map(|(id, value)| sample(format!("s{id}"), "Hi", value)).collect();
    let log = inspect_json(&samples).replace("\"unscored\"", "NaN");
    use Outcome::{Fail, Pass, ScorerError};
    assert_eq!(outcomes(&log), [Pass, Fail, Fail, Pass, Fail, Pass, ScorerError, ScorerError]);
    assert_eq!(attempts(&read(log))[0].1.output, Some(Payload::Text("NaN".into())));
}

#[test]
fn an_invalidated_inspect_sample_does_not_pass() {
    let invalid =
        merged(sample("b", "two", "C"), &json!({ "invalidation": { "reason": "The sandbox was down" } }));
    assert_eq!(outcomes(inspect_json(&[sample("a", "one", "C"), invalid])), [Outcome::Pass, Outcome::Error]);
}

#[test]
fn inspects_positions_never_pair_cases() {
    let project = Project::new();
    project.write("old.json", inspect_json(&[sample(1, "one", "C"), sample(2, "two", "I")]));
    project.write("new.json", inspect_json(&[sample(1, "two", "I"), sample(2, "one", "C")]));
    let gate = project.json(&["gate", "new.json", "--baseline", "old.json"]);
    assert_has(&gate["vs_baseline"], json!({ "paired": 2, "broken": 0, "fixed": 0 }));
}

#[test]
fn an_inspect_archive_is_read_as_its_json_is_and_a_killed_run_is_partial() {
    let samples = [sample("a", "one", "C"), sample("b", "two", "I")];
    for method in [CompressionMethod::Deflated, CompressionMethod::Zstd] {
        let whole = read(inspect_archive(method, ("header.json", inspect_header()), &samples));
        assert_eq!(attempts(&whole), attempts(&read(inspect_json(&samples))));
        assert_eq!(whole.runs[0].fields.status, RunStatus::Finished);
        let start = json!({ "version": 2, "eval": inspect_header()["eval"] });
        let killed = read(inspect_archive(method, ("_journal/start.json", start), &samples));
        assert_eq!((killed.runs[0].fields.status, killed.rows), (RunStatus::Partial, 2));
    }
}

#[test]
fn an_inspect_log_without_whole_samples_says_so() {
    assert_refused(inspect_header().to_string(), &[], &["has no samples"]);
    let members = [("header.json", inspect_header()), ("samples/a_epoch_1/skeleton.json", json!({}))];
    let chunked =
        zip(CompressionMethod::Stored, &members.map(|(name, json)| (name.into(), json.to_string())));
    assert_refused(chunked, &[], &["chunked samples"]);
}

#[test]
fn promptfoos_own_verdict_outranks_its_assertions_and_a_set_counts_once() {
    let child = json!({ "pass": false, "reason": "Too long", "assertion": { "type": "javascript", "metric": "brief" } });
    let set = json!({ "pass": true, "metadata": { "assertionSet": { "metric": "style" } }, "componentResults": [child] });
    let results = [promptfoo_result("one", true, json!([set, child]))];
    for file in [promptfoo_json(&results), lines(results)] {
        assert_has(
            &report(file, &[]),
            json!({ "cases": 1, "passed": 1, "checks": { "passed": 1, "total": 2 } }),
        );
    }
}

#[test]
fn promptfoos_failures_judge_errors_and_app_errors_are_told_apart() {
    let rubric =
        |metadata| json!([{ "pass": false, "assertion": { "type": "llm-rubric" }, "metadata": metadata }]);
    let crash = json!({ "failureReason": 2, "response": null, "gradingResult": null });
    let results = [
        promptfoo_result("one", false, rubric(json!({}))),
        promptfoo_result("two", false, rubric(json!({ "graderError": true }))),
        merged(promptfoo_result("three", false, Value::Null), &crash),
    ];
    assert_has(
        &report(promptfoo_json(&results), &[]),
        json!({ "cases": 3, "errors": 2, "scorer_errors": 1 }),
    );
}

#[test]
fn promptfoos_sheet_has_a_run_for_each_variant_with_only_the_tests_that_it_ran() {
    let reading = read(PROMPTFOO_SHEET);
    let sizes: Vec<_> =
        reading.runs.iter().map(|run| (run.name.as_deref().unwrap(), run.attempts.len())).collect();
    assert_eq!(sizes, [("[a] plain", 2), ("[b] plain", 1)]);
    assert!(
        attempts(&reading).iter().any(|(_, text)| text.output == Some(Payload::Text("\u{200b}=1+1".into())))
    );
    assert_eq!(reading.runs[1].attempts[0].outcome(), Outcome::Error);
}

#[test]
fn deepevals_metric_with_no_threshold_is_a_number_and_no_error() {
    let report = report(deepeval(), &[]);
    assert_has(
        &report,
        json!({ "cases": 3, "passed": 1, "errors": 1, "measures": [{ "criterion": "Length", "mean": 0.4 }] }),
    );
    assert_has(named(&report["criteria"], "Intent"), json!({ "passed": 0, "total": 1 }));
    let run = read(deepeval()).runs.remove(0);
    assert_eq!(
        (run.attempts[0].usage.tokens_in, run.fields.dataset_version.as_deref()),
        (Some(12), Some("7"))
    );
}

#[test]
fn lm_evals_filters_are_criteria_of_one_attempt() {
    assert_has(&report(lm_eval(), &[]), json!({ "cases": 2, "attempts": 2, "passed": 1 }));
    assert_eq!(report(lm_eval(), &["--criteria", "flexible"])["passed"], 2);
}

#[test]
fn an_openai_samples_first_prompt_is_its_input() {
    let mut log = openai_log();
    let found = attempts(&read(lines(log.clone())));
    let (_, text) = found.iter().find(|(attempt, _)| attempt.outcome().passed()).unwrap();
    assert_eq!([&text.input, &text.output].map(|text| text.as_ref().unwrap().as_str()), ["2+2", "4"]);
    log.pop();
    assert_has(
        &report(lines(log), &[]),
        json!({ "app": "sums", "status": "partial", "cases": 2, "errors": 1 }),
    );
}

#[test]
fn a_junit_failure_outranks_its_teardown_and_a_skip_is_unscored() {
    assert_eq!(outcomes(JUNIT), [Outcome::Pass, Outcome::Fail, Outcome::Error, Outcome::Unscored]);
    let (attempt, text) = attempts(&read(JUNIT)).remove(0);
    assert_eq!((attempt.usage.latency_ms, text.output), (Some(500.0), Some(Payload::Text("x & y".into()))));
}

#[test]
fn a_blank_ragas_metric_is_a_scorer_error() {
    let table =
        "user_input,retrieved_contexts,response,faithfulness\nA?,\"['x', \"\"it's\"\"]\",a,0.9\nB?,[],b,\n";
    assert_has(&report(table, &["--pass-at", "faithfulness=0.8"]), json!({ "passed": 1, "errors": 1 }));
}

#[test]
fn a_drained_inspect_log_is_partial_though_it_says_success() {
    let samples = [sample("a", "one", "C"), sample("b", "two", "C")];
    let status = |results: Value, ids: Value| {
        let mut header = merged(inspect_header(), &json!({ "results": results }));
        header["eval"]["dataset"]["sample_ids"] = ids;
        let json = merged(header.clone(), &json!({ "samples": samples })).to_string();
        let archive = inspect_archive(CompressionMethod::Stored, ("header.json", header), &samples);
        let [one, other] = [read(json), read(archive)].map(|reading| reading.runs[0].fields.status);
        assert_eq!(one, other);
        one
    };
    let (both, more) = (json!(["a", "b"]), json!(["a", "b", "c"]));
    assert_eq!(status(json!({ "total_samples": 20, "logged_samples": 2 }), both.clone()), RunStatus::Partial);
    assert_eq!(status(json!({ "total_samples": 2, "logged_samples": 2 }), more), RunStatus::Partial);
    assert_eq!(status(json!({ "total_samples": 2, "logged_samples": 2 }), both.clone()), RunStatus::Finished);
    assert_eq!(status(json!({ "total_samples": 2 }), both), RunStatus::Finished);
}

#[test]
fn deepevals_flaky_metrics_never_decide() {
    let project = Project::new();
    let write = |name: &str, flaky_passes: bool| {
        let case = |order: u32| {
            // On the first case the same metric is not flaky, and passes.
            let passes = flaky_passes || order == 0;
            let tone =
                json!({ "name": "Tone", "success": passes, "score": u8::from(passes), "flaky": order > 0 });
            json!({ "name": format!("c{order}"), "input": "Hi", "success": true,
                "metricsData": [{ "name": "Correct", "success": true, "score": 0.9 }, tone] })
        };
        project.write(name, json!({ "testCases": (0..20).map(case).collect::<Value>() }).to_string());
    };
    write("old.json", true);
    write("new.json", false);
    let gate = project.json(&["gate", "new.json", "--baseline", "old.json"]);
    assert_has(&gate, json!({ "gate": "pass", "pass_rate": 1.0, "vs_baseline": { "paired": 20 } }));
    assert_has(&project.json(&["report", "new.json"])["checks"], json!({ "passed": 21, "total": 21 }));
}

#[test]
fn deepevals_expectations_are_a_criterion() {
    let case = |name: &str, expectations: Value| json!({ "name": name, "input": name, "success": expectations["success"], "metricsData": [], "expectationsData": expectations });
    let verdict = json!({ "kind": "MUST_NOT", "condition": "promise a refund", "status": "fail", "reason": "it does", "evidence": "" });
    let cases = [
        case("a", json!({ "success": true, "score": 1.0, "verdicts": [] })),
        case("b", json!({ "success": false, "score": 0.0, "verdicts": [verdict] })),
        case("c", json!({ "success": false, "error": "the judge timed out", "verdicts": [] })),
    ];
    let file = json!({ "testCases": cases }).to_string();
    assert_eq!(outcomes(&file), [Outcome::Pass, Outcome::Fail, Outcome::ScorerError]);
    let evidence = attempts(&read(&file))[1].1.scores[0].evidence.clone();
    assert_eq!(evidence.as_deref(), Some("fail: MUST_NOT promise a refund (it does)"));
    assert_has(
        &report(file, &[])["criteria"],
        json!([{ "criterion": "Expectations", "passed": 1, "total": 3 }]),
    );
}

#[test]
fn a_googletest_that_did_not_run_does_not_pass() {
    let file = r#"<testsuites name="AllTests"><testsuite name="Tone">
        <testcase classname="Tone" name="A" status="run" result="completed"/>
        <testcase classname="Tone" name="DISABLED_B" status="notrun" result="suppressed"/>
        <testcase classname="Tone" name="E" status="run" result="skipped"/>
        </testsuite></testsuites>"#;
    assert_eq!(outcomes(file), [Outcome::Pass, Outcome::Unscored, Outcome::Unscored]);
}

#[test]
fn each_task_of_an_lm_eval_folder_is_an_app() {
    let project = Project::new();
    project.write("out/samples_sums_2026-03-01T10-00-00.123456.jsonl", lm_eval());
    project.write(
        "out/samples_hard_sums_2026-03-01T10-00-00.123456.jsonl",
        lm_eval().replace("\"q0\"", "\"q9\""),
    );
    project.write("out/samples_sums_2026-03-02T10-00-00.123456.jsonl", lm_eval());
    project.json(&["import", "out"]);
    let apps = project.json(&["sql", "SELECT app, count(*) AS runs FROM runs GROUP BY app ORDER BY app"]);
    assert_eq!(apps, json!([{ "app": "hard_sums", "runs": 1 }, { "app": "sums", "runs": 2 }]));
}

#[test]
fn a_rerun_gives_inspect_its_own_ids() {
    let project = Project::new();
    project.write(
        "flipside.toml",
        "[apps.refunds]\nrerun = ['sh', 'tool.sh', '{folder}', '--sample-id={cases}']",
    );
    project.write("tool.sh", "echo $2 > asked; cp again.json $1");
    project.write(
        "log.json",
        inspect_json(&[sample(1, "one", "C"), sample(2, "two", "I"), sample(3, "three", "C")]),
    );
    project.write("again.json", inspect_json(&[sample(2, "two", "C")]));
    project.json(&["import", "log.json"]);
    assert_has(
        &project.json(&["rerun", "latest", "--only", "failed"]),
        json!({ "vs_baseline": { "fixed": 1 } }),
    );
    assert_eq!(std::fs::read_to_string(project.path("asked")).unwrap(), "--sample-id=2\n");
}
