//! What a purge removes, a sync moved and a checkup found, in words.

use itertools::Itertools;

use super::{
    Document,
    text::{plural, some_of},
};
use crate::{
    model::Tone,
    store::{Checkup, Finding, Remedy, Removal},
    workbench::sync::{Synced, Traffic},
};

/// "2 runs (a, b) and 40 rows of labels".
pub fn removal(removal: &Removal) -> String {
    let runs = (!removal.runs.is_empty())
        .then(|| format!("{} ({})", plural(removal.runs.len(), "run"), some_of(&removal.runs, 5)));
    let rows = removal.rows.iter().map(|(table, &rows)| format!("{} of {table}", plural(rows, "row")));
    let texts = (removal.texts > 0).then(|| format!("the text of {}", plural(removal.texts, "result")));
    if removal.is_empty() { "nothing".into() } else { runs.into_iter().chain(rows).chain(texts).join(", ") }
}

pub fn synced(synced: &Synced) -> Document {
    let traffic = |&Traffic { runs, records, bytes }: &Traffic| {
        let parts = [(runs, "run"), (records, "other record")].into_iter().filter(|(count, _)| *count > 0);
        let parts = parts.map(|(count, what)| plural(count, what)).join(" and ");
        if parts.is_empty() {
            "nothing".into()
        } else {
            format!("{parts} ({})", indicatif::DecimalBytes(bytes))
        }
    };
    let purged = (!synced.purged.is_empty())
        .then(|| format!("Purges made elsewhere removed {}.", removal(&synced.purged)));
    Document::default()
        .sentence(format!("Received {}. Sent {}.", traffic(&synced.received), traffic(&synced.sent)))
        .sentences(purged, Some(Tone::Warning))
}

fn finding(finding: &Finding) -> (String, Tone) {
    let (file, lost) = (finding.file.display(), &finding.lost_runs);
    let lost = if lost.is_empty() {
        String::new()
    } else {
        format!(" Unreadable: {} ({}).", plural(lost.len(), "run"), some_of(lost, 5))
    };
    match finding.remedy {
        Remedy::Rebuilt => (format!("Rebuilt {file}. Nothing was lost."), Tone::Good),
        Remedy::SetAside => {
            (format!("Moved {file} to the workspace's `damaged` folder.{lost}"), Tone::Warning)
        }
        Remedy::None => (format!("{file} is damaged.{lost}"), Tone::Bad),
    }
}

pub fn checkup(checkup: &Checkup) -> Document {
    let (word, tone) = if checkup.is_healthy() {
        ("✓ The workspace is sound", Tone::Good)
    } else {
        ("✗ The workspace is damaged", Tone::Bad)
    };
    let document = Document::default().heading(word, Some(tone)).sentence(format!(
        "Verified {} with {}.",
        plural(checkup.files, "file"),
        plural(checkup.runs, "run")
    ));
    checkup
        .findings
        .iter()
        .map(finding)
        .fold(document, |document, (text, tone)| document.sentences([text], Some(tone)))
}
