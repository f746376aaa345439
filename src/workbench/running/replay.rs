//! Single cases, run or scored without storing anything.

use futures_util::{StreamExt, stream};

use super::{Plan, RunRequest, plan::Origin};
use crate::{
    Error, Progress, Result,
    model::GoldenCase,
    net,
    runner::{
        protocol::Response,
        scoring::{Graded, Scorer, Subject},
    },
    workbench::{Workbench, cases::AttemptDetail},
};

impl Workbench {
    /// Fresh attempts at one case, which need not be in the golden set.
    pub fn replay(
        &self,
        request: &RunRequest,
        case: &GoldenCase,
        times: u32,
        progress: &Progress,
    ) -> Result<Vec<AttemptDetail>> {
        let request = RunRequest { repeats: Some(times), no_cache: true, ..request.clone() };
        let mut plan = self.plan(request, Origin::Case(case), None, None)?;
        // The case may hold a user's words, which a purge would not find there.
        plan.engine.cache = None;
        self.details_of(&plan, progress)
    }

    /// The attempts of a plan with one case.
    pub(super) fn details_of(&self, plan: &Plan, progress: &Progress) -> Result<Vec<AttemptDetail>> {
        let times = plan.tasks.len();
        let (mut attempts, stopped) =
            self.run_unstored(plan, progress, |done| AttemptDetail::of(&done.attempt, done.text))?;
        if stopped.is_some() {
            return Err(Error::new(format!("the cost limit allowed {} of {times} attempts", attempts.len())));
        }
        attempts.sort_by_key(|attempt| attempt.repeat);
        Ok(attempts)
    }

    /// Each answer's scores, in order, by its case's checks or else the app's. Nothing comes from the cache.
    pub fn score_outputs(
        &self,
        app: &str,
        answers: &[(GoldenCase, Response)],
        progress: &Progress,
    ) -> Result<Vec<Vec<Graded>>> {
        let of_app = &self.config.app(app).checks;
        let scorer =
            &Scorer::new(&self.config, app, answers.iter().flat_map(|(case, _)| case.checks_or(of_app)))?;
        scorer.check_ready()?;
        progress.begin("Scoring", answers.len() as u64);
        let each = stream::iter(answers.iter().enumerate()).map(|(index, (case, response))| async move {
            let graded = scorer.score(Subject::new(case, response), case.checks_or(of_app), None).await;
            progress.advance(1).ok();
            (index, graded)
        });
        let at_once = each.buffer_unordered(self.concurrency(app));
        let mut scores: Vec<_> = net::block_on(progress, async { Ok(at_once.collect().await) })?;
        scores.sort_by_key(|&(index, _)| index);
        Ok(scores.into_iter().map(|(_, graded)| graded).collect())
    }
}
