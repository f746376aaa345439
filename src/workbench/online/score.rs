//! Scores kept traces with the checks and judges that offline runs use.

use itertools::Itertools;
use serde::Serialize;

use super::arrival::settled_by_masking;
use crate::{
    Error, Progress, Result,
    analysis::{
        masking::{CHANGED_REASON, Masker},
        online::days::Tally,
    },
    error::Stop,
    model::{
        Check, CheckKind, GoldenCase, Name, OnlineScore, Outcome, SampleReason, ScoredTrace, Time, Trace,
        Verdict,
    },
    runner::{
        Budget, Calls, Driver, Step, Tried,
        protocol::Response,
        scoring::{Graded, Scorer, Subject},
    },
    workbench::Workbench,
};

/// How many traces' text is in memory at once.
const TRACES_A_BATCH: usize = 4096;
/// So many scorer errors in a row are an outage, which should not be recorded against every trace.
const ERRORS_IN_A_ROW: usize = 20;
/// The criterion that a request with no output fails.
const ANSWERED: &str = "answered";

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

struct AppScorer {
    app: String,
    checks: Vec<Check>,
    scorer: Scorer,
    concurrency: usize,
}

/// A trace as scorers see it, with the checks that have no verdict on it yet.
struct Task {
    found: ScoredTrace,
    case: GoldenCase,
    response: Response,
    /// The verdicts of the checks that cannot run on its masked output.
    settled: Vec<Graded>,
    /// What each of its judge calls should cost.
    calls: Vec<Option<f64>>,
}

fn judge_name(check: &Check) -> Option<&str> {
    if let CheckKind::Judge { name } = &check.kind { Some(name) } else { None }
}

/// Such an error is no outage, and trying again does not help.
fn is_of_masking(score: &OnlineScore) -> bool {
    score.reason.as_deref() == Some(CHANGED_REASON)
}

/// Production has no expected values, and tells nothing of an agent's end state.
fn fits_production(check: &Check) -> bool {
    match &check.kind {
        CheckKind::Exact { value, .. }
        | CheckKind::Contains { value, .. }
        | CheckKind::NotContains { value, .. } => value.is_some(),
        CheckKind::Regex { pattern } => pattern.is_some(),
        CheckKind::Number { value, .. } => value.is_some(),
        CheckKind::JsonSchema { .. } | CheckKind::Command { .. } | CheckKind::Judge { .. } => true,
        CheckKind::Fields { .. } | CheckKind::EndState { .. } => false,
    }
}

impl AppScorer {
    /// `None` for a trace that has all its verdicts.
    fn task(&self, found: ScoredTrace, masker: &Masker) -> Option<Task> {
        let settle = |check: &Check| settled_by_masking(masker, &found, check);
        let is_blind = |criterion: &str| {
            let own = self.checks.iter().filter(|check| check.criterion_name() == criterion);
            own.filter_map(settle).any(|graded| graded.score.verdict == Some(Verdict::Error))
        };
        let is_open = |check: &&Check| {
            let key = (Some(check.criterion_name().into()), judge_name(check).map(Name::from));
            let mut own = OnlineScore::standing(&found.scores)
                .filter(|score| (score.criterion, score.judge_id) == key)
                .peekable();
            let would_recur = |score: &OnlineScore| is_of_masking(score) && is_blind(check.criterion_name());
            own.peek().is_none() || own.any(|score| score.verdict == Verdict::Error && !would_recur(score))
        };
        let (mut checks, mut settled) = (Vec::new(), Vec::new());
        for check in self.checks.iter().filter(is_open) {
            match settle(check) {
                Some(graded) => settled.push(graded),
                None => checks.push(check.clone()),
            }
        }
        let case = GoldenCase {
            // Not the trace's id, since a name is kept for the life of the process.
            case_id: "production".into(),
            input: Trace::payload(&found.trace.input),
            context: Trace::payload(&found.trace.context),
            checks,
            tags: found.trace.tags.clone(),
            ..GoldenCase::default()
        };
        let response = Response { output: Trace::payload(&found.trace.output), ..Response::default() };
        let called = if response.output.is_some() { &case.checks[..] } else { &[] };
        let calls = self.scorer.estimate(Subject::new(&case, &response), called);
        (case.checks.len() + settled.len() > 0).then_some(Task { found, case, response, settled, calls })
    }

    /// An error is not tried again here, since the next scoring does that.
    async fn score(&self, task: &Task, budget: &Budget) -> Result<Tried<Vec<OnlineScore>>> {
        let Task { found: ScoredTrace { trace, .. }, case, response, .. } = task;
        let graded = match response.output {
            Some(_) => {
                self.scorer.score(Subject::new(case, response), &case.checks, Calls::fresh(budget)).await
            }
            None => vec![Graded::new(ANSWERED, Verdict::Fail).because("the trace has no output")],
        };
        // One judge's verdict is kept though another judge was stopped.
        let has_paid = graded.iter().any(|one| one.judgement.is_some() && one.fault.is_none());
        if let Some(halt) = graded.iter().find_map(Graded::halt).filter(|_| !has_paid) {
            return Err(halt);
        }
        let scored_at = Time::now();
        let score_of = |Graded { score, text, judgement, .. }| OnlineScore {
            trace_id: trace.trace_id.clone(),
            app: self.app.as_str().into(),
            at: trace.at,
            scored_at,
            sample_reason: trace.sample_reason.unwrap_or(SampleReason::Requested),
            prompt_version: trace.prompt_version,
            model: trace.model,
            criterion: Some(score.criterion),
            verdict: score.verdict.unwrap_or(Verdict::Error),
            judge_id: judgement.as_ref().map(|judgement| judgement.judge_id.as_str().into()),
            judge_version: judgement.as_ref().map(|judgement| judgement.judge_version.as_str().into()),
            tags: trace.tags.clone(),
            confident: Some(trace.confident),
            cost_usd: judgement.map_or(Some(0.0), |judgement| judgement.usage.cost_usd),
            reason: text.reason,
            input: None,
            output: None,
            context: None,
            metadata: None,
        };
        let mut scores = graded.into_iter().chain(task.settled.iter().cloned()).map(score_of).collect_vec();
        if response.output.is_none() {
            // It fails every criterion, under the judge that its version's other traces have.
            let unanswered = scores[0].clone();
            scores.extend(case.checks.iter().map(|check| {
                let judge = self.scorer.judges().find(|judge| Some(judge.id()) == judge_name(check));
                OnlineScore {
                    criterion: Some(check.criterion_name().into()),
                    judge_id: judge.map(|judge| judge.id().into()),
                    judge_version: judge.map(|judge| judge.version().into()),
                    ..unanswered.clone()
                }
            }));
        }
        Ok(Tried { result: scores, is_worth_repeating: false })
    }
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
    pub fn score_stored_traces(&self, app: &str, ids: &[String], progress: &Progress) -> Result<Scored> {
        let scorer = self.app_scorer(app)?.ok_or_else(|| no_checks(app))?;
        scorer.scorer.check_ready()?;
        let (tasks, mut scored) = (self.tasks(&scorer, ids)?, Scored::default());
        self.score_tasks(&scorer, &tasks, &Budget::default(), &mut scored, progress)?;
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
