//! What a plan would cost, and how long it would take.

use std::sync::Arc;

use serde::Serialize;

use super::Plan;
use crate::{
    analysis::cases::ScoredRun,
    model::{GoldenCase, RunMeta, Usage},
    runner::{model::Tokens, protocol::Response, scoring::Subject},
    store::Scope,
    workbench::Workbench,
};

/// How many of an app's newest runs are searched for one on the same model.
const RUNS_SEARCHED: usize = 20;
/// For a model that has not been run yet.
const TYPICAL_REPLY_TOKENS: u32 = 400;

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Estimate {
    pub cases: usize,
    pub attempts: usize,
    /// Attempts whose answer is in the cache, or is being rescored.
    pub cached: usize,
    pub app_calls: usize,
    /// At most: one whose verdict is in the cache is free.
    pub judge_calls: usize,
    /// `None` when any call's price is unknown.
    pub cost_usd: Option<f64>,
    /// Of the app's calls, at the pace of its last run.
    pub seconds: Option<f64>,
}

impl Estimate {
    /// Of doing all of these, to the same cases.
    pub fn of_all(each: &[Self]) -> Self {
        Self {
            cases: each.iter().map(|one| one.cases).max().unwrap_or(0),
            attempts: each.iter().map(|one| one.attempts).sum(),
            cached: each.iter().map(|one| one.cached).sum(),
            app_calls: each.iter().map(|one| one.app_calls).sum(),
            judge_calls: each.iter().map(|one| one.judge_calls).sum(),
            cost_usd: each.iter().map(|one| one.cost_usd).sum(),
            seconds: each.iter().map(|one| one.seconds).sum(),
        }
    }
}

/// The means of an earlier run.
#[derive(Default)]
struct Typical {
    tokens_in: Option<f64>,
    tokens_out: Option<f64>,
    latency_ms: Option<f64>,
    /// Only from a run on the same model.
    cost_usd: Option<f64>,
}

impl Workbench {
    pub fn estimate(&self, plan: &Plan) -> Estimate {
        let (engine, typical) = (&plan.engine, self.typical(&plan.meta));
        let mut estimate =
            Estimate { attempts: plan.tasks.len(), cost_usd: Some(0.0), ..Estimate::default() };
        estimate.cases = plan.tasks.chunk_by(|a, b| a.0 == b.0).count();
        for &(case, repeat) in &plan.tasks {
            let case = &plan.cases[case];
            let known = engine.known_answer(case, repeat);
            let of_app = known.is_none().then(|| self.cost_of_call(plan, case, &typical));
            let answer =
                known.unwrap_or_else(|| Response { output: case.expected.clone(), ..Response::default() });
            let of_judges = engine.scorer.estimate(Subject::new(case, &answer), engine.checks(case));
            estimate.app_calls += usize::from(of_app.is_some());
            estimate.judge_calls += of_judges.len();
            estimate.cost_usd = of_app.into_iter().chain(of_judges).chain([estimate.cost_usd]).sum();
        }
        let rounds = estimate.app_calls.div_ceil(plan.concurrency) as f64;
        let seconds = typical.latency_ms.map(|each| rounds * each / 1e3).filter(|_| estimate.app_calls > 0);
        if let Some(of_baseline) = plan.rejudging.as_ref().map(|rejudging| self.estimate(rejudging)) {
            estimate.judge_calls += of_baseline.judge_calls;
            estimate.cost_usd = [estimate.cost_usd, of_baseline.cost_usd].into_iter().sum();
        }
        Estimate { cached: estimate.attempts - estimate.app_calls, seconds, ..estimate }
    }

    pub(super) fn cost_of_first_call(&self, plan: &Plan) -> Option<f64> {
        let &(case, _) = plan.tasks.first()?;
        self.cost_of_call(plan, &plan.cases[case], &self.typical(&plan.meta))
    }

    /// By the app's `estimate`, else by the prompt's length, else by its last run.
    fn cost_of_call(&self, plan: &Plan, case: &GoldenCase, typical: &Typical) -> Option<f64> {
        let engine = &plan.engine;
        let priced = |input: u32, output: u32| Tokens::new(input, output).cost(engine.model.as_ref()?);
        let stated = self.config.app(&plan.meta.app).estimate;
        let by_prompt = || {
            let most = engine.model.as_ref()?.max_tokens.unwrap_or(u32::MAX);
            let output = typical.tokens_out.map_or(TYPICAL_REPLY_TOKENS.min(most), |mean| mean as u32);
            priced(engine.rig()?.request_tokens(engine.request(case, 0))?, output)
        };
        (stated.and_then(|call| priced(call.tokens_in, call.tokens_out)))
            .or_else(by_prompt)
            .or(typical.cost_usd)
            .or_else(|| priced(typical.tokens_in? as u32, typical.tokens_out? as u32))
    }

    fn typical(&self, meta: &RunMeta) -> Typical {
        let Some(run) = self.precedent(meta) else { return Typical::default() };
        let mean = |of: fn(&Usage) -> Option<f64>| {
            let values = run.run.attempts().iter().filter_map(|attempt| of(&attempt.usage));
            let (sum, count) = values.fold((0.0, 0), |(sum, count), value| (sum + value, count + 1));
            (count > 0).then(|| sum / f64::from(count))
        };
        Typical {
            tokens_in: mean(|usage| usage.tokens_in.map(f64::from)),
            tokens_out: mean(|usage| usage.tokens_out.map(f64::from)),
            latency_ms: mean(|usage| usage.latency_ms),
            cost_usd: mean(|usage| usage.cost_usd).filter(|_| run.meta().model == meta.model),
        }
    }

    fn precedent(&self, meta: &RunMeta) -> Option<Arc<ScoredRun>> {
        let snapshot = self.store.snapshot().ok()?;
        let runs = snapshot.runs(Scope::app(&meta.app)).flatten().take(RUNS_SEARCHED);
        let answered = runs.filter(|run| run.figures().errors < run.figures().cases);
        self.loaded.load(&answered.min_by_key(|run| run.meta().model != meta.model)?).ok()
    }
}
