//! The review queue, labels and overrides, as words and tables.

use itertools::Itertools;

use super::numbers::count;
use crate::{
    analysis::{labels::ReviewStatus, wrong::item::QueueReason},
    model::{Cell, Label, Override, Table, Tone, Verdict},
    workbench::review::queue::Entry,
};

pub fn verdict(verdict: Verdict) -> (&'static str, Tone) {
    match verdict {
        Verdict::Pass => ("PASS", Tone::Good),
        Verdict::Fail => ("FAIL", Tone::Bad),
        Verdict::Error => ("ERROR", Tone::Warning),
    }
}

pub fn verdict_cell(own: Verdict) -> Cell {
    let (word, tone) = verdict(own);
    Cell::Status(word, tone)
}

pub fn reason(reason: QueueReason) -> Cell {
    match reason {
        QueueReason::Escalated => Cell::Status("escalated", Tone::Bad),
        QueueReason::ConfidentWrong => Cell::Status("confident and wrong", Tone::Warning),
        QueueReason::ThumbsDown => Cell::Status("thumbs down", Tone::Warning),
        QueueReason::Corrected => Cell::Status("corrected", Tone::Warning),
    }
}

/// "12 open, 1 skipped, 30 labelled".
pub fn counts(statuses: impl Iterator<Item = ReviewStatus>) -> String {
    let counts = statuses.counts();
    let of =
        |status| format!("{} {}", count(counts.get(&status).copied().unwrap_or(0)), <&str>::from(status));
    [ReviewStatus::Open, ReviewStatus::Skipped, ReviewStatus::Labelled].map(of).join(", ")
}

/// The place of the status among a queue's columns.
pub const STATUS: usize = 2;

pub fn queue_table<'a>(entries: impl IntoIterator<Item = &'a Entry>) -> Table {
    let row = |Entry { item, reason: why, status, .. }: &Entry| {
        let status = <&str>::from(status).into();
        vec![
            (&item.target_id).into(),
            why.map(reason).into(),
            status,
            item.input.as_ref().into(),
            item.output.as_ref().into(),
        ]
    };
    Table::new(
        "Review queue",
        &["target", "reason", "status", "input", "output"],
        entries.into_iter().map(row),
    )
}

/// "FAIL (retrieval)", or "skipped".
pub fn label(label: &Label) -> String {
    let word = label.label.map_or("skipped", |own| verdict(own).0).to_owned();
    [word].into_iter().chain(label.cause.map(|cause| format!("({})", <&str>::from(cause)))).join(" ")
}

pub fn labelled(own: &Label) -> String {
    format!("{}: {}, by {}.", own.target_id, label(own), own.labeller)
}

pub fn overridden(correction: &Override, is_trusted: bool) -> String {
    let Override { criterion, corrected, reason, .. } = correction;
    if is_trusted && crate::analysis::wrong::overrides::verdict_in(corrected).is_some() {
        format!(
            "`{criterion}` should have been {corrected}. The next golden set version takes any answer that follows."
        )
    } else if is_trusted {
        format!("`{criterion}` is to be {corrected} in the next golden set version.")
    } else {
        format!("{reason} is not a trusted reason, so `{criterion}` stays as the app gave it.")
    }
}
