//! The changes that can be made to a golden set.

use itertools::Itertools;

use super::{
    find,
    history::{ids, in_order},
    offer::{self, Absent},
    saving::Draft,
};
pub use super::{
    offer::{IfPresent, Offer},
    saving::{GoldenChange, Staged},
};
use crate::{
    Error, Result,
    analysis::golden::merge::merge,
    model::{GoldenCase, Name, Split},
    store::Transaction,
    workbench::Workbench,
};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Retag {
    pub add: Vec<Name>,
    pub remove: Vec<Name>,
    pub split: Option<Split>,
}

impl Workbench {
    /// The next version holds exactly `cases`.
    pub fn add_golden_version(&self, app: &str, cases: Vec<GoldenCase>, note: &str) -> Result<GoldenChange> {
        self.store.write(|transaction| self.replace_cases(transaction, app, cases, note)?.finish())
    }

    /// [`Workbench::add_golden_version`] as part of a larger write, once for an app.
    pub fn replace_cases(
        &self,
        transaction: &mut Transaction,
        app: &str,
        cases: Vec<GoldenCase>,
        note: &str,
    ) -> Result<Staged> {
        let offers = cases.into_iter().map(Offer::whole).collect();
        self.stage(transaction, app, note, |draft| offer::replace(draft, offers, Absent::Retire))
    }

    /// The next version holds the latest one's cases and these, with no duplicates.
    pub fn add_golden_cases(
        &self,
        app: &str,
        cases: Vec<impl Into<Offer>>,
        if_present: IfPresent,
        note: &str,
    ) -> Result<GoldenChange> {
        let offers = cases.into_iter().map(Into::into).collect();
        let add = |draft: &mut Draft| offer::add(draft, offers, if_present);
        self.store.write(|transaction| self.stage(transaction, app, note, add)?.finish())
    }

    /// Puts `edited` in the place of `original`, unless someone has changed that meanwhile.
    pub fn edit_golden_case(
        &self,
        app: &str,
        original: &GoldenCase,
        edited: GoldenCase,
    ) -> Result<GoldenChange> {
        let id = original.case_id;
        self.change_golden_set(app, "Edited", |draft| {
            if draft.existing(id)? != original {
                return Err(Error::new(format!("`{id}` was changed by someone else meanwhile"))
                    .hint("Edit it again."));
            }
            draft.cases.swap_remove(&id);
            let case_id = if edited.case_id.is_empty() { id } else { edited.case_id };
            let edited = GoldenCase { case_id, ..Offer::whole(edited).onto(original) };
            draft.cases.insert(case_id, edited).map_or(Ok(()), |_| Err(offer::id_taken(case_id)))
        })
    }

    pub fn retag_golden_cases(&self, app: &str, ids: &[Name], retag: &Retag) -> Result<GoldenChange> {
        self.change_golden_set(app, "Retagged", |draft| {
            for &id in ids {
                let case = draft.existing(id)?;
                case.tags.retain(|tag| !retag.remove.contains(tag));
                case.tags.extend(&retag.add);
                case.split = retag.split.unwrap_or(case.split);
            }
            Ok(())
        })
    }

    /// Earlier versions keep them.
    pub fn retire_golden_cases(&self, app: &str, ids: &[Name], note: &str) -> Result<GoldenChange> {
        self.change_golden_set(app, note, |draft| {
            for &id in ids.iter().unique() {
                draft.existing(id)?;
                draft.cases.swap_remove(&id);
            }
            Ok(())
        })
    }

    /// Joins versions that were made apart, as any other change does first. A cases file takes in the
    /// workspace's own versions only here.
    pub fn merge_golden_versions(&self, app: &str) -> Result<GoldenChange> {
        self.change_golden_set(app, "Merged", |draft| {
            if draft.has_file && draft.start.is_some() {
                draft.report.conflicts = draft.history.merge_into_file(&mut draft.cases)?;
                draft.merged = ids(&draft.history.outside_file());
            }
            Ok(())
        })
    }

    /// Undoes the change that made `version`, by default the latest, and keeps the changes made since.
    pub fn revert_golden_version(&self, app: &str, version: Option<&str>) -> Result<GoldenChange> {
        self.change_golden_set(app, "Reverted", |draft| {
            let history = draft.history;
            let start = draft.start.clone().ok_or_else(|| super::no_golden_set(app))?;
            if version.is_none() && !draft.has_file && history.heads().len() > 1 {
                return Err(Error::new(format!(
                    "{} were made apart, so there is no one latest change",
                    ids(&history.heads()).join(" and ")
                ))
                .hint("Name the version to undo. Nothing was changed."));
            }
            let mut versions = history.versions.clone();
            versions.retain(|version| version.dataset_version != start.dataset_version);
            versions.push(start);
            let undone = find(app, &versions, version)?;
            let earlier = history.cases_before(undone)?;
            if earlier.is_empty() {
                return Err(Error::new(format!("{} has no version before it", undone.dataset_version))
                    .hint("`flipside golden versions` lists the others. Nothing was changed."));
            }
            let later = match history.get(&undone.dataset_version) {
                Some(stored) => history.set(stored)?.cases,
                None => in_order(draft.cases.values().cloned()),
            };
            draft.report.conflicts.extend(merge(&later, &mut draft.cases, &earlier));
            Ok(())
        })
    }

    fn change_golden_set(
        &self,
        app: &str,
        note: &str,
        change: impl FnOnce(&mut Draft) -> Result<()>,
    ) -> Result<GoldenChange> {
        self.golden_app(Some(app))?;
        self.store.write(|transaction| self.stage(transaction, app, note, change)?.finish())
    }
}
