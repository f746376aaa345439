//! Drafts the attempts that one row of a table holds.

use super::{
    columns::{self, Holds},
    fields::Key,
    plan::{Plan, Role},
    scores::{self, Parts},
};
use crate::{
    Error, Result,
    import::{
        assemble::{Batch, Draft, RunKey},
        conversation,
        records::Row,
        value::{self, Mark, Raw},
    },
    model::{AttemptText, Mode, Name, Usage},
};

impl Plan {
    pub fn convert(&self, row: &Row<'_>, batch: &mut Batch) -> Result<()> {
        for run in &self.runs {
            let mut draft = self.draft(row, batch)?;
            draft.run.name = Some(run.name);
            let parts = Parts { verdict: row.cell(&run.verdict), ..Parts::default() };
            let added = parts.add_to(&mut draft, "verdict".into(), self.binding.dialect);
            added.map_err(|error| error.at(format_args!("column {}", self.binding.spell(&run.verdict))))?;
            draft.text(|text| {
                text.metadata =
                    row.metadata_of(self.others.iter().map(|other| other.at.column), row.late().cloned());
                text.output = run.output.as_ref().map_or(text.output.take(), |at| row.cell(at).payload());
            });
            batch.push(draft);
        }
        if self.runs.is_empty() {
            let mut draft = self.draft(row, batch)?;
            self.add_columns(row, &mut draft)?;
            self.add_fields(row, &mut draft)?;
            batch.push(draft);
        }
        Ok(())
    }

    /// Everything but the scores.
    fn draft(&self, row: &Row<'_>, batch: &Batch) -> Result<Draft> {
        let mut draft = batch.draft(row.position());
        let (id, input) = (row.raw(Key::CaseId), row.raw(Key::Input));
        let opening =
            (id.is_blank() && input.is_absent()).then(|| opening_words(row.raw(Key::Messages))).flatten();
        // Beside an actual value, a long row's expected value is its criterion's own.
        let is_of_score = self.is_long() && self.binding.locator(Key::Actual).is_some();
        let expected = if is_of_score { Raw::Absent } else { row.raw(Key::Expected) };
        draft.case(id, opening.as_deref().map_or(input, Raw::Text), row.raw(Key::Context), expected)?;
        draft.repeat = row.count(Key::Repeat)?;
        draft.run = run_key(row)?;
        draft.attempt.tags = row.tags(Key::Tags)?.into();
        draft.attempt.hedged = row.boolean(Key::Hedged)?;
        draft.attempt.usage = Usage {
            tokens_in: row.count(Key::TokensIn)?,
            tokens_out: row.count(Key::TokensOut)?,
            latency_ms: amount(row, Key::LatencyMs)?
                .or(amount(row, Key::LatencyS)?.map(|seconds| seconds * 1e3)),
            cost_usd: amount(row, Key::CostUsd)?,
            cached: row.boolean(Key::Cached)?,
        };
        let error = row.raw(Key::Error);
        let is_none = matches!(error.boolean(), Ok(None | Some(false)))
            && !matches!(error.mark(self.binding.dialect), Ok(Some(Mark::Spelled(_))));
        if !is_none && !matches!(error.short_text().as_deref(), Some("{}" | "[]")) {
            draft.fail(error);
        }
        draft.text(|text| self.fill_text(row, text));
        Ok(draft)
    }

    fn fill_text(&self, row: &Row<'_>, text: &mut AttemptText) {
        let messages = conversation::messages(row.raw(Key::Messages));
        let actual = || row.payload(Key::Actual).filter(|_| !self.is_long());
        text.output = row
            .payload(Key::Output)
            .or_else(actual)
            .or_else(|| conversation::last_answer(messages.as_ref()?));
        text.messages =
            messages.map_or_else(|| row.payload(Key::Messages), |messages| conversation::payload(&messages));
        text.retrieved = row.structure(Key::Retrieved).or_else(|| row.payload(Key::Retrieved));
        text.reasoning = row.payload(Key::Reasoning);
        text.end_state = row.payload(Key::EndState);
        text.trace_id = row.word(Key::TraceId).map(|id| crate::model::Payload::Text(id.into()));
    }

    /// The wide shape. What is no score becomes metadata.
    fn add_columns(&self, row: &Row<'_>, draft: &mut Draft) -> Result<()> {
        let dialect = self.binding.dialect;
        let blank_is_error = self.layout.is_some_and(|layout| layout.blank_is_error);
        let add = |draft: &mut Draft, criterion: Name, role: Role, verdict: Raw<'_>| {
            let parts = Parts { verdict, ..Parts::default() };
            let is_scored = match role {
                Role::Open if self.is_long() => false,
                Role::Open => self.role(&criterion, Holds::of([verdict], dialect)) == Role::Criterion,
                // A measure decides nothing, so a stray word in it is only kept.
                Role::Measure => {
                    verdict.is_blank() || matches!(verdict.mark(dialect)?, Some(Mark::Number(_)))
                }
                _ => role == Role::Criterion,
            };
            match is_scored {
                true if blank_is_error => parts.add_named(draft, criterion, dialect).map(|()| true),
                true => parts.add_to(draft, criterion, dialect),
                false => Ok(false),
            }
        };
        let blame = |column: &str, error: Error| error.at(format_args!("column {column}"));
        let (mut kept, mut kept_late) = (Vec::new(), Vec::new());
        for other in &self.others {
            let added = add(draft, other.criterion, other.role, row.cell(&other.at));
            if !added.map_err(|error| blame(&self.binding.spell(&other.at), error))?
                && other.at.path.is_empty()
            {
                draft.text(|_| kept.push(other.at.column));
            }
        }
        for (key, value) in row.late() {
            let criterion = value::name(&columns::criterion(key))?;
            if !add(draft, criterion, Role::Open, *value).map_err(|error| blame(key, error))? {
                kept_late.push((key.clone(), *value));
            }
        }
        draft.text(|text| text.metadata = row.metadata_of(kept.into_iter(), kept_late.into_iter()));
        Ok(())
    }

    /// The nested, parallel and long shapes, and the single verdict.
    fn add_fields(&self, row: &Row<'_>, draft: &mut Draft) -> Result<()> {
        let dialect = self.binding.dialect;
        scores::add_nested(row.raw(Key::Scores), draft, dialect)
            .map_err(|error| row.blame(Key::Scores, error))?;
        let mut parts = Parts {
            verdict: row.raw(Key::Verdict),
            value: row.raw(Key::Value),
            threshold: row.raw(Key::Threshold),
            hard: row.raw(Key::Hard),
            reason: row.raw(Key::Reason),
            evidence: row.raw(Key::Evidence),
            scorer_version: row.raw(Key::ScorerVersion),
            ..Parts::default()
        };
        if self.binding.locator(Key::Verdicts).is_some() {
            scores::add_parallel(row.raw(Key::Criterion), row.raw(Key::Verdicts), draft, dialect)?;
        } else if let Some(criterion) = row.name(Key::Criterion)? {
            draft.is_part = true;
            (parts.expected, parts.actual) = (row.raw(Key::Expected), row.raw(Key::Actual));
            return parts.add_named(draft, criterion, dialect);
        }
        let is_graded = matches!(parts.verdict.mark(dialect), Ok(Some(mark @ Mark::Number(number))) if mark.truth().is_none() && !number.is_nan());
        if self.verdict_is_overall
            && draft.has_verdicts()
            && !is_graded
            && parts.hard.is_absent()
            && parts.value.is_absent()
        {
            draft.attempt.overall = row.verdict(Key::Verdict)?;
            draft.text(|text| text.reasoning = text.reasoning.take().or_else(|| parts.reason.payload()));
            return Ok(());
        }
        if self.verdict_is_overall && is_graded && !self.verdict_is_graded {
            return Err(row.blame(Key::Verdict, parts.verdict.not_a_verdict()));
        }
        parts
            .add_to(draft, self.verdict_name, dialect)
            .map(drop)
            .map_err(|error| row.blame(Key::Verdict, error))
    }
}

fn opening_words(messages: Raw<'_>) -> Option<String> {
    conversation::messages(messages)?
        .into_iter()
        .find(|message| message.role == "user")
        .map(|message| message.content)
}

fn amount(row: &Row<'_>, key: Key) -> Result<Option<f64>> {
    match row.number(key)? {
        Some(number) if number < 0.0 => Err(row
            .blame(key, Error::new(format!("{number} is negative")).hint("Leave an unknown amount empty."))),
        number => Ok(number),
    }
}

fn run_key(row: &Row<'_>) -> Result<RunKey> {
    Ok(RunKey {
        name: None,
        run_id: row.name(Key::RunId)?,
        app: row.name(Key::App)?,
        model: row.name(Key::Model)?,
        prompt_version: row.name(Key::PromptVersion)?,
        commit: row.name(Key::Commit)?,
        branch: row.name(Key::Branch)?,
        dataset_version: row.name(Key::DatasetVersion)?,
        baseline_run_id: row.name(Key::BaselineRunId)?,
        mode: row
            .choice(Key::Mode, &[("full", Mode::Full), ("smoke", Mode::Smoke), ("scoped", Mode::Scoped)])?,
        created_at: row.time(Key::CreatedAt)?,
    })
}
