//! Scores kept traces with the checks and judges that offline runs use.

mod scorer;

use itertools::Itertools;
use serde::Serialize;

use self::scorer::{AppScorer, Task, fits_production, is_of_masking};
use crate::{
    Error, Progress, Result,
    analysis::online::days::Tally,
    error::Stop,
    model::{Check, OnlineScore, Outcome, Verdict},
    runner::{Budget, Driver, Step, scoring::Scorer},
    workbench::Workbench,
};

/// How many traces' text is in memory at once.
const TRACES_A_BATCH: usize = 4096;
/// So many scorer errors in a row are an outage, which should not be recorded against every trace.
const ERRORS_IN_A_ROW: usize = 20;

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct ScoreEstimate {
    pub traces: usize,
    pub judge_calls: usize,
    /// `None` when a judge's model has no price.
    pub cost_usd: Option<f64>,
}

/// What waits to be scored. Making one calls nothing.
pub struct ScorePlan {
    apps: Vec<(AppScorer, Vec<String>)>,
    pub estimate: ScoreEstimate,
    /// Apps whose traces wait, but which have no check that fits production.
    pub without_checks: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Stopped {
    Cancelled,
    MaxCost,
    Outage { cause: String },
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Scored {
    pub scored: usize,
    #[serde(flatten)]
    pub tally: Tally,
    /// Of the calls whose cost is known.
    pub cost_usd: f64,
    pub unpriced_calls: usize,
    /// Those of the plan that were not reached.
    pub left: usize,
    pub stopped: Option<Stopped>,
}

impl Scored {
    fn count(&mut self, task: &Task, new: &[OnlineScore]) {
        let all = [&task.found.scores[..], new].concat();
        self.tally += Tally::of(Outcome::of_all(OnlineScore::standing(&all).map(|score| score.verdict)));
        self.scored += 1;
        self.cost_usd += new.iter().filter_map(|score| score.cost_usd).sum::<f64>();
        self.unpriced_calls += new.iter().filter(|score| score.cost_usd.is_none()).count();
    }
}

impl Workbench {
    /// Of one app or of all, at most `limit` traces. Each app's random sample comes before its flagged traces.
    pub fn plan_scoring(&self, app: Option<&str>, limit: usize, progress: &Progress) -> Result<ScorePlan> {
        let snapshot = self.store.snapshot()?;
        let estimate = ScoreEstimate { traces: 0, judge_calls: 0, cost_usd: Some(0.0) };
        let mut plan = ScorePlan { apps: Vec::new(), estimate, without_checks: Vec::new() };
        for app in self.app_or_all(&snapshot, app)? {
            let pending = snapshot.pending_traces(&app)?;
            if pending.is_empty() {
                continue;
            }
            let Some(scorer) = self.app_scorer(&app)? else {
                plan.without_checks.push(app);
                continue;
            };
            let (mut ids, estimate) = (Vec::new(), &mut plan.estimate);
            for some in pending.chunks(TRACES_A_BATCH) {
                progress.check()?;
                if estimate.traces == limit {
                    break;
                }
                for task in self.tasks(&scorer, some)?.into_iter().take(limit - estimate.traces) {
                    estimate.traces += 1;
                    estimate.judge_calls += task.calls.len();
                    estimate.cost_usd = task.calls.into_iter().chain([estimate.cost_usd]).sum();
                    ids.push(task.found.trace.trace_id);
                }
            }
            plan.apps.push((scorer, ids));
        }
        match plan.without_checks.first() {
            Some(app) if plan.apps.is_empty() => Err(no_checks(app)),
            _ => Ok(plan),
        }
    }

    /// Saves as it goes, so whatever stops it, the next plan holds only the rest.
    pub fn score_planned(
        &self,
        plan: &ScorePlan,
        max_cost_usd: Option<f64>,
        progress: &Progress,
    ) -> Result<Scored> {
        if max_cost_usd.is_some() && plan.estimate.cost_usd.is_none() {
            return Err(Error::new("a limit on cost cannot be kept, since a judge's model has no price")
                .hint("Give it price_in and price_out in flipside.toml, or limit the number of traces."));
        }
        plan.apps.iter().try_for_each(|(app, _)| app.scorer.check_ready())?;
        progress.begin("Scoring traces", plan.estimate.traces as u64);
        let (mut scored, budget) = (Scored::default(), Budget::new(max_cost_usd));
        let batches =
            plan.apps.iter().flat_map(|(app, ids)| ids.chunks(TRACES_A_BATCH).map(move |ids| (app, ids)));
        for (scorer, ids) in batches {
            if scored.stopped.is_none() {
                self.score_tasks(scorer, &self.tasks(scorer, ids)?, &budget, &mut scored, progress)?;
            }
        }
        Ok(Scored { left: plan.estimate.traces - scored.scored, ..scored })
    }

    /// An id that is not stored is left out.
    pub fn score_stored_traces(
        &self,
        app: &str,
        ids: &[String],
        budget: &Budget,
        progress: &Progress,
    ) -> Result<Scored> {
        let scorer = self.app_scorer(app)?.ok_or_else(|| no_checks(app))?;
        scorer.scorer.check_ready()?;
        if budget.has_limit() {
            scorer.scorer.check_prices()?;
        }
        let (tasks, mut scored) = (self.tasks(&scorer, ids)?, Scored::default());
        self.score_tasks(&scorer, &tasks, &budget.part(), &mut scored, progress)?;
        Ok(Scored { left: tasks.len() - scored.scored, ..scored })
    }

    /// Whether the app has a check that needs no expected value.
    pub fn scores_production(&self, app: &str) -> Result<bool> {
        Ok(self.app_scorer(app)?.is_some())
    }

    /// Those of the app's checks that can score production.
    pub(super) fn production_checks(&self, app: &str) -> Result<Vec<Check>> {
        let config = self.config.app(app);
        if let Some(check) = config.online.checks.iter().find(|check| !fits_production(check)) {
            return Err(Error::new(format!(
                "the check `{}` needs an expected value, and production has none",
                check.criterion_name()
            ))
            .at(format!("[apps.{app}.online]"))
            .hint("Give it a `value`, or use a judge."));
        }
        let stated = if config.online.checks.is_empty() { &config.checks } else { &config.online.checks };
        Ok(stated.iter().filter(|check| fits_production(check)).cloned().collect())
    }

    fn app_scorer(&self, app: &str) -> Result<Option<AppScorer>> {
        let checks = self.production_checks(app)?;
        if checks.is_empty() {
            return Ok(None);
        }
        let concurrency = self.config.app(app).calls_at_once();
        Ok(Some(AppScorer {
            app: app.into(),
            scorer: Scorer::new(&self.config, app, &checks)?,
            checks,
            concurrency,
        }))
    }

    /// In the order of `ids`.
    fn tasks(&self, scorer: &AppScorer, ids: &[String]) -> Result<Vec<Task>> {
        let ids = ids.iter().map(String::as_str).collect_vec();
        let found = self.store.snapshot()?.traces(Some(&scorer.app), &ids)?;
        let mut by_id: foldhash::HashMap<_, _> =
            found.into_iter().map(|found| (found.trace.trace_id.clone(), found)).collect();
        Ok(ids.into_iter().filter_map(|id| scorer.task(by_id.remove(id)?, &self.config.masking)).collect())
    }

    fn score_tasks(
        &self,
        scorer: &AppScorer,
        tasks: &[Task],
        budget: &Budget,
        scored: &mut Scored,
        progress: &Progress,
    ) -> Result<()> {
        let (before, mut unsaved, mut errors) = (scored.clone(), Vec::new(), 0);
        let keep = |step: Step<Vec<OnlineScore>>| {
            match step {
                Step::Done(number, scores) => {
                    let task: &Task = &tasks[number];
                    scored.count(task, &scores);
                    let error =
                        scores.iter().find(|score| score.verdict == Verdict::Error && !is_of_masking(score));
                    let cause = error.map(|error| error.reason.clone().unwrap_or_default());
                    unsaved.extend(scores);
                    // Traces that no scorer ever manages must not keep the others from their turn.
                    errors =
                        if cause.is_some() { errors + usize::from(task.found.scores.is_empty()) } else { 0 };
                    if let Some(cause) = cause.filter(|_| errors == ERRORS_IN_A_ROW) {
                        return Err(Error::halt(Stop::Outage, cause));
                    }
                }
                Step::Save if !unsaved.is_empty() => {
                    self.add_online_scores(std::mem::take(&mut unsaved))?;
                }
                Step::Save => {}
                Step::StartOver => (*scored, unsaved, errors) = (before.clone(), Vec::new(), 0),
            }
            Ok(())
        };
        let driver = Driver { concurrency: scorer.concurrency, callers: scorer.scorer.callers(), progress };
        let halt = driver.run(tasks.len(), |number| scorer.score(&tasks[number], budget), keep)?;
        scored.stopped = halt.map(|halt| match halt.stop {
            Stop::Cancelled => Stopped::Cancelled,
            Stop::MaxCost => Stopped::MaxCost,
            _ => Stopped::Outage { cause: halt.cause.message },
        });
        Ok(())
    }
}

fn no_checks(app: &str) -> Error {
    Error::new(format!("{app} has no check that can score production")).hint(format!(
        "Add one to flipside.toml, as in [apps.{app}.online] checks = [{{ type = \"judge\", name = \"quality\" }}]."
    ))
}
