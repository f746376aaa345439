//! One sample of an Inspect log.

use std::borrow::Cow;

use itertools::Itertools;

use crate::{
    Result,
    import::{
        assemble::{Batch, Draft},
        conversation,
        peers::{amount, count, use_metadata},
        source::Record,
        value::{self, Dialect, Mark, Raw},
    },
    model::{Payload, Score, ScoreText, Usage, Verdict},
};

/// What the header says about how to read the samples.
pub struct Task {
    model: String,
    /// Whole-number ids up to this one are positions that Inspect gave, and not the dataset's own.
    last_position: u32,
}

fn position(id: Raw<'_>) -> Option<u32> {
    if id.is_text() { None } else { count(id) }
}

impl Task {
    pub fn of(eval: Raw<'_>) -> Self {
        let [model, dataset] = eval.pick(["model", "dataset"]);
        let [size, ids] = dataset.pick(["samples", "sample_ids"]);
        let size = count(size).unwrap_or(u32::MAX);
        let are_positions = ids.items().all(|id| position(id).is_some_and(|id| (1..=size).contains(&id)));
        Self {
            model: model.string().unwrap_or_default(),
            last_position: if are_positions { size } else { 0 },
        }
    }

    pub fn convert(&self, sample: Record<'_>, batch: &mut Batch) -> Result<()> {
        let keys = [
            "id",
            "epoch",
            "input",
            "choices",
            "target",
            "output",
            "messages",
            "scores",
            "metadata",
            "error",
            "model_usage",
            "total_time",
            "attachments",
        ];
        let [
            id,
            epoch,
            input,
            choices,
            target,
            output,
            messages,
            scores,
            metadata,
            error,
            usage,
            seconds,
            attachments,
        ] = sample.pick(keys);
        let mut draft = batch.draft(sample.number);
        let authors_id = use_metadata(metadata, &mut draft)?;
        draft.number = position(id).filter(|id| (1..=self.last_position).contains(id));
        let prompt = conversation::prompt(input);
        let input = attached(prompt.as_deref().map_or(input, Raw::Text), attachments);
        let expected = if target.is_blank() { Raw::Absent } else { target };
        if draft.number.is_some() {
            draft.case(authors_id, input, choices, expected)?;
            draft.text(|text| text.label = id.payload());
        } else {
            draft.case(id, input, choices, expected)?;
        }
        draft.repeat = count(epoch).map(|epoch| epoch.saturating_sub(1));
        draft.attempt.usage = self.usage(usage, amount(seconds).or_else(|| amount(output.get("time"))));
        if !error.is_absent() {
            draft.fail(error.get("message").or(error));
        }
        if let [invalidation @ Raw::Json(_)] = sample.pick(["invalidation"]) {
            draft.fail(invalidation.get("reason").or(Raw::Text("The sample was invalidated.")));
        }
        add_scores(scores, &mut draft)?;
        draft.text(|text| {
            let resolved =
                |words: String| attached(Raw::Text(&words), attachments).string().unwrap_or_default();
            let content = output.at(&["choices", "0", "message", "content"]);
            let completion = output.get("completion").string().filter(|words| !words.is_empty());
            let words = completion.or_else(|| (!content.is_absent()).then(|| conversation::words(content)));
            text.output = words.map(resolved).map(Payload::Text);
            text.reasoning = conversation::reasoning(content);
            // One question and its answer are already the input and the output.
            let turns = conversation::messages(messages).filter(|turns| {
                turns.len() > 2 || text.input.as_ref().map(Payload::as_str) != Some(&turns[0].content)
            });
            text.messages = turns.and_then(|mut turns| {
                turns.iter_mut().for_each(|turn| turn.content = resolved(std::mem::take(&mut turn.content)));
                conversation::payload(&turns)
            });
        });
        batch.push(draft);
        Ok(())
    }

    /// The other models in a sample's usage are its judges.
    fn usage(&self, by_model: Raw<'_>, seconds: Option<f64>) -> Usage {
        let keys = [
            "input_tokens",
            "input_tokens_cache_read",
            "input_tokens_cache_write",
            "output_tokens",
            "total_cost",
        ];
        let [fresh, cache_read, cache_write, output, cost] = by_model.get(&self.model).pick(keys);
        Usage {
            tokens_in: [fresh, cache_read, cache_write]
                .into_iter()
                .filter_map(count)
                .reduce(u32::saturating_add),
            tokens_out: count(output),
            latency_ms: seconds.map(|seconds| seconds * 1e3),
            cost_usd: amount(cost),
            cached: None,
        }
    }
}

/// Long text may stand in the sample's attachments. Text that merely looks like a link to one stays.
fn attached<'a>(value: Raw<'a>, attachments: Raw<'a>) -> Raw<'a> {
    let link = value.short_text();
    link.as_deref()
        .and_then(|link| link.strip_prefix("attachment://"))
        .map_or(value, |key| attachments.get(key).or(value))
}

fn add_scores(scores: Raw<'_>, draft: &mut Draft) -> Result<()> {
    let mut found = Vec::new();
    for (scorer, score) in scores.members() {
        let [value, about @ ..] = score.pick(["value", "explanation", "reason", "answer"]);
        if value.is_object() {
            found.extend(value.members().map(|(key, value)| (scorer.clone(), key, value, about)));
        } else {
            found.push((scorer.clone(), scorer, value, about));
        }
    }
    let shared = found.iter().map(|(_, key, ..)| key).duplicates().cloned().collect_vec();
    for (scorer, key, value, [explanation, code, answer]) in found {
        let name: Cow<'_, str> =
            if shared.contains(&key) && key != scorer { format!("{scorer}.{key}").into() } else { key };
        let (verdict, number) = meaning(value);
        let score = Score { criterion: value::name(&name)?, verdict, value: number, ..Score::default() };
        draft.score(score, || ScoreText {
            reason: explanation.or(code).string(),
            // The answer is the scorer's own extract, which may be lower-cased: never the output.
            evidence: if verdict.is_none() && number.is_none() { value } else { answer }.string(),
            ..ScoreText::default()
        });
    }
    Ok(())
}

/// A value that Inspect itself cannot turn into a number gives neither.
fn meaning(value: Raw<'_>) -> (Option<Verdict>, Option<f64>) {
    match (value.short_text().as_deref(), value.mark(Dialect::default())) {
        (Some("C"), _) => (Some(Verdict::Pass), Some(1.0)),
        (Some("P"), _) => (Some(Verdict::Fail), Some(0.5)),
        (Some("I" | "N"), _) => (Some(Verdict::Fail), Some(0.0)),
        (_, Ok(Some(Mark::Number(number)))) => (None, Some(number)),
        (_, Ok(Some(Mark::Blank))) => (None, Some(f64::NAN)),
        (_, Ok(Some(Mark::Flag(passed)))) => (Some(Verdict::of(passed)), Some(passed.into())),
        (_, Ok(Some(Mark::Spelled(verdict)))) => (Some(verdict), None),
        _ => (None, None),
    }
}
