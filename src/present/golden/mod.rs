//! Golden sets, their versions and their changes, as words and tables.

pub mod cases;
pub mod health;

use itertools::Itertools;

use super::{
    Document, Layout,
    numbers::count,
    text::{cut, plural, some_of},
};
use crate::{
    analysis::golden::{
        diff::{CaseEdit, Edit},
        merge::Conflict,
        quotes::FEWEST_WORDS,
    },
    model::{Cell, GoldenCase, GoldenVersion, Payload, Table, Tone},
    workbench::golden::{GoldenDiff, change::GoldenChange, leaks::LeakReport},
};

pub fn change(change: &GoldenChange) -> Vec<String> {
    let GoldenChange { app, dataset_version, cases, .. } = change;
    let cases = plural(*cases, "case");
    let set = match &change.file {
        Some(file) => format!("The golden set of {app}, in {file},"),
        None => format!("The golden set of {app}"),
    };
    let mut lines = vec![match change.is_new {
        true => format!("{set} is now {dataset_version}, with {cases}."),
        false => format!("Nothing changed. {set} is still {dataset_version}, with {cases}."),
    }];
    // Every retired case is named, since the set no longer shows them.
    let lists = [
        ("Added", &change.added, 5),
        ("Changed", &change.changed, 5),
        ("Retired", &change.retired, usize::MAX),
        ("Already in the set", &change.already_there, 5),
        ("Not in the file, and kept", &change.not_in_sheet, 5),
        ("Purged, and left out", &change.purged, 5),
    ];
    for (verb, ids, most) in lists.into_iter().filter(|(_, ids, _)| !ids.is_empty()) {
        lines.push(format!("{verb} ({}): {}", count(ids.len()), some_of(ids, most)));
    }
    lines.extend((!change.not_in_sheet.is_empty()).then(|| "--replace would retire those.".into()));
    lines.extend(change.conflicts.iter().map(conflict));
    lines.extend((!change.retired.is_empty()).then(|| "`flipside golden revert` undoes this.".into()));
    lines
}

fn conflict(Conflict { case_id, field, kept, other }: &Conflict) -> String {
    let Some(field) = field else {
        return format!("Conflict: `{case_id}` was both edited and retired, and is retired.");
    };
    let shown = |value: &Option<Payload>| match value {
        Some(value) => format!("“{}”", cut(value.as_str(), 60)),
        None => "nothing".into(),
    };
    format!(
        "Conflict: the {field} of `{case_id}` was changed twice. Kept {}, over {}.",
        shown(kept),
        shown(other)
    )
}

/// Newest first, from `versions` that are oldest first.
pub fn versions_table(versions: &[GoldenVersion]) -> Table {
    let rows = versions.iter().rev().map(|version| {
        let GoldenVersion { dataset_version, cases, added, changed, retired, created_at, note, .. } = version;
        let counts = [cases, added, changed, retired].map(|&count| count.into());
        itertools::chain!([dataset_version.into()], counts, [(*created_at).into(), note.into()]).collect()
    });
    Table::new(
        "Versions",
        &["version", "cases", "added", "changed", "retired", "created (UTC)", "note"],
        rows,
    )
}

impl From<Edit> for Cell {
    fn from(edit: Edit) -> Self {
        let tone = match edit {
            Edit::Added => Tone::Good,
            Edit::Changed => Tone::Warning,
            Edit::Retired => Tone::Bad,
        };
        Self::Status(edit.into(), tone)
    }
}

pub fn diff_headline(diff: &GoldenDiff) -> String {
    let [added, changed, retired] = [diff.added, diff.changed, diff.retired].map(count);
    let from = diff.from.as_deref().unwrap_or("nothing");
    format!("From {from} to {}: {added} added, {changed} changed, {retired} retired.", diff.to)
}

/// A row for each changed field, and one with the input of each case that came or went.
pub fn diff_table(diff: &GoldenDiff) -> Table {
    let rows_of = |edit: &CaseEdit| {
        let fields = if edit.fields.is_empty() { &["input"][..] } else { &edit.fields };
        let value = |case: &Option<GoldenCase>, field| {
            case.as_ref().map_or(Cell::Empty, |case| cases::field(case, field))
        };
        let row = |&field: &&'static str| {
            vec![
                edit.case_id.into(),
                edit.change.into(),
                field.into(),
                value(&edit.before, field),
                value(&edit.after, field),
            ]
        };
        fields.iter().map(row).collect_vec()
    };
    Table::new(
        "Changes",
        &["case", "change", "field", "before", "after"],
        diff.cases.iter().flat_map(rows_of),
    )
}

pub fn leaks(report: &LeakReport) -> Document {
    let LeakReport { dataset_version, heldout, unsearchable, files, leaks, .. } = report;
    let (sought, files) = (plural(heldout - unsearchable.len(), "held-out case"), plural(*files, "file"));
    let leaked = leaks.iter().map(|leak| leak.case_id).unique().count();
    let document = Document::default();
    let document = match (heldout, leaked) {
        (0, _) => document
            .heading(
                format!("Nothing to look for: {dataset_version} holds no case out."),
                Some(Tone::Warning),
            )
            .sentence("Hold some out with `flipside golden retag CASE_ID… --split heldout`."),
        (_, 0) => document.heading(format!("✓ No leak: searched {files} for {sought}."), Some(Tone::Good)),
        _ => document
            .heading(format!("✗ {} of {sought} leaked. Searched {files}.", count(leaked)), Some(Tone::Bad))
            .sentence(
                "Take each out of the file, or move it to the tune split with `flipside golden retag`.",
            ),
    };
    let rows = leaks.iter().map(|leak| {
        let found = if leak.whole { "the whole input" } else { "a passage" };
        vec![leak.case_id.into(), (&leak.path).into(), (leak.line as usize).into(), found.into()]
    });
    document.table(Table::new("Leaks", &["case", "path", "line", "found"], rows), Layout::Section(200))
}

/// What a search for leaks left out.
pub fn leak_notes(report: &LeakReport) -> Vec<String> {
    let short = (!report.unsearchable.is_empty()).then(|| {
        let ids = some_of(&report.unsearchable, 5);
        format!("Not looked for, since an input of under {FEWEST_WORDS} words turns up anywhere: {ids}")
    });
    short.into_iter().chain(report.unread.iter().map(ToString::to_string)).collect()
}
