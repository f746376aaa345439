//! Reads files of traces, and keeps all of them or a sample.

use std::{
    borrow::Cow,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use itertools::Itertools;
use serde::Serialize;

use super::arrival::Arrival;
use crate::{
    Error, Result,
    analysis::online::sampling::{Flags, sample_reason},
    config::Share,
    error::ErrorKind,
    import::{Field, Row},
    model::{Conflict, SampleReason, Time, Trace},
    present::text::{plural, some_of},
    store::online::latest_likely,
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

pub(super) const REASONS: &[(&str, SampleReason)] = &[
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

#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct Kept {
    pub kept: usize,
    pub random: usize,
    /// Kept only because of a flag.
    pub flagged: usize,
}

impl Workbench {
    /// From a row of [`TRACE_FIELDS`]. A row that is not kept is not decoded.
    fn trace_of(&self, row: &Row, app: &str, keeping: Keeping) -> Result<Option<Arrival>> {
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
            metadata: metadata(row),
            ..Trace::default()
        };
        Ok(Some(Arrival { trace, hedged: row.boolean("hedged")? }))
    }

    /// Streams the files. See [`Workbench::import_with`] for what a fault or a cancel keeps.
    pub fn import_traces(&self, files: RecordFiles, keeping: Keeping) -> Result<(Imported, Kept)> {
        let seen = [AtomicBool::new(false), AtomicBool::new(false)];
        let parse = |row: &Row, app: &str| {
            for (field, seen) in TEXTS.into_iter().zip(&seen).filter(|(_, seen)| !seen.load(Relaxed)) {
                seen.fetch_or(!row.raw(field).is_absent(), Relaxed);
            }
            self.trace_of(row, app, keeping)
        };
        let check_texts = || match TEXTS.into_iter().zip(&seen).find(|(_, seen)| !seen.load(Relaxed)) {
            Some((field, _)) => Err(no_column(TRACE_FIELDS[field].name, files)),
            None => Ok(()),
        };
        let (mut kept, mut strays, mut conflicts, mut unanswered) =
            (Kept::default(), Strays::default(), Vec::new(), 0);
        let mut imported = self.import_with(files, TRACE_FIELDS, parse, |transaction, arrivals| {
            for Arrival { trace, .. } in &arrivals {
                kept.kept += 1;
                kept.random += usize::from(trace.sample_reason == Some(SampleReason::Random));
                kept.flagged += usize::from(trace.sample_reason > Some(SampleReason::Random));
            }
            let times = arrivals.iter().map(|one| one.trace.at).collect_vec();
            let taken = self.take_in(transaction, arrivals)?;
            // A file of feedback on stored traces needs no text.
            if taken.iter().any(|one| one.is_first) {
                check_texts()?;
            }
            strays.look_at(taken.iter().map(|one| &one.trace_id).zip(times));
            unanswered += taken.iter().filter(|one| one.is_first && !one.has_output).count();
            let stored = taken.iter().filter(|one| one.is_stored).count();
            conflicts.extend(taken.into_iter().filter_map(|one| one.conflict));
            Ok(stored)
        })?;
        if imported.rows > 0 && kept.kept == 0 {
            check_texts()?;
        }
        if unanswered > 0 {
            let note = format!("{} had no output, and will fail when scored.", plural(unanswered, "trace"));
            imported.notes.push(note);
        }
        imported.notes.extend(strays.note().into_iter().chain(conflicts_note(&conflicts)));
        Ok((imported, kept))
    }
}

fn no_column(name: &str, files: RecordFiles) -> Error {
    Error::of(ErrorKind::NeedsMapping, format!("no trace has an {name}")).at(files.names.join(", ")).hint(
        format!(
            "Name its column with --map {name}=COLUMN. Feedback needs none once all its traces are stored."
        ),
    )
}

fn conflicts_note(conflicts: &[Conflict]) -> Option<String> {
    let named =
        conflicts.iter().map(|one| format!("{} ({})", one.trace_id, one.fields.join(", "))).collect_vec();
    (!named.is_empty()).then(|| {
        format!(
            "{} in conflict with what was stored: {}. A new correction counts. Of other fields the first \
             value counts, and the later one is kept in the view stored_traces.",
            plural(named.len(), "trace"),
            some_of(&named, 6)
        )
    })
}

/// The traces whose time has not come.
#[derive(Default)]
pub(super) struct Strays(Vec<String>);

impl Strays {
    pub fn look_at<'a>(&mut self, traces: impl Iterator<Item = (&'a String, Time)>) {
        let latest = latest_likely();
        self.0.extend(traces.filter(|&(_, at)| at > latest).map(|(id, at)| format!("{id} ({at})")));
    }

    pub fn note(&self) -> Option<String> {
        let note = || {
            format!("These are dated in the future, and no rate counts them yet: {}.", some_of(&self.0, 6))
        };
        (!self.0.is_empty()).then(note)
    }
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
