//! One attempt from end to end: a sandbox, the cache or the app, and then the checks.

mod answer;
mod finished;

use std::{collections::HashMap, time::Duration};

use serde_json::{Value, json};

pub use self::finished::Finished;
use self::{
    answer::Answer,
    finished::{facts_and_text, finish},
};
use super::{
    AnyRig, Caching, Caller, Calls, Program, Tried,
    budget::Callee,
    process::environment_digest,
    protocol::{Candidate, Request, Response},
    scoring::{Graded, Schema, Scorer, Subject},
};
use crate::{
    Error, Result,
    config::{Config, ModelConfig, Price},
    model::{Attempt, AttemptText, Check, CheckKind, GoldenCase, Name},
    store::CallCache,
};

/// Where answers come from.
pub enum Answers {
    Rig(Box<dyn AnyRig>),
    /// An earlier run's, by case and repeat.
    Stored(HashMap<(Name, u32), (Attempt, AttemptText)>),
}

pub struct Engine {
    answers: Answers,
    pub candidate: Candidate,
    /// The registry's entry for the candidate's model.
    pub model: Option<ModelConfig>,
    pub scorer: Scorer,
    pub cache: Option<CallCache>,
    /// What every answer depends on, besides its request.
    identity: Value,
    /// The app's part of each cache key, or `None` if its answers are not cached.
    cache_key: Option<Value>,
    callee: Callee,
    /// The most that the app's settings say a call can cost.
    most_usd: Option<Price>,
    app_checks: Vec<Check>,
    input_schema: Option<Schema>,
    reset: Option<Program>,
    is_agent: bool,
    timeout: Duration,
}

impl Engine {
    pub fn new(
        config: &Config,
        app: &str,
        answers: Answers,
        candidate: Candidate,
        model: Option<ModelConfig>,
        cases: &[GoldenCase],
    ) -> Result<Self> {
        let settings = config.app(app);
        let rig = if let Answers::Rig(rig) = &answers { Some(rig) } else { None };
        if rig.is_some() && settings.agent && settings.reset.is_none() {
            return Err(Error::new(format!("{app} is an agent, and has no `reset` command")).hint(format!(
                "Add reset = [\"./reset.sh\"] under [apps.{app}], so that no attempt starts from another's state."
            )));
        }
        let identity = json!([app, rig.map(|rig| rig.identity()), model]);
        let is_agent = settings.agent || settings.reset.is_some();
        let cache_key = match (rig.map(|rig| rig.cache_rule()), settings.cache) {
            // An agent is scored on what it leaves behind, which no cache holds.
            _ if is_agent => None,
            (None, _) | (_, Some(false)) | (Some(Caching::WhenAsked), None) => None,
            (Some(Caching::WithEnvironment), _) => Some(json!([identity, environment_digest()])),
            _ => Some(identity.clone()),
        };
        let patience =
            settings.rate_limit_wait_s.or(model.as_ref().and_then(|model| model.rate_limit_wait_s));
        Ok(Self {
            identity,
            cache_key,
            callee: Callee::new("the app".into(), patience),
            most_usd: settings.max_call_usd,
            scorer: Scorer::new(config, app, cases.iter().flat_map(|case| case.checks_or(&settings.checks)))?,
            input_schema: Schema::configured(config, settings.input_schema.as_ref())?,
            reset: rig.and(settings.reset.as_ref()).map(|argv| Program::new(argv, config.project())),
            app_checks: settings.checks.clone(),
            is_agent,
            timeout: settings.timeout_s.0,
            cache: None,
            answers,
            candidate,
            model,
        })
    }

    pub fn rig(&self) -> Option<&dyn AnyRig> {
        if let Answers::Rig(rig) = &self.answers { Some(&**rig) } else { None }
    }

    pub fn identity(&self) -> &Value {
        &self.identity
    }

    pub fn checks<'a>(&'a self, case: &'a GoldenCase) -> &'a [Check] {
        case.checks_or(&self.app_checks)
    }

    /// Fails when a key or a program is missing.
    pub fn check_ready(&self) -> Result<()> {
        self.rig().map_or(Ok(()), AnyRig::readiness)?;
        self.reset.iter().try_for_each(Program::check_exists)?;
        self.scorer.check_ready()
    }

    pub fn request<'a>(&'a self, case: &'a GoldenCase, repeat: u32) -> Request<'a> {
        Request {
            case_id: case.case_id,
            repeat,
            input: case.input.as_ref(),
            context: case.context.as_ref(),
            candidate: &self.candidate,
            sandbox: None,
        }
    }

    pub fn callers(&self) -> Vec<&Caller> {
        self.rig().and_then(AnyRig::program).into_iter().chain(self.scorer.callers()).collect()
    }

    /// Whatever goes wrong is that attempt's error, except what should stop the whole run.
    pub async fn attempt(&self, case: &GoldenCase, repeat: u32, calls: Calls<'_>) -> Result<Tried<Finished>> {
        match &self.answers {
            Answers::Rig(rig) => self.call_and_score(&**rig, case, repeat, calls).await,
            Answers::Stored(stored) => {
                let (attempt, text) = stored.get(&(case.case_id, repeat)).cloned().unwrap_or_default();
                calls.budget.add_spend(0.0);
                let graded = self.rescore(case, &attempt, &text, calls).await;
                let is_worth_repeating = graded.iter().any(Graded::is_transient);
                Ok(Tried { result: finish(case, attempt, text, graded)?, is_worth_repeating })
            }
        }
    }

    async fn call_and_score(
        &self,
        rig: &dyn AnyRig,
        case: &GoldenCase,
        repeat: u32,
        calls: Calls<'_>,
    ) -> Result<Tried<Finished>> {
        let Answer { response, sandbox, is_cached, is_kept, is_transient } =
            self.answer(rig, case, repeat, calls).await?;
        let subject =
            Subject { case, response: &response, repeat, sandbox: sandbox.as_ref().map(|it| it.path()) };
        let graded = match response.error {
            Some(_) => self.scorer.unchecked(case, self.checks(case)),
            None => self.score(rig, subject, calls).await,
        };
        // A scorer's fault must not earn the app another answer.
        let is_worth_repeating = is_transient || is_kept && graded.iter().any(Graded::is_transient);
        let (attempt, text) = facts_and_text(response, repeat, is_cached);
        Ok(Tried { result: finish(case, attempt, text, graded)?, is_worth_repeating })
    }

    async fn score(&self, rig: &dyn AnyRig, subject: Subject<'_>, calls: Calls<'_>) -> Vec<Graded> {
        let mut graded = rig.own_scores(subject);
        let names_checks = !subject.case.checks.is_empty() || !self.app_checks.is_empty();
        if graded.is_empty() || names_checks {
            graded.extend(self.scorer.score(subject, self.checks(subject.case), calls).await);
        }
        graded
    }

    async fn rescore(
        &self,
        case: &GoldenCase,
        attempt: &Attempt,
        text: &AttemptText,
        calls: Calls<'_>,
    ) -> Vec<Graded> {
        if attempt.app_failed {
            return self.scorer.unchecked(case, self.checks(case));
        }
        // An agent's sandbox is gone, so the verdicts of the programs that looked into it stand.
        let (standing, checks): (Vec<_>, Vec<_>) = (self.checks(case).iter().cloned())
            .partition(|check| self.is_agent && matches!(check.kind, CheckKind::Command { .. }));
        let response = response_in(text);
        let subject = Subject { repeat: attempt.repeat, ..Subject::new(case, &response) };
        let mut graded = self.scorer.score_stored(subject, &checks, calls).await;
        for check in standing {
            let mut scores = attempt.scores.iter().zip(&text.scores);
            match scores.find(|(score, _)| score.criterion == check.criterion_name()) {
                Some((&score, text)) => {
                    graded.push(Graded { score, text: text.clone(), ..Graded::default() })
                }
                None => graded.extend(self.scorer.unchecked(case, &[check])),
            }
        }
        graded
    }
}

fn response_in(text: &AttemptText) -> Response {
    Response {
        output: text.output.clone(),
        end_state: text.end_state.clone(),
        context: text.retrieved.clone(),
        ..Response::default()
    }
}
