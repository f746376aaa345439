//! Golden sets: finding and comparing versions here, and making new ones in [`change`]. A set lives in
//! the file that its app names, or else in the workspace.

pub mod cells;
pub mod change;
mod current;
mod file;
pub mod health;
mod history;
pub(super) mod identity;
mod import;
pub mod leaks;
mod offer;
pub mod read;
mod saving;
pub mod sheet;

use itertools::Itertools;
use serde::Serialize;

use self::history::History;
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
        let with_files = self.config.apps.iter().filter(|(_, app)| app.cases.is_some()).map(|(name, _)| name);
        let stored = self.store.snapshot()?.golden_apps();
        let with_sets = stored.iter().chain(with_files).unique().cloned().collect_vec();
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

    /// The last is the latest: the one that a run would take.
    pub fn golden_versions(&self, app: &str) -> Result<Vec<GoldenVersion>> {
        let history = History::of(self.store.snapshot()?, app)?;
        let mut versions = history.versions.clone();
        let latest = match self.cases_file(app)? {
            Some(file) if file.cases.is_empty() => return Ok(versions),
            Some(file) => Some(current::set_of_file(&file, &history)?),
            None if history.heads().len() > 1 => self.current_set(app, &history)?,
            None => history.latest().map(|it| GoldenSet { version: it.clone(), cases: Vec::new() }),
        };
        if let Some(GoldenSet { version, cases }) = latest {
            let is_stored = history.get(&version.dataset_version).is_some();
            versions.retain(|other| other.dataset_version != version.dataset_version);
            versions.push(if is_stored { version } else { current::with_counts(version, &cases, &history)? });
        }
        Ok(versions)
    }

    /// `version` is an id or the start of one, a number (`3` or `v3`), or `latest`, the default.
    pub fn golden_set(&self, app: &str, version: Option<&str>) -> Result<GoldenSet> {
        let history = History::of(self.store.snapshot()?, app)?;
        if let Some(name) = version.filter(|&name| name != "latest") {
            // A stored version is found whatever state the checkout is in.
            let found = match history.get(name) {
                Some(stored) => stored.clone(),
                None => find(app, &self.golden_versions(app)?, version)?.clone(),
            };
            if history.get(&found.dataset_version).is_some() {
                return history.set(&found);
            }
        }
        match self.current_set(app, &history)? {
            Some(set) => Ok(set),
            None => {
                Err(self.cases_file(app)?.map_or_else(|| no_golden_set(app), |file| file.lacks_cases(false)))
            }
        }
    }

    /// The latest version, if the app has any.
    pub fn latest_golden_set(&self, app: &str) -> Result<Option<GoldenSet>> {
        self.current_set(app, &History::of(self.store.snapshot()?, app)?)
    }

    /// `to` is the latest version by default, and `from` the one that `to` was made from.
    pub fn golden_diff(&self, app: &str, from: Option<&str>, to: Option<&str>) -> Result<GoldenDiff> {
        let after = self.golden_set(app, to)?;
        let from = from.or(after.version.parents.first().map(String::as_str));
        let before = from.map(|from| self.golden_set(app, Some(from))).transpose()?;
        let cases = edits(before.as_ref().map_or(&[], |set| &set.cases), &after.cases);
        let [added, changed, retired] = Edit::ALL.map(|kind| kind.among(&cases).count());
        Ok(GoldenDiff {
            added,
            changed,
            retired,
            cases,
            from: before.map(|set| set.version.dataset_version),
            to: after.version.dataset_version,
        })
    }

    /// The cases whose text an agent is never shown: those that any version held out, unless the
    /// latest has them in the tune split. Retiring a case does not reveal it.
    pub fn heldout_ids(&self, app: &str) -> Result<NameSet> {
        let mut ids = self.store.snapshot()?.ever_heldout(app)?;
        for case in self.latest_golden_set(app)?.unwrap_or_default().cases {
            match case.split {
                Split::Tune => ids.remove(&case.case_id),
                Split::Heldout => ids.insert(case.case_id),
            };
        }
        Ok(ids)
    }
}

fn find<'a>(app: &str, versions: &'a [GoldenVersion], name: Option<&str>) -> Result<&'a GoldenVersion> {
    let latest = versions.last().ok_or_else(|| no_golden_set(app))?;
    let Some(name) = name.filter(|&name| name != "latest") else { return Ok(latest) };
    let bare = name.strip_prefix('v').unwrap_or(name);
    let prefix = match bare.contains('-') {
        _ if name.starts_with(GoldenVersion::CONTENT_PREFIX) => name.into(),
        true => format!("v{bare}"),
        false => format!("v{bare}-"),
    };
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
        .hint("Name its file with `cases = \"FILE\"` in flipside.toml, or store one with `flipside import --kind cases FILE`.")
}
