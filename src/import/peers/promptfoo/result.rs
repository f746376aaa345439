//! One result of promptfoo's JSON or JSONL: a test, on one prompt and provider, run once.

use std::collections::VecDeque;

use super::{case, variant};
use crate::{
    Result,
    import::{
        assemble::{Batch, Draft},
        peers::{amount, count, use_metadata},
        source::Record,
        value::{self, Raw, fingerprint},
    },
    model::{Name, Score, ScoreText, Usage, Verdict},
};

const ERROR: u32 = 2;

pub fn convert(result: Record<'_>, batch: &mut Batch) -> Result<()> {
    let keys = [
        "testCase",
        "vars",
        "response",
        "success",
        "failureReason",
        "error",
        "gradingResult",
        "provider",
        "prompt",
        "promptIdx",
        "repeatIndex",
        "latencyMs",
        "cost",
        "metadata",
    ];
    let [
        test,
        variables,
        response,
        success,
        failure,
        error,
        grading,
        provider,
        prompt,
        column,
        repeat,
        latency,
        cost,
        about,
    ] = result.pick(keys);
    let [description, metadata, assertions, test_variables] =
        test.pick(["description", "metadata", "assert", "vars"]);
    let [output, tokens, own_cost, cached] = response.pick(["output", "tokenUsage", "cost", "cached"]);
    let mut draft = batch.draft(result.number);
    let id = use_metadata(metadata, &mut draft)?;
    case::describe(&mut draft, id, description, test_variables.or(variables).members())?;
    // `testIdx` also counts repeats, so tests with equal variables are told apart by their assertions.
    draft.number = Some(fingerprint(assertions) as u32);
    draft.repeat = count(repeat);
    name_run(&mut draft, provider, prompt, count(column))?;
    let [tokens_in, tokens_out] = tokens.pick(["prompt", "completion"]).map(count);
    draft.attempt.usage = Usage {
        tokens_in,
        tokens_out,
        latency_ms: amount(latency),
        // The row's own cost is 0 where the provider gave none.
        cost_usd: amount(own_cost).or(amount(cost).filter(|cost| *cost > 0.0)),
        cached: cached.boolean()?,
    };
    draft.attempt.overall = success.boolean()?.map(Verdict::of);
    // `error` is also filled when an assertion fails. Old versions give no reason, and no output after an error.
    if count(failure)
        .map_or(!error.is_absent() && output.is_absent() && grading.is_absent(), |reason| reason == ERROR)
    {
        draft.fail(error);
        add_unchecked(assertions, &mut draft)?;
    } else {
        add_components(grading, &mut draft)?;
    }
    draft.text(|text| {
        text.output = output.payload();
        text.trace_id =
            text.trace_id.take().or_else(|| about.get("trace_id").or(about.get("traceId")).payload());
    });
    batch.push(draft);
    Ok(())
}

fn name_run(draft: &mut Draft, provider: Raw<'_>, prompt: Raw<'_>, column: Option<u32>) -> Result<()> {
    let ([id, label], [prompt_label, display]) =
        (provider.pick(["id", "label"]), prompt.pick(["label", "display"]));
    let template = prompt_label.or(display);
    let short = template
        .text()
        .unwrap_or_default()
        .split_whitespace()
        .flat_map(|word| word.chars().chain([' ']))
        .take(60)
        .collect::<String>();
    let short: String = short.trim_end().replace(char::is_control, "");
    let name = match label.word().or(id.word()) {
        Some(provider) => format!("[{provider}] {short}"),
        None => short.clone(),
    };
    let column = column.map_or_else(|| fingerprint(template), u64::from);
    draft.run.name = Some(value::name(&variant(column, &name))?);
    draft.run.model = id.name()?;
    draft.run.prompt_version = Raw::Text(&short).name()?;
    Ok(())
}

fn criterion(assertion: Raw<'_>) -> Result<Option<Name>> {
    let [metric, kind] = assertion.pick(["metric", "type"]);
    Ok(metric.name()?.or(kind.name()?.filter(|kind| *kind != "assert-set")))
}

fn add_unchecked(assertions: Raw<'_>, draft: &mut Draft) -> Result<()> {
    for assertion in assertions.items() {
        if let Some(criterion) = criterion(assertion)? {
            draft.score(Score::new(&criterion, Verdict::Error), ScoreText::default);
        }
        add_unchecked(assertion.get("assert"), draft)?;
    }
    Ok(())
}

/// A component's children follow it again in the flat list. A set's are assertions in their own
/// right; a script's only explain its verdict.
fn add_components(grading: Raw<'_>, draft: &mut Draft) -> Result<()> {
    let components = grading.get("componentResults");
    let mut explanations = VecDeque::new();
    for component in components.items().chain(components.is_absent().then_some(grading)) {
        let [pass, score, reason, assertion, metadata, children] =
            component.pick(["pass", "score", "reason", "assertion", "metadata", "componentResults"]);
        if explanations.pop_front_if(|next| *next == [pass, reason]).is_some() {
            continue;
        }
        let [set, grader_error, rendered] =
            metadata.pick(["assertionSet", "graderError", "renderedAssertionValue"]);
        if set.is_absent()
            && !assertion.is_absent()
            && !children.is_absent()
            && assertion.get("assert").is_absent()
        {
            explanations = children.items().map(|child| child.pick(["pass", "reason"])).collect();
        }
        let Some(criterion) = criterion(assertion.or(set))? else { continue };
        let verdict = pass.boolean()?.filter(|_| !grader_error.is_true()).map_or(Verdict::Error, Verdict::of);
        let score = Score {
            value: score.float().filter(|_| verdict != Verdict::Error),
            ..Score::new(&criterion, verdict)
        };
        draft.score(score, || ScoreText {
            expected: rendered.or(assertion.get("value")).string(),
            reason: reason.string(),
            ..ScoreText::default()
        });
    }
    Ok(())
}
