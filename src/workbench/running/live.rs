//! How a run stands while it goes on.

use std::sync::{Arc, Mutex};

use serde::Serialize;

use crate::{
    analysis::{cases::ScoredRun, pairing::Change},
    model::{Attempt, Name, NameMap, Run, RunMeta, Verdict},
    workbench::locked,
};

/// Clones share one state. The run writes, and a front end polls.
#[derive(Debug, Clone)]
pub struct Live(Arc<Mutex<LiveStatus>>);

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
}

impl Live {
    pub(super) fn new(run_id: &str, total: usize) -> Self {
        Self(Arc::new(Mutex::new(LiveStatus { run_id: run_id.into(), total, ..LiveStatus::default() })))
    }

    pub fn status(&self) -> LiveStatus {
        locked(&self.0).clone()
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
    /// `attempts` has a case's id once for each of its attempts.
    pub fn new(
        live: &'a Live,
        baseline: Option<&'a ScoredRun>,
        attempts: impl Iterator<Item = Name>,
    ) -> Self {
        let mut open = NameMap::<(usize, Vec<Attempt>)>::default();
        attempts.filter(|_| baseline.is_some()).for_each(|case_id| open.entry(case_id).or_default().0 += 1);
        Self { live, baseline, open }
    }

    pub fn add(&mut self, attempt: &Attempt, spent_usd: Option<f64>) {
        let (change, outcome) = (self.change_after(attempt), attempt.outcome());
        let mut status = locked(&self.live.0);
        status.done += 1;
        status.passed += usize::from(outcome.passed());
        status.errors += usize::from(has_an_error(attempt));
        status.cached += usize::from(attempt.usage.cached == Some(true));
        status.broken += usize::from(change == Some(Change::Broken));
        status.fixed += usize::from(change == Some(Change::Fixed));
        status.spent_usd = status.spent_usd.into_iter().chain(spent_usd).reduce(|sum, usd| sum + usd);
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
