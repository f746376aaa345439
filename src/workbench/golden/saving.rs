//! Saves a change to a golden set: in the app's cases file if it has one, and else as the workspace's
//! next version. Each change starts from the set as it is under the writers' lock, so two at once lose
//! nothing, and one that changes nothing makes no version.

use itertools::Itertools;
use serde::Serialize;

use super::{
    current::{set_of_file, with_counts},
    file::{CasesFile, Rewrite},
    history::{History, by_id, ids, in_order},
};
use crate::{
    Error, Result,
    analysis::golden::{
        diff::{Edit, edits},
        merge::{Cases, Conflict},
    },
    model::{GoldenCase, GoldenVersion, Name, Time},
    store::Transaction,
    workbench::{Workbench, files::check_name},
};

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct GoldenChange {
    pub app: String,
    /// The new version, or the latest when nothing changed.
    pub dataset_version: String,
    pub is_new: bool,
    /// The cases file, for an app that has one.
    pub file: Option<String>,
    pub cases: usize,
    pub added: Vec<Name>,
    pub changed: Vec<Name>,
    pub retired: Vec<Name>,
    /// Cases that were offered and that the set had already, by their ids in it.
    pub already_there: Vec<Name>,
    /// Cases that an imported sheet has no row for. They stay as they were.
    pub not_in_sheet: Vec<Name>,
    /// Cases that were offered and that a purge has removed for good.
    pub purged: Vec<Name>,
    pub conflicts: Vec<Conflict>,
}

/// The next version, while it is being made.
pub struct Draft<'a> {
    pub cases: Cases,
    pub history: &'a History,
    /// The version that it starts from, which may not be stored yet.
    pub start: Option<GoldenVersion>,
    pub has_file: bool,
    /// The other versions that it takes in.
    pub merged: Vec<String>,
    /// What the change has to say, beyond the difference that it makes.
    pub report: GoldenChange,
}

/// A change that is part of a transaction, and whose file is still to be written.
#[must_use]
pub struct Staged {
    change: GoldenChange,
    rewrite: Option<Rewrite>,
}

impl Staged {
    /// The last step of its transaction, since nothing takes it back.
    pub fn finish(self) -> Result<GoldenChange> {
        self.rewrite.map_or(Ok(()), Rewrite::save).map(|()| self.change)
    }
}

impl Workbench {
    /// Those that a change would start from now.
    pub(super) fn cases_to_change(&self, app: &str) -> Result<Cases> {
        let history = History::of(self.store.snapshot()?, app)?;
        Ok(Draft::begin(app, &history, self.cases_file(app)?.as_ref())?.1.cases)
    }

    /// Once for an app in a transaction.
    pub(super) fn stage(
        &self,
        transaction: &mut Transaction,
        app: &str,
        note: &str,
        change: impl FnOnce(&mut Draft) -> Result<()>,
    ) -> Result<Staged> {
        check_name("app", app)?;
        let (history, file) = (History::of(transaction.before(), app)?, self.cases_file(app)?);
        let (before, mut draft) = Draft::begin(app, &history, file.as_ref())?;
        change(&mut draft)?;
        let Draft { cases, start, merged, mut report, .. } = draft;
        let (mut after, now) = (in_order(cases.into_values()), Time::now());
        report.purged = history.drop_purged(app, &mut after)?;
        if after.is_empty() {
            return Err(
                Error::new("that would leave the golden set with no cases").hint("Nothing was changed.")
            );
        }
        let rewrite = file.as_ref().map(|file| file.rewritten(&after)).transpose()?;
        match &rewrite {
            Some(rewrite) => after.clone_from(&rewrite.cases),
            None => after.iter_mut().for_each(|case| _ = case.added_at.get_or_insert(now)),
        }
        let edits = edits(&before, &after);
        [report.added, report.changed, report.retired] = Edit::ALL.map(|kind| kind.among(&edits).collect());
        report.cases = after.len();
        report.is_new = !edits.is_empty() || !merged.is_empty();
        if !report.is_new {
            report.dataset_version = start.map(|start| start.dataset_version).unwrap_or_default();
            return Ok(Staged { change: report, rewrite: None });
        }
        let mut next = GoldenVersion {
            app: app.into(),
            parents: start.iter().map(|start| start.dataset_version.clone()).chain(merged).collect_vec(),
            created_at: now,
            note: note.into(),
            cases: after.len(),
            added: report.added.len(),
            changed: report.changed.len(),
            retired: report.retired.len(),
            ..GoldenVersion::default()
        };
        if file.is_some() {
            next.dataset_version = GoldenVersion::id_for(&after)?;
            next.parents.retain(|parent| *parent != next.dataset_version);
        } else {
            next.number = history.next_number();
        }
        // What the file held is kept too, so that the change can be reverted.
        if let Some(start) = start.filter(|start| history.get(&start.dataset_version).is_none()) {
            let start =
                GoldenVersion { created_at: Time::from_micros(next.created_at.micros() - 1), ..start };
            transaction.add_golden_version(with_counts(start, &before, &history)?, &before)?;
        }
        report.dataset_version = transaction.add_golden_version(next, &after)?.dataset_version;
        Ok(Staged { change: report, rewrite })
    }
}

impl<'a> Draft<'a> {
    /// With the cases that the change is measured against. A file that has none yet starts out with
    /// those of the workspace.
    fn begin(app: &str, history: &'a History, file: Option<&CasesFile>) -> Result<(Vec<GoldenCase>, Self)> {
        let mut draft = Self {
            cases: Cases::new(),
            history,
            start: None,
            has_file: file.is_some(),
            merged: Vec::new(),
            report: GoldenChange {
                app: app.into(),
                file: file.map(|it| it.name.clone()),
                ..Default::default()
            },
        };
        if let Some(file) = file.filter(|file| !file.cases.is_empty()) {
            let set = set_of_file(file, history)?;
            (draft.cases, draft.start) = (by_id(set.cases.clone()), Some(set.version));
            return Ok((set.cases, draft));
        }
        (draft.cases, draft.report.conflicts) = history.joined()?;
        draft.merged = ids(&history.heads());
        if file.is_some() || draft.merged.is_empty() {
            return Ok((Vec::new(), draft));
        }
        draft.merged.remove(0);
        draft.start = history.latest().cloned();
        let before = match draft.merged[..] {
            [] => draft.cases.values().cloned().collect(),
            _ => history.cases(history.latest())?,
        };
        Ok((before, draft))
    }

    pub fn existing(&mut self, id: Name) -> Result<&mut GoldenCase> {
        self.cases.get_mut(&id).ok_or_else(|| {
            Error::not_found(format!("the golden set has no case `{id}`"))
                .hint("`flipside golden list` shows its cases. Nothing was changed.")
        })
    }
}
