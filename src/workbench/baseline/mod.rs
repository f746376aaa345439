//! Which run another is compared with when nobody says.

mod pin;
mod record;
mod search;

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, OnceLock},
};

use itertools::Itertools;

use super::Workbench;
use crate::{
    Error, Result,
    analysis::{
        baseline::{self, Choice, ChosenBy, MainBranch, Unfit},
        cases::ScoredRun,
        summary::{Figures, GateBrief},
    },
    locked,
    model::{Decisions, RunMeta},
    store::{Scope, Snapshot, StoredRun, facts_digest, tables::Pin},
};

/// Finds baselines among a snapshot's runs and some that are not stored.
pub(super) struct Baselines<'a> {
    workbench: &'a Workbench,
    snapshot: &'a Snapshot,
    /// Oldest first.
    unstored: Vec<Arc<Unstored>>,
    pins: Mutex<HashMap<String, Option<String>>>,
    decisions: OnceLock<Result<Decisions>>,
}

/// A run that is on its way into the store, or a file that is only being looked at.
pub(super) struct Unstored {
    run: Arc<ScoredRun>,
    verdict: Option<GateBrief>,
    figures: OnceLock<Figures>,
}

impl Unstored {
    pub fn new(run: Arc<ScoredRun>, verdict: Option<GateBrief>) -> Arc<Self> {
        Arc::new(Self { run, verdict, figures: OnceLock::new() })
    }
}

#[derive(Clone)]
pub(super) enum Baseline {
    Stored(StoredRun),
    Unstored(Arc<Unstored>),
}

impl Baseline {
    pub fn meta(&self) -> &RunMeta {
        match self {
            Self::Stored(run) => run.meta(),
            Self::Unstored(unstored) => unstored.run.meta(),
        }
    }

    fn figures(&self) -> &Figures {
        match self {
            Self::Stored(run) => run.figures(),
            Self::Unstored(unstored) => unstored.figures.get_or_init(|| Figures::of(&unstored.run)),
        }
    }

    fn verdict(&self) -> Option<&GateBrief> {
        match self {
            Self::Stored(run) => run.recorded_gate().map(|gate| &gate.brief),
            Self::Unstored(unstored) => unstored.verdict.as_ref(),
        }
    }

    fn qualifies(&self, main: MainBranch) -> Result<(), Unfit> {
        baseline::qualifies(self.meta(), self.figures(), self.verdict(), main)
    }

    fn is_sound(&self) -> bool {
        baseline::is_sound(self.meta(), self.figures(), self.verdict()).is_ok()
    }

    fn facts_digest(&self) -> u64 {
        match self {
            Self::Stored(run) => run.facts_digest(),
            Self::Unstored(unstored) => facts_digest(&unstored.run.run),
        }
    }

    pub fn load(&self, workbench: &Workbench) -> Result<Arc<ScoredRun>> {
        match self {
            Self::Stored(run) => workbench.loaded.load(run),
            Self::Unstored(unstored) => Ok(unstored.run.clone()),
        }
    }
}

impl<'a> Baselines<'a> {
    pub fn new(workbench: &'a Workbench, snapshot: &'a Snapshot, unstored: &[Arc<Unstored>]) -> Self {
        let unstored = unstored.iter().sorted_by_key(|one| one.run.meta().position()).cloned().collect();
        Self { workbench, snapshot, unstored, pins: Mutex::default(), decisions: OnceLock::new() }
    }

    pub fn of(&self, run: &RunMeta) -> Result<Option<Baseline>> {
        Ok(self.choose(run)?.0)
    }

    /// The run's own choice, else the pinned one, else the newest that qualifies.
    pub fn choose(&self, run: &RunMeta) -> Result<(Option<Baseline>, Choice)> {
        let (named, by) = match &run.baseline_run_id {
            Some(id) => (Some(id.clone()), ChosenBy::Name),
            None => (self.pinned(&run.app)?, ChosenBy::Pin),
        };
        let Some(id) = named.filter(|id| *id != run.run_id) else { return self.search(run) };
        let absent = || {
            let step = if by == ChosenBy::Pin {
                "Sync, pin another run, or `flipside pin --clear`."
            } else {
                "Import that run, or name another with --baseline."
            };
            Error::not_found(format!(
                "the baseline of {} is `{id}`, which is not in the workspace",
                run.run_id
            ))
            .hint(step)
        };
        Ok((Some(self.with_id(&id)?.ok_or_else(absent)?), Choice::by(by)))
    }

    fn with_id(&self, id: &str) -> Result<Option<Baseline>> {
        match self.unstored.iter().rfind(|other| other.run.id() == id) {
            Some(other) => Ok(Some(Baseline::Unstored(other.clone()))),
            None => Ok(self.snapshot.run(id)?.map(Baseline::Stored)),
        }
    }

    pub fn pinned(&self, app: &str) -> Result<Option<String>> {
        if let Some(known) = locked(&self.pins).get(app) {
            return Ok(known.clone());
        }
        let pinned = self.snapshot.records::<Pin>(&Scope::app(app))?.pop().and_then(|pin| pin.run_id);
        locked(&self.pins).insert(app.into(), pinned.clone());
        Ok(pinned)
    }

    /// Whether it could be a baseline, whatever the candidate.
    pub fn qualifies(&self, run: &StoredRun) -> bool {
        Baseline::Stored(run.clone()).qualifies(self.main_branch(run.meta())).is_ok()
    }

    pub fn main_branch<'b>(&'b self, run: &'b RunMeta) -> MainBranch<'b> {
        let names_one =
            |other: &Arc<Unstored>| other.run.meta().app == run.app && other.run.meta().branch.is_some();
        let is_named = run.branch.is_some()
            || self.snapshot.names_branches(&run.app)
            || self.unstored.iter().any(names_one);
        self.workbench.main_branch(run).or_any(!is_named)
    }

    /// The project's file of decisions, read once.
    fn decisions(&self) -> Result<&Decisions> {
        self.decisions.get_or_init(|| self.workbench.decisions()).as_ref().map_err(Error::clone)
    }
}

impl Workbench {
    /// Newest first: the stored runs of the main branch's committed code and settings, or of `branch`.
    pub(super) fn runs_on<'a>(
        &'a self,
        snapshot: &Snapshot,
        app: &'a str,
        branch: Option<&'a str>,
    ) -> impl Iterator<Item = Result<StoredRun>> + use<'a> {
        let name = branch.or(self.config.app(app).main_branch.as_deref());
        let main = MainBranch::of(name, None).or_any(branch.is_none() && !snapshot.names_branches(app));
        snapshot.runs(Scope::app(app)).filter_ok(move |run| !run.is_scratch() && main.speaks_for(run.meta()))
    }

    pub fn default_baseline(&self, run: &RunMeta) -> Result<Option<Arc<ScoredRun>>> {
        Ok(self.choose_baseline(run)?.0)
    }

    pub(super) fn choose_baseline(&self, run: &RunMeta) -> Result<(Option<Arc<ScoredRun>>, Choice)> {
        let (snapshot, unstored) = (self.store.snapshot()?, locked(&self.unstored).clone());
        let (baseline, choice) = Baselines::new(self, &snapshot, &unstored).choose(run)?;
        Ok((baseline.map(|baseline| baseline.load(self)).transpose()?, choice))
    }
}
