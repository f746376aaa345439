//! Which run another is compared with when nobody says.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use itertools::Itertools;
use xxhash_rust::xxh3::xxh3_64;

use super::{Workbench, locked};
use crate::{
    Error, Result,
    analysis::{cases::ScoredRun, summary::GateBrief},
    model::{RunMeta, Time},
    store::{RecordedGate, Scope, Snapshot, StoredRun, facts_digest, tables::Pin},
};

/// Finds baselines among a snapshot's runs and some that are not stored yet.
pub(super) struct Baselines<'a> {
    workbench: &'a Workbench,
    snapshot: &'a Snapshot,
    /// By app, oldest first.
    unstored: HashMap<&'a str, Vec<&'a Arc<ScoredRun>>>,
    pins: Mutex<HashMap<String, Option<String>>>,
}

pub(super) enum Baseline {
    Stored(StoredRun),
    Unstored(Arc<ScoredRun>),
}

impl Baseline {
    pub fn meta(&self) -> &RunMeta {
        match self {
            Self::Stored(run) => run.meta(),
            Self::Unstored(run) => run.meta(),
        }
    }

    fn facts_digest(&self) -> u64 {
        match self {
            Self::Stored(run) => run.facts_digest(),
            Self::Unstored(run) => facts_digest(&run.run),
        }
    }

    pub fn load(self, workbench: &Workbench) -> Result<Arc<ScoredRun>> {
        match self {
            Self::Stored(run) => workbench.loaded.load(&run),
            Self::Unstored(run) => Ok(run),
        }
    }
}

impl<'a> Baselines<'a> {
    pub fn new(workbench: &'a Workbench, snapshot: &'a Snapshot, unstored: &'a [Arc<ScoredRun>]) -> Self {
        let in_order = unstored.iter().sorted_by_key(|run| run.meta().position());
        Self {
            workbench,
            snapshot,
            unstored: in_order.into_group_map_by(|run| &*run.meta().app),
            pins: Mutex::default(),
        }
    }

    /// The run's own choice, else the pinned one, else the newest full run on main before it.
    pub fn of(&self, run: &RunMeta) -> Result<Option<Baseline>> {
        let named = match &run.baseline_run_id {
            Some(id) => Some(id.clone()),
            None => self.pinned(&run.app)?,
        };
        let Some(id) = named.filter(|id| *id != run.run_id) else { return self.newest_before(run) };
        let found = match self.unstored.values().flatten().find(|other| other.id() == id) {
            Some(&other) => Some(Baseline::Unstored(other.clone())),
            None => self.snapshot.run(&id)?.map(Baseline::Stored),
        };
        found.map(Some).ok_or_else(|| {
            Error::not_found(format!(
                "the baseline of {} is `{id}`, which is not in the workspace",
                run.run_id
            ))
            .hint("Import that run, or name another with --baseline.")
        })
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
        let main =
            self.workbench.main_branch(run.meta()).or_any(!self.snapshot.names_branches(&run.meta().app));
        let verdict = run.recorded_gate().map(|gate| &gate.brief);
        crate::analysis::baseline::qualifies(run.meta(), run.figures(), verdict, main).is_ok()
    }

    fn newest_before(&self, run: &RunMeta) -> Result<Option<Baseline>> {
        // A record that cannot be read may hold the true baseline, and an older one would mislead.
        if let Some(damage) = self.snapshot.damage().first() {
            return Err(damage
                .clone()
                .at("the default baseline is uncertain")
                .hint("Name one with --baseline, or run `flipside doctor`."));
        }
        let config = self.workbench.config.app(&run.app);
        let unstored = self.unstored.get(&*run.app).map_or(&[][..], Vec::as_slice);
        let names_branches = unstored.iter().any(|other| other.meta().branch.is_some())
            || self.snapshot.names_branches(&run.app);
        let qualifies = |other: &RunMeta| {
            let is_on_main =
                other.branch.as_ref().map_or(!names_branches, |branch| config.is_main_branch(branch));
            other.position() < run.position()
                && other.is_whole()
                && other.provenance.departures.is_empty()
                && is_on_main
        };
        let earlier = &unstored[..unstored.partition_point(|other| other.meta().position() < run.position())];
        let of_unstored = earlier
            .iter()
            .rfind(|other| qualifies(other.meta()))
            .map(|&other| Baseline::Unstored(other.clone()));
        let since = of_unstored.as_ref().map(|found| found.meta().created_at);
        let of_stored =
            (self.snapshot.runs(Scope { since, until: Some(run.created_at), ..Scope::app(&run.app) }))
                .filter_ok(|other| qualifies(other.meta()) && (!other.is_scratch() || self.is_a_file(run)))
                .next()
                .transpose()?;
        Ok(of_unstored
            .into_iter()
            .chain(of_stored.map(Baseline::Stored))
            .max_by(|a, b| a.meta().position().cmp(&b.meta().position())))
    }

    /// A file that is being looked at can be the baseline of another, but not of a stored run.
    fn is_a_file(&self, run: &RunMeta) -> bool {
        self.snapshot.run(&run.run_id).is_ok_and(|found| found.is_none_or(|found| found.is_scratch()))
    }

    /// The gate to store with a new run; `None` while its baseline is not at hand.
    pub fn record_gate(&self, run: &Arc<ScoredRun>) -> Option<RecordedGate> {
        let baseline = self.of(run.meta()).ok()?;
        let basis = self.basis(run.meta(), baseline.as_ref());
        Some(RecordedGate { basis, brief: self.compute(run.clone(), baseline).ok()? })
    }

    /// The recorded gate if it still holds, and a new one otherwise.
    pub fn current_gate(&self, run: &StoredRun) -> Result<GateBrief> {
        self.gate_against(run, self.of(run.meta())?)
    }

    pub fn gate_against(&self, run: &StoredRun, baseline: Option<Baseline>) -> Result<GateBrief> {
        match run.recorded_gate() {
            Some(recorded) if recorded.basis == self.basis(run.meta(), baseline.as_ref()) => {
                Ok(recorded.brief.clone())
            }
            _ => self.compute(self.workbench.loaded.load(run)?, baseline),
        }
    }

    fn compute(&self, run: Arc<ScoredRun>, baseline: Option<Baseline>) -> Result<GateBrief> {
        let baseline = baseline.map(|baseline| baseline.load(self.workbench)).transpose()?;
        Ok(GateBrief::of(&self.workbench.compare_facts(run, baseline).gate))
    }

    fn basis(&self, run: &RunMeta, baseline: Option<&Baseline>) -> u64 {
        let baseline = baseline
            .map(|baseline| (&baseline.meta().run_id, baseline.meta().status, baseline.facts_digest()));
        xxh3_64(&serde_json::to_vec(&(self.workbench.thresholds(&run.app), baseline)).unwrap_or_default())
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
        let main = crate::analysis::baseline::MainBranch::of(name, None)
            .or_any(branch.is_none() && !snapshot.names_branches(app));
        snapshot.runs(Scope::app(app)).filter_ok(move |run| !run.is_scratch() && main.speaks_for(run.meta()))
    }

    pub fn default_baseline(&self, run: &RunMeta) -> Result<Option<Arc<ScoredRun>>> {
        let (snapshot, unstored) = (self.store.snapshot()?, locked(&self.unstored).clone());
        Baselines::new(self, &snapshot, &unstored).of(run)?.map(|baseline| baseline.load(self)).transpose()
    }

    /// Makes a run its app's default baseline.
    pub fn pin(&self, run_id: &str) -> Result<()> {
        let run = self.store.snapshot()?.run(run_id)?.filter(|run| !run.is_scratch());
        let run = run.ok_or_else(|| {
            Error::not_found(format!("{run_id} is not in the workspace")).hint("Import it first.")
        })?;
        if !run.meta().is_whole() {
            return Err(
                Error::new(format!("{run_id} cannot be a baseline")).hint("Pin a full run that finished.")
            );
        }
        self.set_pin(&run.meta().app, Some(run_id))
    }

    pub fn unpin(&self, app: &str) -> Result<()> {
        self.set_pin(app, None)
    }

    fn set_pin(&self, app: &str, run_id: Option<&str>) -> Result<()> {
        let pin = Pin { app: app.into(), run_id: run_id.map(Into::into), at: Time::now() };
        self.store.write(|transaction| transaction.append(&[pin]).map(drop))
    }
}
