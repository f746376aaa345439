//! Prompt versions, their differences, and what moved their labels.

use std::time::Duration;

use itertools::Itertools;
use serde::Serialize;
use similar::TextDiff;

use super::Document;
use crate::{
    analysis::prompts::PromptHistory,
    model::{Cell, Promotion, PromptVersion, Table, Time, Tone},
    workbench::promotion::{Moved, PromptFile},
};

/// Past this the diff is coarser, but still right.
const PATIENCE: Duration = Duration::from_secs(1);

/// A version without its text.
#[derive(Serialize)]
pub struct Listing<'a> {
    version: &'a str,
    labels: Vec<&'static str>,
    hash: &'a str,
    parent: Option<&'a str>,
    note: &'a str,
    author: &'a str,
    created_at: Time,
}

impl<'a> Listing<'a> {
    pub fn of(one: &'a PromptVersion, history: &PromptHistory) -> Self {
        Self {
            version: &one.version,
            labels: history.labels(one),
            hash: &one.hash,
            parent: one.parent.as_deref(),
            note: &one.note,
            author: &one.author,
            created_at: one.created_at,
        }
    }
}

/// Newest first. `awaited` is the hash of the version that awaits approval.
pub fn table(history: &PromptHistory, awaited: Option<&str>) -> Table {
    let row = |one: &PromptVersion| {
        let awaits = (awaited == Some(&one.hash)).then_some("awaits approval");
        let labels = history.labels(one).into_iter().chain(awaits).join(", ");
        vec![
            (&one.version).into(),
            labels.into(),
            Cell::from(&one.note),
            one.created_at.into(),
            (&one.author).into(),
        ]
    };
    Table::new(
        "Prompts",
        &["version", "labels", "note", "created", "author"],
        history.versions.iter().rev().map(row),
    )
}

/// In the unified format, and empty for equal texts.
pub fn diff(before: &PromptVersion, after: &PromptVersion) -> String {
    let lines = TextDiff::configure().timeout(PATIENCE).diff_lines(&before.text, &after.text);
    lines.unified_diff().context_radius(2).header(&before.version, &after.version).to_string()
}

pub fn with_diff(document: Document, before: &PromptVersion, after: &PromptVersion) -> Document {
    if before.text == after.text {
        return document.sentence(format!("{} and {} have the same text.", before.version, after.version));
    }
    diff(before, after)
        .lines()
        .fold(document, |document, line| document.sentences([line.into()], tone_in_diff(line)))
}

pub fn tone_in_diff(line: &str) -> Option<Tone> {
    match line.chars().next()? {
        '+' => Some(Tone::Good),
        '-' => Some(Tone::Bad),
        '@' | '\\' => Some(Tone::Quiet),
        _ => None,
    }
}

pub fn moved(moved: &Moved) -> String {
    let Moved { from, to, file } = moved;
    let instead = from.as_ref().map(|from| format!(", in place of {from}")).unwrap_or_default();
    let file = match file {
        Some(PromptFile::Written(path)) => format!(" {} now holds its text.", path.display()),
        Some(PromptFile::LeftAlone(path)) => {
            format!(" {} has edits that are not stored, and was left as it is.", path.display())
        }
        None => String::new(),
    };
    format!("{} of {} is in production{instead}.{file}", to.version, to.app)
}

pub fn rejected(rejection: &Promotion) -> String {
    format!("{} no longer awaits approval.", rejection.candidate)
}
