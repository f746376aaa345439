//! DeepEval's test-run JSON.

use super::{add_details, amount, count, use_labels, use_metadata};
use crate::{
    Error, Result,
    import::{
        Reading, RunFields,
        assemble::{Assembler, Batch, Draft},
        conversation,
        json::Document,
        source::Record,
        value::{self, Raw},
    },
    model::{Name, Score, ScoreText, Verdict},
};

/// Ends the name of a metric that is marked as flaky, which DeepEval never lets decide.
const FLAKY: &str = " (flaky)";

pub fn read(mut document: Document, mut file: Assembler<'_>) -> Result<Reading> {
    let mut fields = RunFields::default();
    document.enter(b'{')?;
    let mut depth = 1;
    while depth > 0 {
        match document.next_key()?.as_deref() {
            None => depth -= 1,
            Some("testRunData") if document.enter(b'{')? => depth += 1,
            Some("testCases" | "conversationalTestCases") if document.enter(b'[')? => {
                file.read_records(document.items(), convert)?
            }
            Some("hyperparameters") => use_labels(Raw::json(&document.value()?), &mut fields),
            Some("datasetVersion") => {
                fields.dataset_version = Raw::json(&document.value()?).word().map(Into::into)
            }
            Some("identifier") => add_details(&mut fields, [("identifier", Raw::json(&document.value()?))]),
            Some(_) => document.skip()?,
        }
    }
    document.end()?;
    if file.is_empty() {
        return Err(Error::not_found("this DeepEval run has no test cases").hint("Run the evaluation again."));
    }
    file.side_measures = file.criteria().filter(|name| name.ends_with(FLAKY)).collect();
    file.mapping.push("a DeepEval run: a criterion for each metric, judged by its own threshold".into());
    file.finish_as("deepeval", &fields)
}

/// DeepEval names a case that has no name after its position.
fn is_position(name: &str) -> bool {
    let number = name.trim_start_matches("conversational_").strip_prefix("test_case_");
    number.is_some_and(|number| number.parse::<u32>().is_ok())
}

fn convert(case: Record<'_>, batch: &mut Batch) -> Result<()> {
    let [name, order, input, scenario, context, expected, outcome, tags, metadata, more_metadata] = case
        .pick([
            "name",
            "order",
            "input",
            "scenario",
            "context",
            "expectedOutput",
            "expectedOutcome",
            "tags",
            "metadata",
            "additionalMetadata",
        ]);
    let [output, retrieved, turns, tools, success, metrics, old_metrics, trace, cost, seconds] = case.pick([
        "actualOutput",
        "retrievalContext",
        "turns",
        "toolsCalled",
        "success",
        "metricsData",
        "metricsMetadata",
        "trace",
        "tokenCost",
        "completionTime",
    ]);
    let mut draft = batch.draft(case.number);
    let id = use_metadata(metadata.or(more_metadata), &mut draft)?;
    draft.title = name.name()?.filter(|name| !is_position(name)).or(draft.title);
    draft.number = count(order).or(Some(case.number as u32));
    let input = input.or(scenario).or(turns.first().get("content")).or(name);
    draft.case(id, input, context, expected.or(outcome))?;
    if !tags.is_absent() {
        draft.attempt.tags = tags.tags()?.into();
    }
    draft.attempt.overall = success.boolean()?.map(Verdict::of);
    let [tokens_in, tokens_out, classifications, expectations] =
        case.pick(["inputTokenCount", "outputTokenCount", "classifications", "expectationsData"]);
    (draft.attempt.usage.tokens_in, draft.attempt.usage.tokens_out) = (count(tokens_in), count(tokens_out));
    draft.attempt.usage.cost_usd = amount(cost);
    draft.attempt.usage.latency_ms = amount(seconds).map(|seconds| seconds * 1e3);
    add_metrics(metrics.or(old_metrics), &mut draft)?;
    add_metrics(classifications, &mut draft)?;
    add_expectations(expectations, &mut draft)?;
    // With tracing, metrics sit on the trace and its spans. The trace's own are often the case's again.
    if metrics.first().is_absent() {
        add_metrics(trace.get("metricsData"), &mut draft)?;
    }
    for span in trace.members().filter(|(key, _)| key.ends_with("Spans")).flat_map(|(_, spans)| spans.items())
    {
        add_metrics(span.get("metricsData"), &mut draft)?;
    }
    draft.text(|text| {
        let turns = conversation::messages(turns).or_else(|| conversation::of_tool_calls(tools));
        text.label = name.payload();
        text.output = output.payload().or_else(|| conversation::last_answer(turns.as_ref()?));
        text.retrieved = retrieved.payload();
        text.messages = turns.and_then(|turns| conversation::payload(&turns));
    });
    batch.push(draft);
    Ok(())
}

fn add_metrics(metrics: Raw<'_>, draft: &mut Draft) -> Result<()> {
    for metric in metrics.items() {
        let [name, old_name] = metric.pick(["name", "metric"]);
        add_metric(name.or(old_name).name()?.unwrap_or("metric".into()), metric, || None, draft)?;
    }
    Ok(())
}

/// A case's conditions are its own, so together they are one criterion, as DeepEval counts them.
fn add_expectations(expectations: Raw<'_>, draft: &mut Draft) -> Result<()> {
    if expectations.is_absent() {
        return Ok(());
    }
    let line = |verdict: Raw<'_>| {
        let [status, kind, condition, reason] = verdict
            .pick(["status", "kind", "condition", "reason"])
            .map(|part| part.string().unwrap_or_default());
        format!("{status}: {kind} {condition} ({reason})")
    };
    let evidence = || expectations.get("verdicts").items().map(line).reduce(|all, next| all + "\n" + &next);
    add_metric("Expectations".into(), expectations, evidence, draft)
}

fn add_metric(
    criterion: Name,
    metric: Raw<'_>,
    evidence: impl FnOnce() -> Option<String>,
    draft: &mut Draft,
) -> Result<()> {
    let [success, score, reason, error, model, label, expected, flaky] = metric.pick([
        "success",
        "score",
        "reason",
        "error",
        "evaluationModel",
        "label",
        "expectedLabel",
        "flaky",
    ]);
    // A metric with no threshold, or a classifier with no expected label, gives no verdict.
    let is_broken = !error.is_blank() || [success, score, label].iter().all(|part| part.is_absent());
    let verdict = if is_broken { Some(Verdict::Error) } else { success.boolean()?.map(Verdict::of) };
    let mut score =
        Score { criterion, verdict, value: score.float(), scorer_version: model.name()?, ..Score::default() };
    if flaky.is_true() {
        // Under a name of its own, since the same metric may decide on other cases.
        score.criterion = value::name(&format!("{criterion}{FLAKY}"))?;
        score.verdict = None;
    }
    draft.score(score, || ScoreText {
        expected: expected.string(),
        actual: label.string(),
        reason: error.or(reason).string(),
        evidence: evidence(),
    });
    Ok(())
}
