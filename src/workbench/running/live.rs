//! How a run stands while it goes on.

use std::sync::{Arc, Mutex};

use serde::Serialize;

use super::Plan;
use crate::{
    analysis::{cases::ScoredRun, pairing::Change},
    locked,
    model::{Attempt, NameMap, Run, RunMeta, Verdict},
    runner::Budget,
};

/// Clones share one state. The run writes, and a front end polls.
#[derive(Debug, Clone)]
pub struct Live(Arc<Mutex<(LiveStatus, Budget)>>);

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct LiveStatus {
    pub run_id: String,
    /// Attempts, as are the next four.
    pub total: usize,
    pub done: usize,
    pub passed: usize,
    pub errors: usize,
    pub cached: usize,
    /// Cases, among those whose attempts are all done.
    pub broken: usize,
    pub fixed: usize,
    /// By this process. `None` while no price is known.
    pub spent_usd: Option<f64>,
    /// Calls that a rate limit turned away.
    pub rate_limits: usize,
}

impl Live {
    pub(super) fn new(run_id: &str, total: usize) -> Self {
        let status = LiveStatus { run_id: run_id.into(), total, ..LiveStatus::default() };
        Self(Arc::new(Mutex::new((status, Budget::default()))))
    }

    pub fn status(&self) -> LiveStatus {
        let (status, budget) = &*locked(&self.0);
        LiveStatus { spent_usd: budget.spent_usd(), rate_limits: budget.rate_limits(), ..status.clone() }
    }
}

/// Of the app or of any scorer, though another check may have settled the verdict.
pub fn has_an_error(attempt: &Attempt) -> bool {
    attempt.app_failed || attempt.scores.iter().any(|score| score.verdict == Some(Verdict::Error))
}

/// Keeps a [`Live`] up to date.
pub(super) struct Counter<'a> {
    live: &'a Live,
    baseline: Option<&'a ScoredRun>,
    /// For each case that is not done: how many attempts it is to have, and those it has.
    open: NameMap<(usize, Vec<Attempt>)>,
}

impl<'a> Counter<'a> {
    /// Starts the count anew, with the attempts `made` before a resume.
    pub fn new(plan: &'a Plan, made: &[Attempt], budget: &Budget) -> Self {
        let (live, baseline) = (&plan.live, plan.baseline.as_deref());
        let LiveStatus { run_id, total, .. } = live.status();
        *locked(&live.0) = (LiveStatus { run_id, total, ..LiveStatus::default() }, budget.clone());
        let mut open = NameMap::<(usize, Vec<Attempt>)>::default();
        if baseline.is_some() {
            let to_make = plan.tasks.iter().map(|&(case, _)| plan.cases[case].case_id);
            for case_id in made.iter().map(|attempt| attempt.case_id).chain(to_make) {
                open.entry(case_id).or_default().0 += 1;
            }
        }
        let mut counter = Self { live, baseline, open };
        made.iter().for_each(|attempt| counter.add(attempt));
        counter
    }

    pub fn add(&mut self, attempt: &Attempt) {
        let (change, outcome) = (self.change_after(attempt), attempt.outcome());
        let status = &mut locked(&self.live.0).0;
        status.done += 1;
        status.passed += usize::from(outcome.passed());
        status.errors += usize::from(has_an_error(attempt));
        status.cached += usize::from(attempt.usage.cached == Some(true));
        status.broken += usize::from(change == Some(Change::Broken));
        status.fixed += usize::from(change == Some(Change::Fixed));
    }

    /// What became of the attempt's case, if that was its last.
    fn change_after(&mut self, attempt: &Attempt) -> Option<Change> {
        let (wanted, made) = self.open.get_mut(&attempt.case_id)?;
        made.push(attempt.clone());
        if made.len() < *wanted {
            return None;
        }
        let now = ScoredRun::new(Run::new(RunMeta::default(), self.open.remove(&attempt.case_id)?.1));
        let baseline = self.baseline?;
        Some(Change::between(baseline, baseline.case(&attempt.case_id)?, &now, now.cases.first()?))
    }
}
