//! Makes a plan's attempts, many at a time, and stores each as it ends.

use std::sync::Arc;

use futures_util::{StreamExt, stream::FuturesUnordered};
use serde::Serialize;

use super::{Plan, live::Counter};
use crate::{
    Error, Progress, Result,
    analysis::cases::ScoredRun,
    error::ErrorKind,
    model::{Attempt, Run, RunMeta, RunStatus},
    net,
    runner::engine::Finished,
    workbench::{Workbench, compare::Comparison},
};

/// Why a run ended before its last attempt.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    Cancelled,
    MaxCost,
    /// It has a cost limit, and the app does not say what it costs.
    CostUnknown,
}

#[derive(Debug, Clone)]
pub struct Ran {
    pub comparison: Comparison,
    /// A run that stopped is partial, and can be resumed.
    pub stopped: Option<Stop>,
    /// On the app and the judges, leaving out what came from the cache.
    pub spent_usd: Option<f64>,
}

impl Workbench {
    pub fn run(&self, mut plan: Plan, progress: &Progress) -> Result<Ran> {
        self.check_can_start(&plan)?;
        plan.prompt.iter().try_for_each(|prompt| self.keep_prompt(prompt))?;
        let mut journal = match plan.journal.take() {
            Some(journal) => journal,
            None => self.store.begin_journal(&plan.meta, &plan.recipe)?,
        };
        let made = journal.attempts().to_vec();
        let stopped = self.drive(&plan, &made, progress, |done| journal.append(done.attempt, &done.text))?;
        let status = if stopped.is_some() { RunStatus::Partial } else { RunStatus::Finished };
        let mut run = finished_run(&plan, status, journal.attempts().to_vec());
        record_spend(&mut run.meta, &plan, &made);
        let Plan { baseline, live, engine, .. } = plan;
        drop(engine);
        let run = match stopped {
            Some(_) => Arc::new(ScoredRun::new(run)),
            None => self.store_journal(run, journal)?,
        };
        self.tidy_after_run();
        Ok(Ran { comparison: self.compare_with(run, baseline), stopped, spent_usd: live.status().spent_usd })
    }

    /// Runs it and stores nothing. One that reaches its cost limit is partial, and a cancel is an error.
    pub fn try_run(&self, plan: Plan, progress: &Progress) -> Result<Arc<ScoredRun>> {
        let (attempts, stopped) = self.run_unstored(&plan, progress, |done| done.attempt)?;
        let status = if stopped.is_some() { RunStatus::Partial } else { RunStatus::Finished };
        Ok(Arc::new(ScoredRun::new(finished_run(&plan, status, attempts))))
    }

    pub(super) fn run_unstored<T>(
        &self,
        plan: &Plan,
        progress: &Progress,
        keep: impl Fn(Finished) -> T,
    ) -> Result<(Vec<T>, Option<Stop>)> {
        self.check_can_start(plan)?;
        let mut kept = Vec::new();
        let stopped = self.drive(plan, &[], progress, |done| {
            kept.push(keep(done));
            Ok(())
        })?;
        if stopped == Some(Stop::Cancelled) { Err(Error::cancelled()) } else { Ok((kept, stopped)) }
    }

    fn check_can_start(&self, plan: &Plan) -> Result<()> {
        plan.engine.check_ready()?;
        let mut unpriced = plan.engine.scorer.judges().filter(|judge| !judge.has_prices());
        match (plan.recipe.request.max_cost_usd, unpriced.next()) {
            (Some(_), Some(judge)) => Err(Error::new(format!(
                "a cost limit cannot be kept, since the judge `{}` has no prices",
                judge.id()
            ))
            .hint("Give its model price_in and price_out in flipside.toml. Nothing was run.")),
            _ => Ok(()),
        }
    }

    /// `made` are the attempts of a run that is being resumed.
    fn drive(
        &self,
        plan: &Plan,
        made: &[Attempt],
        progress: &Progress,
        mut keep: impl FnMut(Finished) -> Result<()>,
    ) -> Result<Option<Stop>> {
        let to_make = plan.tasks.iter().map(|&(case, _)| plan.cases[case].case_id);
        let all = made.iter().map(|attempt| attempt.case_id).chain(to_make);
        let mut counter = Counter::new(&plan.live, plan.baseline.as_deref(), all);
        made.iter().for_each(|attempt| counter.add(attempt, None));
        let mut budget = plan.recipe.request.max_cost_usd.map(|limit| {
            let estimate = self.estimate(plan);
            Budget::new(limit, estimate.cost_usd.map(|usd| usd / estimate.attempts.max(1) as f64))
        });
        progress.begin("Running", plan.tasks.len() as u64);
        let driven = net::block_on(progress, async {
            let (mut waiting, mut running) = (plan.tasks.iter(), FuturesUnordered::new());
            loop {
                while running.len() < plan.concurrency
                    && budget.as_ref().is_none_or(|budget| budget.allows(running.len()))
                    && let Some(&(case, repeat)) = waiting.next()
                {
                    running.push(plan.engine.attempt(&plan.cases[case], repeat));
                }
                let Some(done) = running.next().await else {
                    return Ok(waiting.next().and(budget.as_ref().map(Budget::reason)));
                };
                budget.iter_mut().for_each(|budget| budget.add(&done));
                counter.add(&done.attempt, done.spent_usd);
                keep(done)?;
                progress.advance(1)?;
            }
        });
        match driven {
            Err(error) if error.kind == ErrorKind::Cancelled => Ok(Some(Stop::Cancelled)),
            other => other,
        }
    }
}

fn finished_run(plan: &Plan, status: RunStatus, attempts: Vec<Attempt>) -> Run {
    let is_fresh = plan.engine.rig().is_some() && attempts.iter().all(|made| made.usage.cached != Some(true));
    let mut meta = RunMeta { status, ..plan.meta.clone() };
    meta.provenance.fresh = is_fresh;
    Run::new(meta, attempts)
}

/// A journal keeps only the app's cost of the attempts `made` before a resume.
fn record_spend(meta: &mut RunMeta, plan: &Plan, made: &[Attempt]) {
    let paid_for = made.iter().filter(|made| plan.engine.rig().is_some() && made.usage.cached != Some(true));
    let amounts = paid_for.filter_map(|made| made.usage.cost_usd).chain(plan.live.status().spent_usd);
    meta.provenance.spent_usd = amounts.reduce(|sum, usd| sum + usd);
}

/// Starts an attempt only when it, and those under way, can be expected to fit within the limit.
struct Budget {
    limit: f64,
    spent: f64,
    /// Attempts that called the app, or cost something.
    paid_for: usize,
    estimated: Option<f64>,
    is_blind: bool,
}

impl Budget {
    fn new(limit: f64, estimated: Option<f64>) -> Self {
        Self { limit, spent: 0.0, paid_for: 0, estimated, is_blind: false }
    }

    fn add(&mut self, done: &Finished) {
        let was_called = done.attempt.usage.cached == Some(false) && !done.attempt.app_failed;
        self.paid_for += usize::from(done.spent_usd.is_some_and(|usd| was_called || usd > 0.0));
        self.spent += done.spent_usd.unwrap_or(0.0);
        self.is_blind |= was_called && done.app_usd.is_none();
    }

    /// No more go at once than have shown their real cost, since an estimate may be far too low.
    fn allows(&self, under_way: usize) -> bool {
        let each = if self.paid_for > 0 { Some(self.spent / self.paid_for as f64) } else { self.estimated };
        let needed = each.unwrap_or(0.0) * (under_way + 1) as f64;
        !self.is_blind && under_way <= self.paid_for && self.spent + needed <= self.limit * (1.0 + 1e-9)
    }

    fn reason(&self) -> Stop {
        if self.is_blind { Stop::CostUnknown } else { Stop::MaxCost }
    }
}
