//! OpenAI evals' event log. A sample's prompt and its verdict are in separate events, in any order.

use std::sync::{
    OnceLock,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use super::{add_details, time};
use crate::{
    Result,
    import::{
        Reading, RunFields,
        assemble::{Assembler, Batch},
        conversation,
        records::Sampled,
        source::Record,
        value::{self, Raw},
    },
    model::{RunStatus, Score, ScoreText, Verdict},
};

pub fn read(table: Sampled, mut file: Assembler<'_>) -> Result<Reading> {
    let (fields, has_report) = (OnceLock::new(), AtomicBool::new(false));
    file.read_records(table.into_jobs(), |line, batch| {
        match line.pick(["spec", "final_report"]) {
            [Raw::Absent, Raw::Absent] => return convert(line, batch),
            [Raw::Absent, _] => has_report.store(true, Relaxed),
            [spec, _] => drop(fields.set(run_fields(spec))),
        }
        Ok(())
    })?;
    let mut fields = fields.into_inner().unwrap_or_default();
    if !has_report.into_inner() {
        fields.status = RunStatus::Partial;
        file.notes.push("The run did not finish: the log has no final report.".into());
    }
    file.uniform_criteria = true;
    file.mapping.push("an OpenAI evals log: a criterion for match events, and one for each metric".into());
    file.finish_as("openai-evals", &fields)
}

fn run_fields(spec: Raw<'_>) -> RunFields {
    let [models, old_model, eval, name, run_id, created] =
        spec.pick(["completion_fns", "model_name", "base_eval", "eval_name", "run_id", "created_at"]);
    let word = |value: Raw<'_>| value.word().map(String::from);
    let mut fields = RunFields {
        app: word(eval),
        model: word(models.first().or(old_model)),
        created_at: time(created),
        ..RunFields::default()
    };
    add_details(&mut fields, [("eval", name), ("eval_id", run_id)]);
    fields
}

fn convert(event: Record<'_>, batch: &mut Batch) -> Result<()> {
    let [sample, kind, data] = event.pick(["sample_id", "type", "data"]);
    let (Some(sample_id), Some(kind)) = (sample.name()?, kind.word()) else { return Ok(()) };
    let [prompt, sampled, correct, expected, picked, message] =
        data.pick(["prompt", "sampled", "correct", "expected", "picked", "message"]);
    let mut draft = batch.draft(event.number);
    let words = conversation::prompt(prompt);
    let input = words.as_deref().map_or(prompt, Raw::Text);
    // A sample's id ends in its position, so it names the case only if no event has a prompt.
    draft.case(if input.is_absent() { sample } else { Raw::Absent }, input, Raw::Absent, expected)?;
    draft.number = sample_id.rsplit('.').next().and_then(|number| number.parse().ok());
    (draft.sample, draft.is_part, draft.repeat) = (Some(sample_id), true, Some(0));
    draft.text(|text| (text.label, text.output) = (sample.payload(), sampled.first().or(sampled).payload()));
    match &*kind {
        "match" => {
            let verdict = correct.boolean()?.map_or(Verdict::Error, Verdict::of);
            draft.score(Score::new("match", verdict), || ScoreText {
                expected: expected.string(),
                actual: picked.string(),
                ..ScoreText::default()
            });
        }
        "metrics" => {
            for (key, value) in data.members() {
                let verdict =
                    matches!(value, Raw::Json("true" | "false")).then(|| Verdict::of(value.is_true()));
                let score = Score {
                    criterion: value::name(&key)?,
                    verdict,
                    value: value.float(),
                    ..Score::default()
                };
                if verdict.is_some() || score.value.is_some() {
                    draft.score(score, || ScoreText {
                        actual: data.get("choice").string(),
                        ..ScoreText::default()
                    });
                }
            }
        }
        "error" => draft.fail(message.or(data)),
        _ => {}
    }
    batch.push(draft);
    Ok(())
}
