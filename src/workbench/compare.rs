//! A run's report, its comparison with a baseline, and the runs that led up to it.

use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;

use super::Workbench;
use crate::{
    Progress, Result,
    analysis::{
        cases::{Case, ScoredRun},
        gate::{Gate, Warning},
        history::{HISTORY_RUNS, History},
        pairing::{Pair, Pairing},
        report::Report,
        summary::{Figures, Summary},
    },
    model::{Mode, RunMeta},
    store::{Scope, Snapshot, StoredRun},
};

#[derive(Debug, Clone)]
pub struct Comparison {
    pub candidate: Arc<ScoredRun>,
    /// Both are `None` when there was nothing to compare with.
    pub baseline: Option<Arc<ScoredRun>>,
    pub pairing: Option<Pairing>,
    pub gate: Gate,
}

impl Comparison {
    pub fn pairs(&self) -> &[Pair] {
        self.pairing.as_ref().map_or(&[], |pairing| &pairing.pairs)
    }

    /// The baseline's case and the candidate's.
    pub fn sides(&self, pair: &Pair) -> (Option<&Case>, Option<&Case>) {
        let before = self.baseline.as_ref().zip(pair.baseline).map(|(run, index)| &run.cases[index]);
        (before, pair.candidate.map(|index| &self.candidate.cases[index]))
    }
}

impl Workbench {
    pub fn report(&self, run: &ScoredRun) -> Report {
        Report::of(run, self.thresholds(&run.meta().app))
    }

    /// Against the default baseline when none is given.
    pub fn compare(&self, candidate: Arc<ScoredRun>, baseline: Option<Arc<ScoredRun>>) -> Result<Comparison> {
        let baseline = if baseline.is_some() { baseline } else { self.default_baseline(candidate.meta())? };
        Ok(self.compare_with(candidate, baseline))
    }

    /// Against exactly this baseline, or none.
    pub fn compare_with(&self, candidate: Arc<ScoredRun>, baseline: Option<Arc<ScoredRun>>) -> Comparison {
        let mut comparison = self.compare_facts(candidate, baseline);
        let doubts = self.judge_doubts(&comparison.candidate);
        comparison.gate.warnings.extend(doubts.into_iter().map(Warning::JudgeNotTrusted));
        comparison
    }

    /// Without the warnings that take more than the two runs to give.
    pub(super) fn compare_facts(
        &self,
        candidate: Arc<ScoredRun>,
        baseline: Option<Arc<ScoredRun>>,
    ) -> Comparison {
        let thresholds = self.thresholds(&candidate.meta().app);
        let pairing = baseline.as_ref().map(|baseline| Pairing::of(baseline, &candidate, thresholds));
        let gate = Gate::of(&candidate, baseline.as_deref().zip(pairing.as_ref()), thresholds);
        Comparison { candidate, baseline, pairing, gate }
    }

    /// Every case's verdicts in the runs that led up to `run`, which is the last.
    pub fn history(&self, run: &ScoredRun, progress: &Progress) -> Result<History> {
        let snapshot = self.store.snapshot()?;
        let mut history = History::default();
        for some in self.forerunners(&snapshot, run.meta()).chunks(rayon::current_num_threads()) {
            progress.check()?;
            let loaded: Vec<_> =
                some.par_iter().filter_map(|stored| stored.load().ok().map(ScoredRun::new)).collect();
            loaded.iter().for_each(|earlier| history.push(earlier));
        }
        history.push(run);
        Ok(history)
    }

    /// The same runs as [`Workbench::history`], each with its criteria's accuracies, for a heat map.
    pub fn lineage(&self, run: &ScoredRun) -> Result<Vec<Summary>> {
        let earlier = self.forerunners(&self.store.snapshot()?, run.meta());
        let summaries = earlier
            .iter()
            .map(|stored| Summary { meta: stored.meta().clone(), figures: stored.figures().clone() });
        Ok(summaries.chain([Summary { meta: run.meta().clone(), figures: Figures::of(run) }]).collect())
    }

    /// Oldest first: the full runs on main and on the run's own branch. Other branches' experiments
    /// would make every case look flaky.
    fn forerunners(&self, snapshot: &Snapshot, run: &RunMeta) -> Vec<StoredRun> {
        let config = self.config.app(&run.app);
        let leads_here = |other: &RunMeta| {
            let shares_a_branch = other.branch == run.branch
                || other.branch.as_ref().is_none_or(|branch| config.is_main_branch(branch));
            let is_comparable = other.is_whole() || (other.mode == Mode::Smoke && run.mode == Mode::Smoke);
            other.position() < run.position()
                && shares_a_branch
                && is_comparable
                && other.provenance.departures.is_empty()
        };
        let earlier = snapshot.runs(Scope { until: Some(run.created_at), ..Scope::app(&run.app) }).flatten();
        let mut runs = earlier.filter(|other| leads_here(other.meta())).take(HISTORY_RUNS - 1).collect_vec();
        runs.reverse();
        runs
    }
}
