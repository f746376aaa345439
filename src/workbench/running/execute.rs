//! Makes a plan's attempts, many at a time, and stores each as it ends.

use std::sync::Arc;

use super::{Plan, live::Counter, overrides};
use crate::{
    Error, Progress, Result,
    analysis::cases::ScoredRun,
    error::Stop,
    model::{Attempt, Departure, Run, RunMeta, RunStatus},
    runner::{Budget, Calls, Driver, Halt, Step, engine::Finished},
    store::CallCache,
    workbench::{Workbench, compare::Comparison},
};

#[derive(Debug, Clone)]
pub struct Ran {
    pub comparison: Comparison,
    /// A run that stopped is partial, and can be resumed.
    pub stopped: Option<Stop>,
    /// What stopped it.
    pub cause: Option<Error>,
    /// On the app and the judges, leaving out what came from the cache.
    pub spent_usd: Option<f64>,
}

impl Plan {
    /// A new one, with the limit that the request names.
    pub fn budget(&self) -> Budget {
        Budget::new(self.recipe.request.max_cost_usd)
    }
}

impl Workbench {
    pub fn run(&self, plan: Plan, progress: &Progress) -> Result<Ran> {
        let budget = plan.budget();
        self.run_within(plan, &budget, progress)
    }

    /// For a run that shares its cost limit with other work.
    pub fn run_within(&self, mut plan: Plan, budget: &Budget, progress: &Progress) -> Result<Ran> {
        let budget = budget.part();
        check_can_start(&plan, &budget)?;
        plan.prompt.iter().try_for_each(|prompt| self.keep_prompt(prompt))?;
        plan.golden_set.iter().try_for_each(|set| self.keep_golden_set(set))?;
        let held = self.store.held_calls(plan.run_id());
        let mut journal = match plan.journal.take() {
            Some(journal) => journal,
            None => {
                plan.recipe.request.overrides = overrides::without_secrets(&plan.recipe.request.overrides);
                held.clear();
                self.store.begin_journal(&plan.meta, &plan.recipe)?
            }
        };
        let (made, start, spent_before) = (journal.attempts().to_vec(), journal.mark(), journal.spent_usd());
        let spent_in_all = || spent_before.into_iter().chain(budget.spent_usd()).reduce(|sum, usd| sum + usd);
        let halt = self.drive(&plan, &made, &budget, Some(&held), progress, |step| {
            match step {
                Step::Done(_, done) => journal.append(done.attempt, &done.text)?,
                Step::StartOver => journal.rewind(start)?,
                Step::Save => {}
            }
            journal.note_spend(spent_in_all())
        })?;
        let halt = match halt {
            None => self.rejudge(&mut plan, &budget, &held, progress)?,
            halt => halt,
        };
        journal.note_spend(spent_in_all())?;
        if plan.checkout_digest.as_ref().is_some_and(|at_start| *at_start != self.checkout().digest()) {
            plan.meta.provenance.depart(Departure::UncommittedEdits);
        }
        let mut run = finished_run(&plan, halt.as_ref(), journal.attempts().to_vec());
        run.meta.provenance.spent_usd = journal.spent_usd();
        let run = match halt {
            Some(_) => Arc::new(ScoredRun::new(run)),
            None => self.store_journal(run, journal)?,
        };
        self.tidy_after_run();
        let (stopped, cause) = halt.map(|halt| (halt.stop, halt.cause)).unzip();
        Ok(Ran {
            comparison: self.compare_new_run(run, plan.baseline)?,
            stopped,
            cause,
            spent_usd: budget.spent_usd(),
        })
    }

    /// Runs it and stores nothing. One that is stopped is partial, and a cancel is an error.
    pub fn try_run(&self, plan: Plan, progress: &Progress) -> Result<Arc<ScoredRun>> {
        let (attempts, halt) = self.run_unstored(&plan, &plan.budget(), progress, |done| done.attempt)?;
        progress.check()?;
        Ok(Arc::new(ScoredRun::new(finished_run(&plan, halt.as_ref(), attempts))))
    }

    pub(super) fn run_unstored<T>(
        &self,
        plan: &Plan,
        budget: &Budget,
        progress: &Progress,
        keep: impl Fn(Finished) -> T,
    ) -> Result<(Vec<T>, Option<Halt>)> {
        check_can_start(plan, budget)?;
        let mut kept = Vec::new();
        let halt = self.drive(plan, &[], &budget.part(), None, progress, |step| {
            step.gather(&mut kept, &keep);
            Ok(())
        })?;
        Ok((kept, halt))
    }

    /// `made` are the attempts of a run that is being resumed.
    pub(super) fn drive(
        &self,
        plan: &Plan,
        made: &[Attempt],
        budget: &Budget,
        held: Option<&CallCache>,
        progress: &Progress,
        mut keep: impl FnMut(Step<Finished>) -> Result<()>,
    ) -> Result<Option<Halt>> {
        let engine = &plan.engine;
        let app_usd = budget.has_limit().then(|| self.cost_of_first_call(plan)).flatten();
        let calls = Calls { budget, cache: engine.cache.as_ref(), held, app_usd };
        let attempt = |number: usize| {
            let (case, repeat) = plan.tasks[number];
            engine.attempt(&plan.cases[case], repeat, calls)
        };
        let mut counter = Counter::new(plan, made, budget);
        progress.begin("Running", plan.tasks.len() as u64);
        let driver = Driver { concurrency: plan.concurrency, callers: engine.callers(), progress };
        driver.run(plan.tasks.len(), attempt, |step| {
            match &step {
                Step::Done(_, done) => counter.add(&done.attempt),
                Step::StartOver => {
                    calls.cache.into_iter().chain(held).for_each(CallCache::clear);
                    counter = Counter::new(plan, made, budget);
                }
                Step::Save => {}
            }
            keep(step)
        })
    }
}

fn check_can_start(plan: &Plan, budget: &Budget) -> Result<()> {
    plan.engine.check_ready()?;
    if budget.has_limit() { plan.engine.scorer.check_prices() } else { Ok(()) }
}

fn finished_run(plan: &Plan, halt: Option<&Halt>, attempts: Vec<Attempt>) -> Run {
    let status = if halt.is_some() { RunStatus::Partial } else { RunStatus::Finished };
    let is_fresh = plan.engine.rig().is_some() && attempts.iter().all(|made| made.usage.cached != Some(true));
    let mut meta = RunMeta { status, ..plan.meta.clone() };
    meta.provenance.fresh = is_fresh;
    Run::new(meta, attempts)
}
