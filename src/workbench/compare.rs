//! A run's report, its comparison with a baseline, and the runs that led up to it.

use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;

use super::{Workbench, baseline::Baselines, decisions, golden::GoldenDiff};
use crate::{
    Progress, Result,
    analysis::{
        Thresholds,
        baseline::{Absence, Choice, ChosenBy},
        cases::{Case, ScoredRun},
        gate::{Gate, Reason, Warning, main_fails_too},
        golden::diff::case_edits,
        history::{HISTORY_RUNS, History},
        pairing::{Change, Pair, Pairing, Terms, with_rescored},
        report::Report,
        summary::{Figures, Summary},
    },
    error::ErrorKind,
    model::{CaseEdits, Decisions, Mode, NameSet, Note, RunMeta},
    store::{Scope, Snapshot, StoredRun},
};

#[derive(Debug, Clone)]
pub struct Comparison {
    pub candidate: Arc<ScoredRun>,
    /// Both are `None` when there was nothing to compare with.
    pub baseline: Option<Arc<ScoredRun>>,
    pub pairing: Option<Pairing>,
    pub gate: Gate,
    pub choice: Choice,
    /// Those that hold between these two runs.
    pub decisions: Decisions,
    /// On the app's cases, oldest first.
    pub notes: Vec<Note>,
}

impl Comparison {
    /// The cases that count against the candidate.
    pub fn blamed(&self) -> NameSet {
        let mut blamed: NameSet = self
            .pairs()
            .iter()
            .filter(|pair| pair.change == Change::Broken)
            .map(|pair| pair.case_id)
            .collect();
        for reason in &self.gate.reasons {
            if let Reason::HardCheck { case_ids, .. } = reason {
                blamed.extend(case_ids);
            }
        }
        blamed
    }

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
        Report::of(run, &self.thresholds_for(run.meta(), None))
    }

    /// The project's, or away from the project, those that the run was made under. A criterion that
    /// was hard for the baseline stays hard.
    pub(super) fn thresholds_for(&self, run: &RunMeta, baseline: Option<&RunMeta>) -> Thresholds {
        let recorded =
            run.provenance.thresholds.as_ref().filter(|_| !self.config.apps.contains_key(&run.app));
        let mut thresholds = recorded.unwrap_or(self.thresholds(&run.app)).clone();
        let recorded = [run].into_iter().chain(baseline).filter_map(|run| run.provenance.thresholds.as_ref());
        let hard = thresholds.hard.iter().chain(recorded.flat_map(|thresholds| &thresholds.hard));
        thresholds.hard = hard.copied().unique().collect();
        thresholds
    }

    /// Against the default baseline when none is given.
    pub fn compare(&self, candidate: Arc<ScoredRun>, baseline: Option<Arc<ScoredRun>>) -> Result<Comparison> {
        let (baseline, choice) = match baseline {
            Some(named) => (Some(named), Choice::by(ChosenBy::Name)),
            None => self.choose_baseline(candidate.meta())?,
        };
        self.compare_as_chosen(candidate, baseline, choice)
    }

    /// Against exactly this baseline, or by the rules that need none.
    pub fn compare_with(
        &self,
        candidate: Arc<ScoredRun>,
        baseline: Option<Arc<ScoredRun>>,
    ) -> Result<Comparison> {
        let choice = match baseline {
            Some(_) => Choice::by(ChosenBy::Name),
            None => Choice { absence: Some(Absence::Allowed), ..Choice::default() },
        };
        self.compare_as_chosen(candidate, baseline, choice)
    }

    /// The same comparison, where having no baseline is no reason to fail.
    pub fn allow_no_baseline(&self, comparison: Comparison) -> Result<Comparison> {
        if !comparison.choice.lacks_a_baseline() {
            return Ok(comparison);
        }
        let choice = Choice { absence: Some(Absence::Allowed), ..comparison.choice };
        self.compare_as_chosen(comparison.candidate, None, choice)
    }

    pub(super) fn compare_as_chosen(
        &self,
        candidate: Arc<ScoredRun>,
        baseline: Option<Arc<ScoredRun>>,
        choice: Choice,
    ) -> Result<Comparison> {
        let in_file = self.decisions()?;
        let mut comparison = self.compare_facts(candidate, baseline, choice, &in_file)?;
        comparison.notes = self.notes(&comparison.candidate.meta().app)?;
        let mut warnings = Vec::from_iter(self.failures_of_main(&comparison)?);
        warnings.extend(decisions::out_of_date(&comparison, in_file));
        warnings.extend(self.judge_doubts(&comparison.candidate).into_iter().map(Warning::JudgeNotTrusted));
        comparison.gate.warnings.extend(warnings);
        Ok(comparison)
    }

    /// Without the warnings and notes that take more than the two runs to give.
    pub(super) fn compare_facts(
        &self,
        candidate: Arc<ScoredRun>,
        mut baseline: Option<Arc<ScoredRun>>,
        choice: Choice,
        in_file: &Decisions,
    ) -> Result<Comparison> {
        let thresholds = self.thresholds_for(candidate.meta(), baseline.as_ref().map(|run| run.meta()));
        let decisions = decisions::between(candidate.meta(), baseline.as_deref(), in_file);
        let mut pairing = None;
        if let Some(baseline) = &mut baseline {
            let terms = self.terms(candidate.meta(), baseline, &decisions)?;
            pairing = Some(Pairing::of(baseline, &candidate, &thresholds, &terms));
        }
        let gate = Gate::of(&candidate, baseline.as_deref().zip(pairing.as_ref()), &thresholds, &choice);
        Ok(Comparison { candidate, baseline, pairing, gate, choice, decisions, notes: Vec::new() })
    }

    /// Replaces `baseline` by its rescored form, where the candidate carries one.
    fn terms(&self, run: &RunMeta, baseline: &mut Arc<ScoredRun>, decisions: &Decisions) -> Result<Terms> {
        let mut terms = Terms::default();
        let against = run.provenance.against.as_ref().filter(|against| against.run_id == baseline.id());
        match against.and_then(|against| against.edits.as_ref()) {
            Some(edits) => terms.add_edits(edits),
            None => terms.add_edits(&self.case_edits(baseline.meta(), run)?.unwrap_or_default()),
        }
        if let Some(rescored) = against.and_then(|against| against.rescored.as_ref()) {
            terms.rescored.extend(&rescored.criteria);
            *baseline = Arc::new(with_rescored(baseline, rescored));
        }
        terms.has_same_outputs = run.provenance.rescore_of.as_deref() == Some(baseline.id());
        terms.only_explains = terms.has_same_outputs || run.picked_from().is_some();
        decisions.acceptances.iter().for_each(|acceptance| terms.add_acceptance(acceptance));
        terms.quarantined.extend(decisions.quarantines.iter().flat_map(|quarantine| &quarantine.cases));
        terms.before_quarantine.extend(baseline.meta().provenance.before_quarantine.clone());
        Ok(terms)
    }

    /// How the candidate's golden set differs from the baseline's.
    pub fn golden_edits(&self, comparison: &Comparison) -> Result<Option<GoldenDiff>> {
        let Some(baseline) = &comparison.baseline else { return Ok(None) };
        self.golden_diff_between(baseline.meta(), comparison.candidate.meta())
    }

    pub(super) fn case_edits(&self, baseline: &RunMeta, run: &RunMeta) -> Result<Option<CaseEdits>> {
        let diff = self.golden_diff_between(baseline, run)?;
        Ok(diff.map(|diff| case_edits(&diff.cases, &self.config.app(&run.app).checks)))
    }

    /// `None` unless the runs name two versions of the golden set, and both are at hand.
    fn golden_diff_between(&self, baseline: &RunMeta, run: &RunMeta) -> Result<Option<GoldenDiff>> {
        let versions = baseline.dataset_version.as_deref().zip(run.dataset_version.as_deref());
        let Some((from, to)) = versions.filter(|(from, to)| from != to) else { return Ok(None) };
        match self.golden_diff(&run.app, Some(from), Some(to)) {
            Err(error) if error.kind == ErrorKind::Storage => Err(error),
            // An imported run may name a version in any way it likes.
            diff => Ok(diff.ok()),
        }
    }

    /// Tells a pull request which of its failures are not its own.
    fn failures_of_main(&self, comparison: &Comparison) -> Result<Option<Warning>> {
        let run = comparison.candidate.meta();
        if comparison.gate.passed() || self.main_branch(run).or_any(true).speaks_for(run) {
            return Ok(None);
        }
        let main = match comparison.choice.red_main() {
            Some(red) if self.store.snapshot()?.has_run(&red.run_id) => Some(self.load(&red.run_id)?),
            _ => comparison.baseline.clone().filter(|baseline| self.main_branch(run).holds(baseline.meta())),
        };
        Ok(main.and_then(|main| main_fails_too(&main, &comparison.candidate, &comparison.blamed())))
    }

    /// Every case's verdicts in the runs that led up to `run`, which is the last.
    pub fn history(&self, run: &ScoredRun, progress: &Progress) -> Result<History> {
        let snapshot = self.store.snapshot()?;
        let (mut history, baselines) = (History::default(), Baselines::new(self, &snapshot, &[]));
        for some in self.forerunners(&snapshot, run.meta()).chunks(rayon::current_num_threads()) {
            progress.check()?;
            let loaded: Vec<_> =
                some.par_iter().map(|stored| stored.load().map(ScoredRun::new)).collect::<Result<_>>()?;
            for (stored, earlier) in some.iter().zip(&loaded) {
                history.push(earlier, baselines.qualifies(stored));
            }
        }
        history.push(run, false);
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
        let main = self.main_branch(run).or_any(true);
        let leads_here = |other: &RunMeta| {
            let shares_a_branch = other.branch == run.branch || main.holds(other);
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

/// For a baseline that someone names. Against itself, any run would pass.
pub fn check_is_another(candidate: &ScoredRun, baseline: &ScoredRun) -> Result<()> {
    if candidate.meta().provenance.is_file || baseline.id() != candidate.id() {
        return Ok(());
    }
    Err(crate::Error::new(format!("{} cannot be its own baseline", candidate.id()))
        .hint("Name another run, or leave out the baseline."))
}
