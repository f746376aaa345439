//! Takes traces and online scores in. Nothing is stored before it is masked.

use std::{
    borrow::Cow,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use serde::Serialize;
use xxhash_rust::xxh3::xxh3_64;

use crate::{
    Error, Result,
    analysis::{
        masking::TraceMask,
        online::sampling::{Flags, sample_reason},
    },
    config::Share,
    error::ErrorKind,
    import::{Field, Row},
    model::{Name, OnlineScore, SampleReason, Time, Trace},
    present::text::plural,
    store::Transaction,
    workbench::{
        Workbench,
        import::Imported,
        records::{RecordFiles, metadata},
    },
};

/// The five fields that decide whether a trace is kept come first, and are read by position. A
/// request that got no answer is still traffic, so a row may lack its input or its output.
pub const TRACE_FIELDS: &[Field] = &[
    Field::required("trace_id", &["id"]),
    Field::optional("thumbs_down", &["thumbed_down", "downvoted"]),
    Field::optional("escalated", &["escalation"]),
    Field::optional("corrected", &["user_corrected"]),
    Field::optional("correction", &["corrected_output", "corrected_answer"]),
    Field::optional("input", &[]),
    Field::optional("output", &[]),
    Field::optional("at", &[]),
    Field::optional("app", &[]),
    Field::optional("prompt_version", &[]),
    Field::optional("model", &[]),
    Field::optional("context", &[]),
    Field::optional("tags", &[]),
    Field::optional("user_id", &[]),
    Field::optional("hedged", &[]),
    Field::optional("sample_reason", &[]),
];
const TRACE_ID: usize = 0;
const THUMBS_DOWN: usize = 1;
const ESCALATED: usize = 2;
const CORRECTED: usize = 3;
const CORRECTION: usize = 4;
const TEXTS: [usize; 2] = [5, 6];

const SCORE_FIELDS: &[Field] = &[
    Field::required("trace_id", &["id"]),
    Field::required("sample_reason", &[]),
    Field::required("verdict", &[]),
    Field::required("scored_at", &[]),
    Field::optional("at", &[]),
    Field::optional("app", &[]),
    Field::optional("prompt_version", &[]),
    Field::optional("model", &[]),
    Field::optional("criterion", &[]),
    Field::optional("judge_id", &["judge"]),
    Field::optional("judge_version", &["scorer_version"]),
    Field::optional("hedged", &[]),
    Field::optional("tags", &[]),
    Field::optional("cost_usd", &[]),
    Field::optional("reason", &[]),
    Field::optional("input", &[]),
    Field::optional("output", &[]),
    Field::optional("context", &[]),
];

const REASONS: &[(&str, SampleReason)] = &[
    ("random", SampleReason::Random),
    ("thumbs_down", SampleReason::ThumbsDown),
    ("escalated", SampleReason::Escalated),
    ("escalation", SampleReason::Escalated),
    ("corrected", SampleReason::Corrected),
];

/// Which of a file's traces are stored.
#[derive(Debug, Clone, Copy)]
pub enum Keeping {
    /// A row's own `sample_reason` counts, and else the hash and the flags.
    All,
    /// The random sample and the flagged. With no rate, each app's own.
    Sample(Option<Share>),
}

/// A trace that has been masked, which is the only kind that can be stored.
#[derive(Debug, Clone)]
pub struct MaskedTrace(Trace);

impl std::ops::Deref for MaskedTrace {
    type Target = Trace;

    fn deref(&self) -> &Trace {
        &self.0
    }
}

#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct Kept {
    pub kept: usize,
    pub random: usize,
    /// Kept only because of a flag.
    pub flagged: usize,
}

impl Workbench {
    /// `hedged` is the source's own word on the answer, if it has one.
    pub fn mask_trace(&self, mut trace: Trace, hedged: Option<bool>) -> MaskedTrace {
        let is_confident = |output: &str| self.config.confidence.is_confident(output, hedged);
        trace.confident = trace.output.as_deref().is_some_and(is_confident);
        let texts = [
            &mut trace.input,
            &mut trace.output,
            &mut trace.context,
            &mut trace.correction,
            &mut trace.metadata,
        ];
        mask_all(self.config.masking.trace(), texts, &mut trace.tags);
        trace.user_id = trace.user_id.map(|id| self.pseudonym(id));
        MaskedTrace(trace)
    }

    /// A user id that is personal data becomes a hash of itself, so that one user's rows still meet.
    pub(super) fn pseudonym(&self, user_id: String) -> String {
        match self.config.masking.trace().text(&user_id) {
            Cow::Borrowed(_) => user_id,
            Cow::Owned(_) => format!("user-{:016x}", xxh3_64(user_id.to_lowercase().as_bytes())),
        }
    }

    /// From a row of [`TRACE_FIELDS`]. A row that is not kept is not decoded.
    pub fn trace_of(&self, row: &Row, app: &str, keeping: Keeping) -> Result<Option<MaskedTrace>> {
        let trace_id = row.required(TRACE_ID, |row, field| Ok(row.word(field)))?;
        // `corrected` holds either true and false, or what the user said instead.
        let (is_marked, said) = match row.boolean(CORRECTED) {
            Ok(flag) => (flag == Some(true), None),
            Err(_) => (true, row.text(CORRECTED)),
        };
        let correction = row.word(CORRECTION).or(said);
        let corrected = is_marked || correction.is_some();
        let (thumbs_down, escalated) =
            (row.boolean(THUMBS_DOWN)? == Some(true), row.boolean(ESCALATED)? == Some(true));
        let (stated, rate) = match keeping {
            Keeping::All => (row.choice("sample_reason", REASONS)?, None),
            Keeping::Sample(rate) => (None, rate),
        };
        let rate = rate.unwrap_or_else(|| self.config.app(app).online.sample_rate).fraction();
        let reason =
            stated.or_else(|| sample_reason(&trace_id, Flags { thumbs_down, escalated, corrected }, rate));
        if reason.is_none() && matches!(keeping, Keeping::Sample(_)) {
            return Ok(None);
        }
        let trace = Trace {
            trace_id: trace_id.into_owned(),
            app: app.into(),
            at: row.time("at")?.unwrap_or_else(Time::now),
            sample_reason: reason,
            prompt_version: row.name("prompt_version")?,
            model: row.name("model")?,
            input: text(row, "input"),
            output: text(row, "output"),
            context: text(row, "context"),
            tags: row.tags("tags")?,
            user_id: row.id("user_id")?,
            thumbs_down: thumbs_down || stated == Some(SampleReason::ThumbsDown),
            escalated: escalated || stated == Some(SampleReason::Escalated),
            corrected: corrected || stated == Some(SampleReason::Corrected),
            correction: correction.map(Cow::into_owned),
            confident: false,
            metadata: metadata(row),
        };
        Ok(Some(self.mask_trace(trace, row.boolean("hedged")?)))
    }

    /// Stores a batch in one write, and says how many of it were new.
    pub fn add_traces(&self, traces: Vec<MaskedTrace>) -> Result<usize> {
        self.store.write(|transaction| append_traces(transaction, traces))
    }

    pub fn add_online_scores(&self, scores: Vec<OnlineScore>) -> Result<usize> {
        let scores = self.config.masking.records(scores);
        self.store.write(|transaction| transaction.append_masked(scores))
    }

    /// Streams the files, and stores all that they keep or nothing.
    pub fn import_traces(&self, files: RecordFiles, keeping: Keeping) -> Result<(Imported, Kept)> {
        let seen = [AtomicBool::new(false), AtomicBool::new(false)];
        let parse = |row: &Row, app: &str| {
            for (field, seen) in TEXTS.into_iter().zip(&seen).filter(|(_, seen)| !seen.load(Relaxed)) {
                seen.fetch_or(!row.raw(field).is_absent(), Relaxed);
            }
            self.trace_of(row, app, keeping)
        };
        self.store.write(|transaction| {
            let (mut kept, mut stored, mut unanswered) = (Kept::default(), 0, 0);
            let mut imported = self.read_some_records(files, TRACE_FIELDS, parse, |traces| {
                for trace in &traces {
                    kept.kept += 1;
                    kept.random += usize::from(trace.sample_reason == Some(SampleReason::Random));
                    kept.flagged += usize::from(trace.sample_reason > Some(SampleReason::Random));
                    unanswered += usize::from(trace.output.is_none());
                }
                append_traces(transaction, traces).map(|new| stored += new)
            })?;
            if let Some((field, _)) =
                TEXTS.into_iter().zip(&seen).find(|(_, seen)| imported.rows > 0 && !seen.load(Relaxed))
            {
                let name = TRACE_FIELDS[field].name;
                let error = Error::of(ErrorKind::NeedsMapping, format!("no trace has an {name}"));
                return Err(error
                    .at(files.names.join(", "))
                    .hint(format!("Name its column with --map {name}=COLUMN.")));
            }
            if unanswered > 0 {
                imported.notes.push(format!(
                    "{} had no output, and will fail when scored.",
                    plural(unanswered, "trace")
                ));
            }
            Ok((Imported { stored: Some(stored), ..imported }, kept))
        })
    }

    pub fn import_online_scores(&self, files: RecordFiles) -> Result<Imported> {
        let parse = |row: &Row, app: &str| {
            let (scored_at, hedged, output) =
                (row.required("scored_at", Row::time)?, row.boolean("hedged")?, text(row, "output"));
            let detected =
                output.as_deref().map(|output| self.config.confidence.is_confident(output, hedged));
            let mut score = OnlineScore {
                trace_id: row.required("trace_id", Row::id)?,
                app: app.into(),
                at: row.time("at")?.unwrap_or(scored_at),
                scored_at,
                sample_reason: row.required("sample_reason", |row, field| row.choice(field, REASONS))?,
                prompt_version: row.name("prompt_version")?,
                model: row.name("model")?,
                criterion: row.name("criterion")?,
                verdict: row.required("verdict", Row::verdict)?,
                judge_id: row.name("judge_id")?,
                judge_version: row.name("judge_version")?,
                tags: row.tags("tags")?,
                confident: detected.or(hedged.map(|hedged| !hedged)),
                cost_usd: amount(row, "cost_usd")?,
                reason: text(row, "reason"),
                input: text(row, "input"),
                output,
                context: text(row, "context"),
                metadata: metadata(row),
            };
            let texts = [
                &mut score.input,
                &mut score.output,
                &mut score.context,
                &mut score.reason,
                &mut score.metadata,
            ];
            mask_all(self.config.masking.trace(), texts, &mut score.tags);
            Ok(score)
        };
        self.import_with(files, SCORE_FIELDS, parse, |transaction, mut scores| {
            transaction.before().fill_confidence(&mut scores)?;
            transaction.append(&scores)
        })
    }
}

fn append_traces(transaction: &mut Transaction, traces: Vec<MaskedTrace>) -> Result<usize> {
    transaction.append(&traces.into_iter().map(|masked| masked.0).collect::<Vec<_>>())
}

pub(super) fn text(row: &Row, field: &str) -> Option<String> {
    row.text(field).map(Cow::into_owned)
}

/// A cost or a duration.
pub(super) fn amount(row: &Row, field: &str) -> Result<Option<f64>> {
    match row.number(field)? {
        Some(number) if number < 0.0 => Err(row.blame(
            field,
            Error::new(format!("{number} is below zero")).hint("Correct it, or leave it empty."),
        )),
        number => Ok(number),
    }
}

pub(super) fn mask_all<const N: usize>(
    mut mask: TraceMask,
    texts: [&mut Option<String>; N],
    tags: &mut [Name],
) {
    texts.into_iter().flatten().for_each(|text| mask.string(text));
    for tag in tags {
        if let Cow::Owned(masked) = mask.text(tag.as_str()) {
            *tag = masked.into();
        }
    }
}
