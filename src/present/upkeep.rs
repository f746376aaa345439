//! What a purge removes, a sync moved and a checkup found, in words.

use itertools::Itertools;

use super::{
    Document,
    text::{plural, some_of},
};
use crate::{
    model::{Time, Tone},
    store::{Checkup, Finding, Remedy, Removal, tables::Purge},
    workbench::sync::{RemoteReach, Synced, Traffic},
};

/// "2 runs (a, b), 40 rows of labels".
fn removal(removal: &Removal) -> String {
    let listed = |noun, ids: Vec<&String>| {
        (!ids.is_empty()).then(|| format!("{} ({})", plural(ids.len(), noun), some_of(&ids, 5)))
    };
    let mut parts = Vec::new();
    parts.extend(listed("run", removal.runs.iter().collect()));
    parts.extend(listed("golden case", removal.cases.iter().map(|(_, id)| id).collect()));
    for (table, &rows) in removal.rows.iter().filter(|(table, _)| *table != Purge::TABLE_OF_CASES) {
        parts.push(format!("{} of {table}", plural(rows, "row")));
    }
    parts.extend((removal.texts > 0).then(|| format!("the text of {}", plural(removal.texts, "result"))));
    for (path, &cases) in &removal.golden_files {
        parts.push(format!("{} of {}", plural(cases, "case"), path.display()));
    }
    if removal.damaged_files > 0 {
        parts.push(format!("{} that doctor set aside", plural(removal.damaged_files, "damaged file")));
    }
    if parts.is_empty() { "nothing".into() } else { parts.join(", ") }
}

fn warnings(removal: &Removal) -> impl Iterator<Item = String> {
    let baselines = removal.baselines.iter().map(|id| {
        if removal.pinned.contains(id) {
            format!("{id} is a pinned baseline. Without it no gate of its app passes, until you pin another run or unpin it.")
        } else {
            format!("{id} is a baseline. Without it, gates are compared with an older run, or with none.")
        }
    });
    baselines.chain(
        removal.out_of_reach.iter().map(|why| format!("A golden file must be cleared by hand: {why}.")),
    )
}

fn moment(time: Time) -> String {
    time.timestamp().strftime("%Y-%m-%d %H:%M UTC").to_string()
}

fn cutoff(before: Option<Time>) -> Option<String> {
    before.map(|before| format!("The cutoff is {}.", moment(before)))
}

/// What a purge is about to do.
pub fn reach(purge: &Purge, here: &Removal) -> Document {
    let apps = purge.only_app.as_ref().map_or("every app".into(), |app| format!("the app {app}"));
    let at_home = if here.is_empty() {
        "Nothing in this workspace matches, but the remote may hold data that does.".into()
    } else {
        format!("This removes {} from disk, for good.", removal(here))
    };
    Document::default()
        .sentences(cutoff(purge.before), None)
        .sentence(at_home)
        .sentences(warnings(here), Some(Tone::Warning))
        .sentence(format!(
            "The next sync repeats the purge for {apps} on the remote, and from there on every machine, \
             also for data that is not here."
        ))
}

pub fn purged(here: &Removal) -> Document {
    let commit = (!here.golden_files.is_empty())
        .then(|| "Commit the golden file. Git's history keeps what was committed before.".into());
    Document::default().sentence(format!("Removed {} here.", removal(here))).sentences(commit, None).sentence(
        "`flipside sync URL --dry-run` shows what goes from a remote. \
         Until a sync, `flipside purge --withdraw` calls the purge off.",
    )
}

pub fn withdrawn(at: Time, sets_changed_since: &[String]) -> Document {
    let lacking = sets_changed_since.iter().map(|app| {
        format!("The golden set of {app} has changed since, and its new versions lack any case that was purged. After the sync, `flipside fix` adds one again.")
    });
    Document::default()
        .sentence(format!(
            "Withdrew the purge of {}. The next sync brings back what the remote has of its data.",
            moment(at)
        ))
        .sentences(lacking, Some(Tone::Warning))
}

pub fn remote_reach(reach: &RemoteReach) -> Document {
    Document::default()
        .sentences(cutoff(reach.before), None)
        .sentence(format!("The purges made here would remove {} from the remote.", removal(&reach.removal)))
}

pub fn unseen_reach(reach: &RemoteReach) -> Document {
    Document::default()
        .sentence(format!(
            "A purge made here removes data that this workspace never had, from the remote and from every \
             machine, for good: {}.",
            removal(&reach.removal)
        ))
        .sentences(cutoff(reach.before), None)
        .sentence("`flipside purge --withdraw` calls it off.")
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
    let cleared = (!synced.purged_on_remote.is_empty())
        .then(|| format!("Purges removed {} from the remote.", removal(&synced.purged_on_remote)));
    let not_cleared =
        synced.not_cleared.iter().map(|why| format!("Purged data is still on the remote: {why}."));
    Document::default()
        .sentence(format!("Received {}. Sent {}.", traffic(&synced.received), traffic(&synced.sent)))
        .sentences(purged.into_iter().chain(warnings(&synced.purged)), Some(Tone::Warning))
        .sentences(cleared.into_iter().chain(not_cleared), Some(Tone::Warning))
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
        Remedy::SetAside => (
            format!(
                "Gave up the data of {file}. What is left of it is in the workspace's `damaged` folder, and a sync brings back what the remote has.{lost}"
            ),
            Tone::Warning,
        ),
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
