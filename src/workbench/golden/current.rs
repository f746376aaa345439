//! The set that counts now: the checkout's file, or else the workspace's versions joined. Looking at
//! it stores nothing, and a run keeps it.

use std::path::PathBuf;

use itertools::Itertools;

use super::{
    file::CasesFile,
    history::{History, by_id, ids, in_order},
};
use crate::{
    Error, Result,
    analysis::golden::diff::{Edit, edits},
    model::{GoldenCase, GoldenSet, GoldenVersion, Name, Time},
    present::text::{plural, some_of},
    store::Snapshot,
    workbench::Workbench,
};

impl Workbench {
    /// `None` when the app has no cases yet.
    pub(super) fn current_set(&self, app: &str, history: &History) -> Result<Option<GoldenSet>> {
        match (self.cases_file(app)?, &history.heads()[..]) {
            (Some(file), _) if !file.cases.is_empty() => set_of_file(&file, history).map(Some),
            (Some(file), _) if !history.versions.is_empty() => Err(file.lacks_cases(true)),
            (_, []) => Ok(None),
            (_, [only]) => history.set(only).map(Some),
            (_, heads) => {
                let joined = GoldenVersion {
                    app: app.into(),
                    parents: ids(heads),
                    created_at: heads[0].created_at,
                    note: "Joined, until they are merged".into(),
                    ..GoldenVersion::default()
                };
                named_by_content(joined, in_order(history.joined()?.0.into_values()), history).map(Some)
            }
        }
    }

    /// Stores the version if it is new, so that a run can name it. It becomes the workspace's latest
    /// only when it is what the main branch has committed.
    pub fn keep_golden_set(&self, set: &GoldenSet) -> Result<()> {
        let app = &set.version.app;
        if !set.version.is_named_by_content() {
            return Ok(());
        }
        let is_latest = |history: &History| history.latest().is_some_and(|it| it.dataset_version == set.id());
        let history = History::of(self.store.snapshot()?, app)?;
        let is_in_file = !is_latest(&history)
            && match self.cases_file(app)? {
                Some(file) => GoldenVersion::id_for(&file.cases)? == set.id(),
                None => false,
            };
        let is_tracked = |file: &PathBuf| !self.checkout().is_untracked(file);
        let is_mains = is_in_file && self.is_on_main(app) && self.cases_path(app).iter().all(is_tracked);
        if !is_mains && history.get(set.id()).is_some() {
            return Ok(());
        }
        if !is_in_file && GoldenVersion::id_for(&set.cases)? != set.id() {
            return Err(Error::new(format!("these are not all the cases of {}", set.id())));
        }
        drop(history);
        self.store.write(|transaction| {
            let history = History::of(transaction.before(), app)?;
            if is_latest(&history) {
                return Ok(());
            }
            let mut version = GoldenVersion { number: 0, created_at: Time::now(), ..set.version.clone() };
            if is_in_file {
                version.parents = parents_of_file(&set.cases, &history, is_mains)?;
            }
            if is_mains {
                version.number = history.next_number();
            }
            transaction.add_golden_version(with_counts(version, &set.cases, &history)?, &set.cases).map(drop)
        })
    }

    /// Says what the app's current set leaves out, or which versions wait for `golden merge`.
    pub fn golden_warning(&self, app: &str) -> Result<Option<String>> {
        let history = History::of(self.store.snapshot()?, app)?;
        let (heads, mut warnings) = (history.heads(), Vec::new());
        match self.cases_file(app)? {
            Some(file) if !file.cases.is_empty() => warnings = left_out_of(file, &history)?,
            None if heads.len() > 1 => warnings.push(format!(
                "{} were made apart, and count together. `flipside golden merge` joins them for good and \
                 names their conflicts, as does the next change.",
                ids(&heads).join(" and ")
            )),
            _ => {}
        }
        Ok((!warnings.is_empty()).then(|| warnings.join(" ")))
    }

    /// The store, with the app's current set as its latest version. That is seen by this process alone.
    pub(in crate::workbench) fn snapshot_with_golden_set(&self, app: &str) -> Result<Snapshot> {
        let history = History::of(self.store.snapshot()?, app)?;
        let may_differ = self.config.app(app).cases.is_some() || history.heads().len() > 1;
        let shown = self.store.snapshot()?.shown_golden_version(app)?;
        if (may_differ || shown.is_some())
            && let Some(set) = self.current_set(app, &history)?
        {
            let latest = shown.as_ref().or(history.latest());
            if latest.is_none_or(|latest| latest.dataset_version != set.id()) {
                self.store.write_scratch(|transaction| transaction.show_golden_set(&set, shown.as_ref()))?;
            }
        }
        self.store.snapshot()
    }

    /// Changes whenever a cases file does.
    pub(in crate::workbench) fn cases_files_version(&self) -> u64 {
        let stamp = |app: &String| {
            let metadata = self.cases_path(app)?.metadata().ok()?;
            let age = metadata.modified().ok()?.duration_since(std::time::UNIX_EPOCH).ok()?;
            Some(age.as_nanos() as u64 ^ metadata.len())
        };
        self.config.apps.keys().filter_map(stamp).fold(0, u64::wrapping_add)
    }
}

/// Its id does not depend on what has been purged.
pub fn set_of_file(file: &CasesFile, history: &History) -> Result<GoldenSet> {
    let version = GoldenVersion {
        app: file.app.clone(),
        parents: ids(history.latest_of_file().as_slice()),
        created_at: file.modified(),
        note: format!("From {}", file.name),
        ..GoldenVersion::default()
    };
    let mut set = named_by_content(version, file.cases.clone(), history)?;
    history.drop_purged(&file.app, &mut set.cases)?;
    Ok(set)
}

fn left_out_of(mut file: CasesFile, history: &History) -> Result<Vec<String>> {
    let (purged, mut warnings) = (history.drop_purged(&file.app, &mut file.cases)?, Vec::new());
    if !purged.is_empty() {
        let cases = plural(purged.len(), "purged case");
        warnings.push(format!("Left out {cases} that {} still holds: {}.", file.name, some_of(&purged, 5)));
    }
    let unasked =
        file.cases.iter().filter(|case| case.input.is_none()).map(|case| case.case_id).collect_vec();
    if !unasked.is_empty() {
        warnings.push(format!(
            "{} gives no input for {}. If that is in another column, name it under [apps.{}.reading.map].",
            file.name,
            some_of(&unasked, 5),
            file.app
        ));
    }
    let outside = history.outside_file();
    let lacking = if outside.is_empty() { Vec::new() } else { lacking(&file.cases, history)? };
    if !lacking.is_empty() {
        warnings.push(format!(
            "The workspace's {} has {} that {} lacks or has otherwise: {}. Only the file counts, and \
             `flipside golden merge` adds to it what it lacks.",
            ids(&outside).join(" and "),
            plural(lacking.len(), "case"),
            file.name,
            some_of(&lacking, 5)
        ));
    }
    Ok(warnings)
}

/// With what the workspace knows of that content, or else as `new` describes it.
fn named_by_content(new: GoldenVersion, cases: Vec<GoldenCase>, history: &History) -> Result<GoldenSet> {
    let dataset_version = GoldenVersion::id_for(&cases)?;
    let stored = history.get(&dataset_version).cloned();
    let version = stored.unwrap_or(GoldenVersion { dataset_version, cases: cases.len(), ..new });
    Ok(GoldenSet { version, cases })
}

/// The file's last version on the main branch, and then the workspace's own that it has taken in.
fn parents_of_file(cases: &[GoldenCase], history: &History, is_mains: bool) -> Result<Vec<String>> {
    let outside = history.outside_file();
    let mut parents = Vec::from_iter(history.latest_of_file());
    if is_mains {
        // A branch may have merged them, and the main branch now has its work.
        let heads = history.heads().into_iter().filter(|head| !head.is_named_by_content());
        parents.extend(heads.filter(|head| !outside.contains(head)));
    }
    if !outside.is_empty() && lacking(cases, history)?.is_empty() {
        parents.extend(outside);
    }
    Ok(ids(&parents))
}

/// The cases that a merge of the workspace's own versions would add to a file, change or dispute.
fn lacking(of_file: &[GoldenCase], history: &History) -> Result<Vec<Name>> {
    let mut merged = by_id(of_file.to_vec());
    let disputed = history.merge_into_file(&mut merged)?.into_iter().map(|conflict| conflict.case_id);
    let edited = edits(of_file, &in_order(merged.into_values())).into_iter().map(|edit| edit.case_id);
    Ok(edited.chain(disputed).unique().collect())
}

/// Fills in how its cases differ from those of its first parent.
pub fn with_counts(version: GoldenVersion, cases: &[GoldenCase], history: &History) -> Result<GoldenVersion> {
    let edits = edits(&history.cases_before(&version)?, cases);
    let [added, changed, retired] = Edit::ALL.map(|kind| kind.among(&edits).count());
    Ok(GoldenVersion { added, changed, retired, ..version })
}
