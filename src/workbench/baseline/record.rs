//! What is stored with a run about its baseline: what the search found, and the verdict.

use std::{collections::HashMap, sync::Arc};

use itertools::Itertools;
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use super::{Baseline, Baselines, Unstored};
use crate::{
    Result,
    analysis::{
        baseline::{Absence, Choice, ChosenBy},
        cases::ScoredRun,
        gate::RULES_VERSION,
        pairing::Side,
        summary::GateBrief,
    },
    model::{Against, Found, RunMeta, is_same_commit},
    store::{RecordedGate, Snapshot, StoredRun},
    workbench::{Workbench, decisions::in_force},
};

/// How many ancestors a run keeps, so that it can find a baseline which arrives later.
const KEPT_ANCESTORS: usize = 8;
const KEPT_WITH_NO_BASELINE: usize = 64;
const KEPT_LETTERS: usize = 12;

impl Baselines<'_> {
    /// The recorded gate if it still holds, and a new one otherwise.
    pub fn current_gate(&self, run: &StoredRun) -> Result<GateBrief> {
        let (baseline, choice) = self.choose(run.meta())?;
        self.gate_with(run, baseline, choice)
    }

    pub fn gate_against(&self, run: &StoredRun, baseline: Baseline) -> Result<GateBrief> {
        self.gate_with(run, Some(baseline), Choice::by(ChosenBy::Name))
    }

    fn gate_with(&self, run: &StoredRun, baseline: Option<Baseline>, choice: Choice) -> Result<GateBrief> {
        match run.recorded_gate() {
            Some(recorded) if recorded.basis == self.basis(run.meta(), baseline.as_ref(), &choice)? => {
                Ok(recorded.brief.clone())
            }
            _ => self.compute(self.workbench.loaded.load(run)?, baseline, choice),
        }
    }

    fn compute(&self, run: Arc<ScoredRun>, baseline: Option<Baseline>, choice: Choice) -> Result<GateBrief> {
        let baseline = baseline.map(|baseline| baseline.load(self.workbench)).transpose()?;
        Ok(GateBrief::of(&self.workbench.compare_facts(run, baseline, choice, self.decisions()?)?.gate))
    }

    /// A hash of all that a verdict rests on, besides the run itself.
    fn basis(&self, run: &RunMeta, baseline: Option<&Baseline>, choice: &Choice) -> Result<u64> {
        let meta = baseline.map(Baseline::meta);
        let decisions = in_force(run, meta, self.decisions()?);
        let identity = baseline
            .map(|baseline| (&baseline.meta().run_id, baseline.meta().status, baseline.facts_digest()));
        let all = (
            RULES_VERSION,
            self.workbench.thresholds_for(run, meta),
            identity,
            choice.lacks_a_baseline(),
            decisions,
        );
        Ok(xxh3_64(&serde_json::to_vec(&all).unwrap_or_default()))
    }

    /// `None` while the baseline that the run names is not at hand.
    fn judge(&self, run: &mut Arc<ScoredRun>, named: Option<Arc<ScoredRun>>) -> Result<Option<RecordedGate>> {
        let chosen = match named {
            Some(named) => {
                Ok((Some(Baseline::Unstored(Unstored::new(named, None))), Choice::by(ChosenBy::Name)))
            }
            None => self.choose(run.meta()),
        };
        let (baseline, choice) = match chosen {
            Err(error) if error.kind == crate::error::ErrorKind::NotFound => return Ok(None),
            chosen => chosen?,
        };
        if run.meta().provenance.found.is_none() {
            let loaded = baseline.as_ref().map(|baseline| baseline.load(self.workbench)).transpose()?;
            self.workbench.record_choice(&mut Arc::make_mut(run).run.meta, loaded.as_deref(), &choice)?;
        }
        let basis = self.basis(run.meta(), baseline.as_ref(), &choice)?;
        let brief = self.compute(run.clone(), baseline, choice)?;
        Ok(Some(RecordedGate { basis, rules: Some(RULES_VERSION), brief }))
    }
}

impl Workbench {
    /// The verdict to store with each of `runs`. An app's runs are judged in order of time, since
    /// only one that passed can be the baseline of the next.
    pub(in crate::workbench) fn judge_new_runs<'a>(
        &self,
        snapshot: &Snapshot,
        runs: impl Iterator<Item = &'a mut Arc<ScoredRun>>,
    ) -> Result<HashMap<String, RecordedGate>> {
        let by_app = runs.into_group_map_by(|run| run.meta().app.clone());
        let of_app = |(_, mut runs): (String, Vec<&mut Arc<ScoredRun>>)| {
            runs.sort_by(|a, b| a.meta().position().cmp(&b.meta().position()));
            let places: HashMap<_, _> = runs.iter().map(|run| run.id().to_owned()).zip(0..).collect();
            let (mut baselines, mut gates) = (Baselines::new(self, snapshot, &[]), Vec::new());
            for index in 0..runs.len() {
                let named = runs[index].meta().baseline_run_id.as_ref().and_then(|id| places.get(id));
                let named = named.filter(|&&place| place != index).map(|&place: &usize| runs[place].clone());
                let gate = baselines.judge(runs[index], named)?;
                baselines
                    .unstored
                    .push(Unstored::new(runs[index].clone(), gate.as_ref().map(|gate| gate.brief.clone())));
                gates.extend(gate.map(|gate| (runs[index].id().to_owned(), gate)));
            }
            Ok(gates)
        };
        let gates: Vec<_> = by_app.into_par_iter().map(of_app).collect::<Result<_>>()?;
        Ok(gates.into_iter().flatten().collect())
    }

    /// Writes into a new run what it needs to reach the same verdict away from git and the golden set.
    pub(in crate::workbench) fn record_choice(
        &self,
        run: &mut RunMeta,
        baseline: Option<&ScoredRun>,
        choice: &Choice,
    ) -> Result<()> {
        let found = match (baseline, choice.absence) {
            (Some(baseline), _) => Found::Baseline(baseline.id().into()),
            (None, Some(Absence::FirstRun)) => Found::FirstRun,
            (None, Some(Absence::Allowed)) => Found::Allowed,
            (None, _) if run.branch.is_some() && !self.main_branch(run).holds(run) => Found::NoneOffMain,
            (None, _) => Found::NoneOnMain,
        };
        run.provenance.found = Some(found);
        shorten_ancestry(run, baseline.map(ScoredRun::meta), choice);
        let Some(baseline) = baseline else { return Ok(()) };
        let edits = self.case_edits(baseline.meta(), run)?;
        let (is, was) = (&mut run.provenance, &baseline.meta().provenance);
        is.against =
            edits.map(|edits| Against { run_id: baseline.id().into(), edits: Some(edits), rescored: None });
        // The baseline has these values already, and every later run would carry them too.
        for acceptance in &mut is.decisions.acceptances {
            if was.decisions.has_acceptance(&acceptance.id)
                && acceptance.baseline != baseline.id()
                && !was.is_file
            {
                (acceptance.cases, acceptance.gone) = Default::default();
            }
        }
        for &id in is.decisions.quarantines.iter().flat_map(|quarantine| &quarantine.cases) {
            let decided = baseline.case(&id).filter(|case| case.tally.outcome().is_decided());
            let values = was
                .before_quarantine
                .get(&id)
                .cloned()
                .or(decided.map(|case| Side::of(baseline, case).values()));
            is.before_quarantine.extend(values.map(|values| (id, values)));
        }
        Ok(())
    }
}

fn shorten_ancestry(run: &mut RunMeta, baseline: Option<&RunMeta>, choice: &Choice) {
    let Some(ancestry) = &mut run.provenance.ancestry else { return };
    let of_baseline = baseline.and_then(|baseline| baseline.commit.as_ref());
    let named =
        choice.passed_over.iter().filter_map(|one| one.commit.as_ref()).chain(of_baseline).collect_vec();
    let most = if baseline.is_some() { KEPT_ANCESTORS } else { KEPT_WITH_NO_BASELINE };
    let mut distance = 0;
    ancestry.commits.retain(|commit| {
        distance += 1;
        distance <= most || named.iter().any(|named| is_same_commit(named, commit))
    });
    // A shallow clone may have learnt of this ancestor from another run.
    let is_listed = |commit: &&String| {
        run.commit.iter().chain(&ancestry.commits).any(|known| is_same_commit(known, commit))
    };
    let learnt = of_baseline.filter(|commit| choice.by == Some(ChosenBy::Ancestry) && !is_listed(commit));
    ancestry.commits.extend(learnt.cloned());
    ancestry.commits.iter_mut().for_each(|commit| commit.truncate(commit.floor_char_boundary(KEPT_LETTERS)));
}
