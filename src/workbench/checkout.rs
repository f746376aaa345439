//! The project's checkout, and what a run records of it.

use std::{cmp::Reverse, collections::HashMap, path::PathBuf};

use itertools::Itertools;

use super::Workbench;
use crate::{
    Result,
    analysis::baseline::MainBranch,
    config,
    model::{Decisions, Departure, Provenance, RunMeta, Thresholds, Time},
    runner::{ci::CiJob, git::Checkout},
};

/// Git is asked about this many commits of an imported history. Older runs go by their dates.
const MOST_COMMITS_TRACED: usize = 100;

impl Workbench {
    /// Asks git, which takes some milliseconds.
    pub fn checkout(&self) -> Checkout {
        let mut checkout = Checkout::of(self.config.project(), self.root());
        // Other new files are no edit, but these change the verdict and nobody has reviewed them.
        let other_settings = self.config.path.clone().filter(|path| !path.ends_with(config::FILE_NAME));
        let unreviewed = other_settings
            .into_iter()
            .chain([self.decisions_path()])
            .find(|file| checkout.is_untracked(file));
        checkout.edited = checkout
            .edited
            .take()
            .or(unreviewed.and_then(|file| Some(file.file_name()?.to_string_lossy().into())));
        checkout
    }

    /// True for the main branch's committed files, and outside git.
    pub fn is_on_main(&self, app: &str) -> bool {
        self.is_mains_checkout(app, &self.checkout())
    }

    pub(super) fn is_mains_checkout(&self, app: &str, checkout: &Checkout) -> bool {
        let main =
            MainBranch::of(self.config.app(app).main_branch.as_deref(), checkout.default_branch.as_deref());
        let is_main = checkout.branch.as_ref().map_or(checkout.commit.is_none(), |branch| main.is(branch));
        is_main && checkout.edited.is_none()
    }

    /// The main branch, as far as the settings and this run know it.
    pub(super) fn main_branch<'a>(&'a self, run: &'a RunMeta) -> MainBranch<'a> {
        MainBranch::of(
            self.config.app(&run.app).main_branch.as_deref(),
            run.provenance.default_branch.as_deref(),
        )
    }

    pub(super) fn provenance_of(&self, checkout: &Checkout) -> Provenance {
        let mut provenance =
            Provenance { default_branch: checkout.default_branch.clone(), ..Provenance::default() };
        if checkout.edited.is_some() {
            provenance.depart(Departure::UncommittedEdits);
            provenance.working_copy = checkout.id();
        }
        provenance
    }

    /// Records the thresholds and the decisions that are in force now.
    pub(super) fn record_settings(&self, run: &mut RunMeta, in_file: &Decisions) {
        let mut decisions = in_file.clone().of_app(&run.app);
        decisions.quarantines.retain(|quarantine| quarantine.holds_at(Time::now()));
        run.provenance.decisions = decisions;
        run.provenance.thresholds =
            Some(self.thresholds(&run.app).clone()).filter(|set| *set != Thresholds::default());
    }

    /// Gives the runs of result files what this project knows of them. A bundle's runs know it already.
    pub(super) fn place_in_project(
        &self,
        mut runs: Vec<&mut RunMeta>,
        job: &CiJob,
        asks_git: bool,
    ) -> Result<()> {
        runs.retain(|run| run.provenance.found.is_none());
        if runs.is_empty() {
            return Ok(());
        }
        let in_file = self.decisions()?;
        let names_any = runs.iter().any(|run| run.commit.is_some() || run.branch.is_some());
        let checkout = if asks_git && names_any { self.checkout() } else { Checkout::default() };
        let newest_first = runs.iter().sorted_by_key(|run| Reverse(run.created_at));
        let commits = newest_first
            .filter_map(|run| run.commit.as_deref())
            .unique()
            .take(MOST_COMMITS_TRACED)
            .collect_vec();
        let ancestries: HashMap<_, _> = checkout
            .known(&commits)
            .into_iter()
            .map(|commit| (commit.to_owned(), checkout.ancestry(commit)))
            .collect();
        for run in runs {
            self.record_settings(run, &in_file);
            run.provenance.default_branch = job.default_branch.clone().or(checkout.default_branch.clone());
            run.provenance.ancestry = run.commit.as_ref().and_then(|commit| ancestries.get(commit)?.clone());
        }
        Ok(())
    }

    /// Beside the configuration, else beside the workspace.
    pub fn decisions_path(&self) -> PathBuf {
        let folder = self.config.folder().or(self.root().parent()).unwrap_or(self.root());
        folder.join(config::DECISIONS_FILE)
    }
}
