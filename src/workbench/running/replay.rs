//! Single cases, run without storing anything.

use super::{Plan, RunRequest, plan::Origin};
use crate::{
    Progress, Result,
    model::GoldenCase,
    runner::{Budget, Halt},
    workbench::{Workbench, cases::AttemptDetail},
};

impl Workbench {
    /// Fresh attempts at one case, which need not be in the golden set.
    pub fn plan_replay(&self, request: &RunRequest, case: &GoldenCase, times: u32) -> Result<Plan> {
        let request = RunRequest { repeats: Some(times), no_cache: true, ..request.clone() };
        let mut plan = self.plan(request, Origin::Case(case), None, None)?;
        // The case may hold a user's words, which a purge would not find there.
        plan.engine.cache = None;
        Ok(plan)
    }

    /// The attempts of a plan with one case, and why there are not more if it was stopped.
    pub fn replay(
        &self,
        plan: &Plan,
        budget: &Budget,
        progress: &Progress,
    ) -> Result<(Vec<AttemptDetail>, Option<Halt>)> {
        let (mut attempts, halt) =
            self.run_unstored(plan, budget, progress, |done| AttemptDetail::of(&done.attempt, done.text))?;
        attempts.sort_by_key(|attempt| attempt.repeat);
        Ok((attempts, halt))
    }
}
