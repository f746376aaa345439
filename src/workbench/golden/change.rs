//! Makes the next version of a golden set. Each change starts from the set as it is under the
//! writers' lock, so two at once lose nothing, and one that changes nothing makes no version.

use foldhash::HashSet;
use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;

use super::{heads, identity};
use crate::{
    Error, Result,
    analysis::golden::diff::{Edit, edits},
    model::{GoldenCase, GoldenVersion, Name, NameMap, Split, Time, case_order},
    present::text::CUT_MARK,
    store::{Snapshot, Transaction},
    workbench::{Workbench, files::check_name},
};

type Cases = IndexMap<Name, GoldenCase>;

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct GoldenChange {
    pub app: String,
    /// The new version, or the latest when nothing changed.
    pub dataset_version: String,
    pub is_new: bool,
    pub cases: usize,
    pub added: Vec<Name>,
    pub changed: Vec<Name>,
    pub retired: Vec<Name>,
    /// Cases that were offered and that the set had already, by their ids in it.
    pub already_there: Vec<Name>,
}

/// What to do with a case that is already in the set: by its id, or by its input and context.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum IfPresent {
    Keep,
    /// It takes the fields that the new one states, and keeps its id, split, source and age.
    Update,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Retag {
    pub add: Vec<Name>,
    pub remove: Vec<Name>,
    pub split: Option<Split>,
}

impl Workbench {
    /// The next version holds exactly `cases`.
    pub fn add_golden_version(&self, app: &str, cases: Vec<GoldenCase>, note: &str) -> Result<GoldenChange> {
        self.store.write(|transaction| replace_cases(transaction, app, cases, note))
    }

    /// The next version holds the latest one's cases and these, with no duplicates.
    pub fn add_golden_cases(
        &self,
        app: &str,
        cases: Vec<GoldenCase>,
        if_present: IfPresent,
        note: &str,
    ) -> Result<GoldenChange> {
        self.store.write(|transaction| add_cases(transaction, app, cases, if_present, note))
    }

    /// Puts `edited` in the place of `original`, unless someone has changed that meanwhile.
    pub fn edit_golden_case(
        &self,
        app: &str,
        original: &GoldenCase,
        edited: GoldenCase,
    ) -> Result<GoldenChange> {
        let id = original.case_id;
        self.change_golden_set(app, &format!("Edited {id}"), |cases| {
            if existing(cases, id)? != original {
                return Err(Error::new(format!("`{id}` was changed by someone else meanwhile"))
                    .hint("Edit it again."));
            }
            cases.swap_remove(&id);
            let case_id = if edited.case_id.is_empty() { id } else { edited.case_id };
            let edited = succeeding(Some(original), GoldenCase { case_id, ..edited });
            cases.insert(case_id, edited).map_or(Ok(()), |_| Err(id_taken(case_id)))
        })
    }

    pub fn retag_golden_cases(&self, app: &str, ids: &[Name], retag: &Retag) -> Result<GoldenChange> {
        self.change_golden_set(app, "Retagged", |cases| {
            ids.iter().try_for_each(|&id| {
                let case = existing(cases, id)?;
                case.tags.retain(|tag| !retag.remove.contains(tag));
                case.tags.extend(&retag.add);
                case.split = retag.split.unwrap_or(case.split);
                Ok(())
            })
        })
    }

    /// Earlier versions keep them.
    pub fn retire_golden_cases(&self, app: &str, ids: &[Name], note: &str) -> Result<GoldenChange> {
        self.change_golden_set(app, note, |cases| {
            for &id in ids.iter().unique() {
                existing(cases, id)?;
                cases.swap_remove(&id);
            }
            Ok(())
        })
    }

    /// Joins versions that were made apart, as any other change does first.
    pub fn merge_golden_versions(&self, app: &str) -> Result<GoldenChange> {
        self.change_golden_set(app, "Merged", |_| Ok(()))
    }

    fn change_golden_set(
        &self,
        app: &str,
        note: &str,
        change: impl FnOnce(&mut Cases) -> Result<()>,
    ) -> Result<GoldenChange> {
        self.golden_versions(app)?.first().ok_or_else(|| super::no_golden_set(app))?;
        self.store.write(|transaction| next_version(transaction, app, note, change))
    }
}

/// [`Workbench::add_golden_version`] as part of a larger write, once for an app.
pub fn replace_cases(
    transaction: &mut Transaction,
    app: &str,
    new: Vec<GoldenCase>,
    note: &str,
) -> Result<GoldenChange> {
    let (new, already_there) = identity::identified(new)?;
    let change = next_version(transaction, app, note, |cases| {
        let next = new.into_iter().map(|case| {
            let earlier = cases.get(&case.case_id);
            Ok((case.case_id, succeeding(earlier, with_whole_texts(earlier, case)?)))
        });
        *cases = next.collect::<Result<_>>()?;
        Ok(())
    })?;
    Ok(GoldenChange { already_there, ..change })
}

/// [`Workbench::add_golden_cases`] as part of a larger write, once for an app.
pub fn add_cases(
    transaction: &mut Transaction,
    app: &str,
    new: Vec<GoldenCase>,
    if_present: IfPresent,
    note: &str,
) -> Result<GoldenChange> {
    let mut already_there = Vec::new();
    let change = next_version(transaction, app, note, |cases| {
        let mut by_content: NameMap<Name> = cases
            .values()
            .rev()
            .filter_map(|case| Some((identity::content_id(case)?, case.case_id)))
            .collect();
        for mut case in new {
            identity::check(&case)?;
            let content = identity::content_id(&case);
            let twin = content.and_then(|content| by_content.get(&content).copied());
            if case.case_id.is_empty() {
                case.case_id = twin.or(content).unwrap_or_default();
            }
            let id =
                if cases.contains_key(&case.case_id) { case.case_id } else { twin.unwrap_or(case.case_id) };
            match (cases.get_mut(&id), if_present) {
                (None, _) => {
                    by_content.extend(content.map(|content| (content, id)));
                    cases.insert(id, case);
                }
                (Some(known), IfPresent::Update) => update(known, case),
                // A case that was edited since it was added is still that case.
                (Some(known), IfPresent::Keep) if is_same_origin(known, &case, content) => {
                    already_there.push(id)
                }
                (Some(_), IfPresent::Keep) => return Err(id_taken(id)),
            }
        }
        Ok(())
    })?;
    Ok(GoldenChange { already_there, ..change })
}

/// A sheet that was exported holds only the start of a long text. If that is unchanged, so is the text.
fn with_whole_texts(earlier: Option<&GoldenCase>, mut case: GoldenCase) -> Result<GoldenCase> {
    let wholes =
        earlier.map_or([None; 3], |case| [&case.input, &case.context, &case.expected].map(Option::as_ref));
    for (text, whole) in [&mut case.input, &mut case.context, &mut case.expected].into_iter().zip(wholes) {
        let parts = text
            .as_ref()
            .filter(|&text| Some(text) != whole)
            .and_then(|text| text.as_str().rsplit_once(CUT_MARK));
        let Some((start, _)) = parts.filter(|(_, rest)| rest.ends_with(" more characters]")) else {
            continue;
        };
        *text = Some(whole.filter(|whole| whole.as_str().starts_with(start)).cloned().ok_or_else(|| {
            Error::new(format!("a text of `{}` was cut short by an export", case.case_id)).hint(
                "Edit that case as JSON, from `flipside golden list --to set.json`. Nothing was changed.",
            )
        })?);
    }
    Ok(case)
}

/// A case keeps its age, and the trace that it came from, so that a purge still finds it.
fn succeeding(earlier: Option<&GoldenCase>, case: GoldenCase) -> GoldenCase {
    // A spreadsheet rounds a time, at worst to the minute.
    let is_same_time =
        |then: &Time| case.added_at.is_none_or(|now| now.micros().abs_diff(then.micros()) < 60_000_000);
    let added_at = earlier.and_then(|earlier| earlier.added_at).filter(is_same_time).or(case.added_at);
    let target_id = case.target_id.or_else(|| earlier?.target_id.clone());
    GoldenCase { added_at, target_id, ..case }
}

fn is_same_origin(known: &GoldenCase, new: &GoldenCase, content: Option<Name>) -> bool {
    identity::content_id(known) == content
        || Some(known.case_id) == content
        || (known.target_id.is_some() && known.target_id == new.target_id)
}

fn update(known: &mut GoldenCase, new: GoldenCase) {
    known.input = new.input.or(known.input.take());
    known.expected = new.expected.or(known.expected.take());
    known.context = new.context.or(known.context.take());
    known.cause = new.cause.or(known.cause.take());
    known.target_id = known.target_id.take().or(new.target_id);
    known.metadata = new.metadata.or(known.metadata.take());
    known.tags.extend(new.tags);
    if !new.checks.is_empty() {
        known.checks = new.checks;
    }
}

fn existing(cases: &mut Cases, id: Name) -> Result<&mut GoldenCase> {
    cases.get_mut(&id).ok_or_else(|| {
        Error::not_found(format!("the golden set has no case `{id}`"))
            .hint("`flipside golden list` shows its cases. Nothing was changed.")
    })
}

fn id_taken(id: Name) -> Error {
    Error::new(format!("the golden set has another case with the id `{id}`"))
        .hint("Give this one an id of its own. Nothing was changed.")
}

fn next_version(
    transaction: &mut Transaction,
    app: &str,
    note: &str,
    change: impl FnOnce(&mut Cases) -> Result<()>,
) -> Result<GoldenChange> {
    check_name("app", app)?;
    let (snapshot, now) = (transaction.before(), Time::now());
    let versions = snapshot.golden_versions(app)?;
    let latest = versions.last().map(|latest| snapshot.golden_set(latest)).transpose()?.unwrap_or_default();
    let heads = heads(&versions);
    let mut cases: Cases = latest.cases.iter().map(|case| (case.case_id, case.clone())).collect();
    for other in heads.iter().rev().skip(1) {
        merge(&snapshot, &versions, &latest.version, other, &mut cases)?;
    }
    change(&mut cases)?;
    if cases.is_empty() {
        return Err(Error::new("that would leave the golden set with no cases").hint("Nothing was changed."));
    }
    let mut cases = cases.into_values().collect_vec();
    cases.sort_unstable_by(|a, b| case_order(&a.case_id, &b.case_id));
    for case in &mut cases {
        case.added_at.get_or_insert(now);
        case.tags.sort_unstable();
        case.tags.dedup();
    }

    let edits = edits(&latest.cases, &cases);
    let ids = |kind| edits.iter().filter(|edit| edit.change == kind).map(|edit| edit.case_id).collect_vec();
    let [added, changed, retired] = [Edit::Added, Edit::Changed, Edit::Retired].map(ids);
    let is_new = !edits.is_empty() || heads.len() > 1;
    let next = GoldenVersion {
        app: app.into(),
        dataset_version: String::new(),
        number: latest.version.number + 1,
        parents: heads.iter().rev().map(|head| head.dataset_version.clone()).collect(),
        created_at: now,
        note: note.into(),
        cases: cases.len(),
        added: added.len(),
        changed: changed.len(),
        retired: retired.len(),
    };
    let version = if is_new { transaction.add_golden_version(next, &cases)? } else { latest.version };
    let dataset_version = version.dataset_version;
    Ok(GoldenChange {
        app: app.into(),
        dataset_version,
        is_new,
        cases: cases.len(),
        added,
        changed,
        retired,
        already_there: Vec::new(),
    })
}

/// Applies what `theirs` did since it parted from `ours`. Where both changed a case, ours stays.
fn merge(
    snapshot: &Snapshot,
    versions: &[GoldenVersion],
    ours: &GoldenVersion,
    theirs: &GoldenVersion,
    cases: &mut Cases,
) -> Result<()> {
    let ancestors = |of: &GoldenVersion| {
        let mut found: HashSet<String> = of.parents.iter().cloned().collect();
        for version in versions.iter().rev() {
            if found.contains(&version.dataset_version) {
                found.extend(version.parents.iter().cloned());
            }
        }
        found
    };
    let sides = [ours, theirs].map(ancestors);
    let shared =
        versions.iter().rfind(|version| sides.iter().all(|side| side.contains(&version.dataset_version)));
    let base = shared.map(|version| snapshot.golden_set(version)).transpose()?.unwrap_or_default();
    for edit in edits(&base.cases, &snapshot.golden_set(theirs)?.cases) {
        if cases.get(&edit.case_id) == edit.before.as_ref() {
            match edit.after {
                Some(case) => cases.insert(edit.case_id, case),
                None => cases.swap_remove(&edit.case_id),
            };
        }
    }
    Ok(())
}
