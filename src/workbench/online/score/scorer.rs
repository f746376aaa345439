//! Scores one trace, on the checks that have no verdict on it yet.

use itertools::Itertools;

use crate::{
    Result,
    analysis::{
        masking::{CHANGED_REASON, Masker},
        prompts::after,
    },
    model::{
        Check, CheckKind, GoldenCase, Name, OnlineScore, SampleReason, ScoredTrace, Time, Trace, Verdict,
    },
    runner::{
        Budget, Calls, Tried,
        protocol::Response,
        scoring::{Graded, Scorer, Subject},
    },
    workbench::online::arrival::settled_by_masking,
};

/// The criterion that a request with no output fails.
const ANSWERED: &str = "answered";

pub struct AppScorer {
    pub app: String,
    pub checks: Vec<Check>,
    pub scorer: Scorer,
    pub concurrency: usize,
}

/// A trace as scorers see it, with the checks that have no verdict on it yet.
pub struct Task {
    pub found: ScoredTrace,
    case: GoldenCase,
    response: Response,
    /// The verdicts of the checks that cannot run on its masked output.
    settled: Vec<Graded>,
    /// What each of its judge calls should cost.
    pub calls: Vec<Option<f64>>,
}

fn judge_name(check: &Check) -> Option<&str> {
    if let CheckKind::Judge { name } = &check.kind { Some(name) } else { None }
}

/// Such an error is no outage, and trying again does not help.
pub fn is_of_masking(score: &OnlineScore) -> bool {
    score.reason.as_deref() == Some(CHANGED_REASON)
}

/// Production has no expected values, and tells nothing of an agent's end state.
pub fn fits_production(check: &Check) -> bool {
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
    pub fn task(&self, found: ScoredTrace, masker: &Masker) -> Option<Task> {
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
    pub async fn score(&self, task: &Task, budget: &Budget) -> Result<Tried<Vec<OnlineScore>>> {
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
        let scored_at = after(task.found.scores.iter().map(|score| score.scored_at).max(), Time::now());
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
