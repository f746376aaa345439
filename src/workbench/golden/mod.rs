//! Golden sets: finding and comparing versions here, and making new ones in [`change`].

pub mod change;
pub mod health;
pub(super) mod identity;
pub mod leaks;
pub mod read;

use itertools::Itertools;
use serde::Serialize;

use super::Workbench;
use crate::{
    Error, Result,
    analysis::golden::diff::{CaseEdit, Edit, edits},
    model::{GoldenSet, GoldenVersion, NameSet, Split},
};

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct GoldenDiff {
    /// `None` before the first version.
    pub from: Option<String>,
    pub to: String,
    pub added: usize,
    pub changed: usize,
    pub retired: usize,
    pub cases: Vec<CaseEdit>,
}

impl Workbench {
    /// The app that was named, which must have a golden set, or else the only one that has.
    pub fn golden_app(&self, named: Option<&str>) -> Result<String> {
        let with_sets = self.store.snapshot()?.golden_apps();
        match (named, &with_sets[..]) {
            (None, [only]) => Ok(only.clone()),
            (None, []) => Err(no_golden_set("this workspace")),
            _ => Some(self.app(named)?)
                .filter(|app| with_sets.contains(app))
                .ok_or_else(|| no_golden_set(named.unwrap_or_default())),
        }
    }

    /// With several apps it must be named, since cases filed under a wrong one would never run.
    pub fn app_for_new_cases(&self, named: Option<&str>) -> Result<String> {
        match named {
            Some(app) => Ok(app.into()),
            None if self.apps()?.is_empty() => Ok(self.app_for_unnamed_runs()),
            None => self.app(None),
        }
    }

    /// Oldest first, so the last is the latest.
    pub fn golden_versions(&self, app: &str) -> Result<Vec<GoldenVersion>> {
        self.store.snapshot()?.golden_versions(app)
    }

    /// `version` is an id or the start of one, a number (`3` or `v3`), or `latest`, the default.
    pub fn golden_set(&self, app: &str, version: Option<&str>) -> Result<GoldenSet> {
        let snapshot = self.store.snapshot()?;
        snapshot.golden_set(find(app, &snapshot.golden_versions(app)?, version)?)
    }

    /// The latest version, if the app has any.
    pub fn latest_golden_set(&self, app: &str) -> Result<Option<GoldenSet>> {
        let snapshot = self.store.snapshot()?;
        snapshot.golden_versions(app)?.last().map(|version| snapshot.golden_set(version)).transpose()
    }

    /// `to` is the latest version by default, and `from` the one that `to` was made from.
    pub fn golden_diff(&self, app: &str, from: Option<&str>, to: Option<&str>) -> Result<GoldenDiff> {
        let after = self.golden_set(app, to)?;
        let from = from.or(after.version.parents.first().map(String::as_str));
        let before = from.map(|from| self.golden_set(app, Some(from))).transpose()?;
        let cases = edits(before.as_ref().map_or(&[], |set| &set.cases), &after.cases);
        let count = |kind| cases.iter().filter(|edit| edit.change == kind).count();
        Ok(GoldenDiff {
            added: count(Edit::Added),
            changed: count(Edit::Changed),
            retired: count(Edit::Retired),
            cases,
            from: before.map(|set| set.version.dataset_version),
            to: after.version.dataset_version,
        })
    }

    /// The cases whose text an agent is never shown: those that any version held out, unless the
    /// latest has them in the tune split. Retiring a case does not reveal it.
    pub fn heldout_ids(&self, app: &str) -> Result<NameSet> {
        let snapshot = self.store.snapshot()?;
        let mut ids = snapshot.ever_heldout(app)?;
        let latest =
            snapshot.golden_versions(app)?.last().map(|version| snapshot.golden_set(version)).transpose()?;
        for case in latest.iter().flat_map(|set| &set.cases).filter(|case| case.split == Split::Tune) {
            ids.remove(&case.case_id);
        }
        Ok(ids)
    }
}

/// The versions that no other was made from, oldest first. There are several after two workspaces
/// that each changed the set are merged.
pub fn heads(versions: &[GoldenVersion]) -> Vec<&GoldenVersion> {
    let parents: foldhash::HashSet<_> = versions.iter().flat_map(|version| &version.parents).collect();
    versions.iter().filter(|version| !parents.contains(&version.dataset_version)).collect()
}

fn find<'a>(app: &str, versions: &'a [GoldenVersion], name: Option<&str>) -> Result<&'a GoldenVersion> {
    let latest = versions.last().ok_or_else(|| no_golden_set(app))?;
    let Some(name) = name.filter(|&name| name != "latest") else { return Ok(latest) };
    let bare = name.strip_prefix('v').unwrap_or(name);
    let prefix = if bare.contains('-') { format!("v{bare}") } else { format!("v{bare}-") };
    match versions.iter().filter(|version| version.dataset_version.starts_with(&prefix)).collect_vec()[..] {
        [only] => Ok(only),
        [] => {
            Err(Error::not_found(format!("the golden set of {app} has no version `{name}`")).hint(format!(
                "The latest is {}, and `flipside golden versions` lists them all.",
                latest.dataset_version
            )))
        }
        ref several => Err(Error::new(format!("`{name}` could be several versions")).hint(format!(
            "Name one of {}.",
            several.iter().map(|version| &version.dataset_version).join(", ")
        ))),
    }
}

fn no_golden_set(app: &str) -> Error {
    Error::not_found(format!("{app} has no golden set"))
        .hint("Add one with `flipside import --kind cases FILE`.")
}
