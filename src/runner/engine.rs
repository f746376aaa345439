//! One attempt from end to end: a sandbox, the cache or the app, and then the checks.

use std::{
    collections::HashMap,
    path::Path,
    time::{Duration, Instant},
};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{
    AnyRig, Program,
    model::Tokens,
    protocol::{Candidate, Request, Response},
    scoring::{Graded, Schema, Scorer, Subject},
    within,
};
use crate::{
    Error, Result,
    config::{Config, ModelConfig},
    error::OrCannot,
    import::fingerprint,
    model::{Attempt, AttemptText, Check, CheckKind, GoldenCase, Name, Payload, Usage},
    store::{CacheEntry, CallCache},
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
    app_checks: Vec<Check>,
    input_schema: Option<Schema>,
    reset: Option<Program>,
    is_agent: bool,
    timeout: Duration,
}

pub struct Finished {
    pub attempt: Attempt,
    pub text: AttemptText,
    /// On the app and the judges, leaving out what came from the cache. `None` when nothing that
    /// was called has a known price.
    pub spent_usd: Option<f64>,
    /// The app's part of that.
    pub app_usd: Option<f64>,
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
        Ok(Self {
            identity: json!([app, rig.map(|rig| rig.identity()), model]),
            scorer: Scorer::new(config, app, cases.iter().flat_map(|case| case.checks_or(&settings.checks)))?,
            input_schema: Schema::configured(config, settings.input_schema.as_ref())?,
            reset: rig.and(settings.reset.as_ref()).map(|argv| Program::new(argv, config.project())),
            app_checks: settings.checks.clone(),
            is_agent: settings.agent || settings.reset.is_some(),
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

    /// An agent is scored on what it leaves behind, which no cache holds.
    fn cache_entry(&self, request: Request<'_>) -> Option<CacheEntry<'_>> {
        self.cache.as_ref().filter(|_| !self.is_agent).map(|cache| cache.entry(&(&self.identity, request)))
    }

    /// The answer, if there is one to be had without calling the app.
    pub fn known_answer(&self, case: &GoldenCase, repeat: u32) -> Option<Response> {
        match &self.answers {
            Answers::Rig(_) => self.cache_entry(self.request(case, repeat))?.read(),
            Answers::Stored(stored) => stored.get(&(case.case_id, repeat)).map(|(_, text)| response_in(text)),
        }
    }

    /// Never fails: whatever goes wrong is that attempt's error.
    pub async fn attempt(&self, case: &GoldenCase, repeat: u32) -> Finished {
        match &self.answers {
            Answers::Rig(rig) => self.call_and_score(&**rig, case, repeat).await,
            Answers::Stored(stored) => {
                let (attempt, text) = stored.get(&(case.case_id, repeat)).cloned().unwrap_or_default();
                self.rescore(case, attempt, text).await
            }
        }
    }

    async fn call_and_score(&self, rig: &dyn AnyRig, case: &GoldenCase, repeat: u32) -> Finished {
        let sandbox = self.is_agent.then(new_sandbox).transpose();
        let folder = sandbox.as_ref().ok().and_then(Option::as_ref).map(TempDir::path);
        let request = Request { sandbox: folder, ..self.request(case, repeat) };
        let answered = match &sandbox {
            Ok(_) => self.answer(rig, request).await,
            Err(error) => Err(error.clone()),
        };
        let failed =
            |error: Error| Response { error: Some(Payload::Text(error.message)), ..Response::default() };
        let (response, cached) = answered.unwrap_or_else(|error| (failed(error), false));
        let graded = match response.error {
            Some(_) => self.scorer.unchecked(case, self.checks(case)),
            None => self.score(rig, Subject { case, response: &response, repeat, sandbox: folder }).await,
        };
        let Response { tokens_in, tokens_out, latency_ms, cost_usd, .. } = response;
        let attempt = Attempt {
            repeat,
            hedged: response.hedged,
            usage: Usage { tokens_in, tokens_out, latency_ms, cost_usd, cached: Some(cached) },
            app_failed: response.error.is_some(),
            ..Attempt::default()
        };
        let text = AttemptText {
            output: response.output,
            retrieved: response.context,
            reasoning: response.reasoning,
            end_state: response.end_state,
            messages: response.messages,
            error: response.error,
            trace_id: response.trace_id,
            metadata: response.metadata,
            ..AttemptText::default()
        };
        finish(case, attempt, text, graded, if cached { Some(0.0) } else { cost_usd })
    }

    /// With whether it came from the cache.
    async fn answer(&self, rig: &dyn AnyRig, request: Request<'_>) -> Result<(Response, bool)> {
        if let Some(faults) =
            self.input_schema.as_ref().and_then(|schema| schema.violations_in(request.input))
        {
            return Err(Error::new(format!("the input does not fit the app's schema: {faults}")));
        }
        let entry = self.cache_entry(request);
        if let Some(known) = entry.as_ref().and_then(CacheEntry::read) {
            return Ok((self.vetted(known), true));
        }
        if let (Some(reset), Some(sandbox)) = (&self.reset, request.sandbox) {
            self.run_reset(reset, request, sandbox).await?;
        }
        let (started, call) = (Instant::now(), rig.respond(request));
        let mut response =
            if rig.has_own_clock() { call.await } else { within(self.timeout, "the app", call).await }?;
        response.check_is_an_answer()?;
        response.latency_ms.get_or_insert(started.elapsed().as_secs_f64() * 1e3);
        let response = self.vetted(response);
        entry.iter().filter(|_| response.error.is_none()).for_each(|entry| entry.write(&response));
        Ok((response, false))
    }

    async fn run_reset(&self, reset: &Program, request: Request<'_>, sandbox: &Path) -> Result<()> {
        let exited = within(self.timeout, "the reset", reset.run(&request.line()?, Some(sandbox))).await?;
        if exited.status.success() {
            Ok(())
        } else {
            Err(exited.failure(&format!("the reset `{}`", reset.name())))
        }
    }

    /// Priced from its tokens where it names no cost, and an error where it breaks the app's schema.
    fn vetted(&self, mut response: Response) -> Response {
        let is_sound = |amount: &f64| amount.is_finite() && *amount >= 0.0;
        let by_tokens = || Tokens::new(response.tokens_in?, response.tokens_out?).cost(self.model.as_ref()?);
        response.cost_usd = response.cost_usd.filter(is_sound).or_else(by_tokens);
        response.latency_ms = response.latency_ms.filter(is_sound);
        // Many apps always send the field, with "" or false for no error.
        response.error.take_if(|error| matches!(error.as_str(), "" | "false") && response.output.is_some());
        if response.error.is_none() {
            let faults =
                self.scorer.output_schema().and_then(|schema| schema.violations_in(response.output.as_ref()));
            response.error = faults
                .map(|faults| Payload::Text(format!("the output does not fit the app's schema: {faults}")));
        }
        response
    }

    async fn score(&self, rig: &dyn AnyRig, subject: Subject<'_>) -> Vec<Graded> {
        let mut graded = rig.own_scores(subject);
        let names_checks = !subject.case.checks.is_empty() || !self.app_checks.is_empty();
        if graded.is_empty() || names_checks {
            graded.extend(self.scorer.score(subject, self.checks(subject.case), self.cache.as_ref()).await);
        }
        graded
    }

    async fn rescore(&self, case: &GoldenCase, attempt: Attempt, text: AttemptText) -> Finished {
        if attempt.app_failed {
            return finish(case, attempt, text, self.scorer.unchecked(case, self.checks(case)), Some(0.0));
        }
        // An agent's sandbox is gone, so the verdicts of the programs that looked into it stand.
        let (standing, checks): (Vec<_>, Vec<_>) = (self.checks(case).iter().cloned())
            .partition(|check| self.is_agent && matches!(check.kind, CheckKind::Command { .. }));
        let response = response_in(&text);
        let subject = Subject { repeat: attempt.repeat, ..Subject::new(case, &response) };
        let mut graded = self.scorer.score(subject, &checks, self.cache.as_ref()).await;
        for check in standing {
            let mut scores = attempt.scores.iter().zip(&text.scores);
            match scores.find(|(score, _)| score.criterion == check.criterion_name()) {
                Some((&score, text)) => graded.push(Graded { score, text: text.clone(), judgement: None }),
                None => graded.extend(self.scorer.unchecked(case, &[check])),
            }
        }
        finish(case, attempt, text, graded, Some(0.0))
    }
}

fn new_sandbox() -> Result<TempDir> {
    TempDir::with_prefix("flipside-sandbox-").or_cannot("write to", &std::env::temp_dir())
}

fn response_in(text: &AttemptText) -> Response {
    Response {
        output: text.output.clone(),
        end_state: text.end_state.clone(),
        context: text.retrieved.clone(),
        ..Response::default()
    }
}

fn finish(
    case: &GoldenCase,
    attempt: Attempt,
    text: AttemptText,
    graded: Vec<Graded>,
    app_usd: Option<f64>,
) -> Finished {
    let judged =
        graded.iter().filter_map(|graded| graded.judgement.as_ref()).map(|judgement| judgement.usage);
    let of_judges =
        judged.filter_map(|usage| if usage.cached == Some(true) { Some(0.0) } else { usage.cost_usd });
    let spent_usd = app_usd.into_iter().chain(of_judges).reduce(|sum, usd| sum + usd);
    let (scores, score_texts): (Vec<_>, _) =
        graded.into_iter().map(|graded| (graded.score, graded.text)).unzip();
    let attempt = Attempt {
        case_id: case.case_id,
        input_hash: fingerprint(case.input.as_ref()),
        expected_hash: fingerprint(case.expected.as_ref()),
        overall: None,
        scores: scores.into(),
        tags: case.tags.as_slice().into(),
        ..attempt
    };
    let text = AttemptText {
        input: case.input.clone(),
        context: case.context.clone(),
        expected: case.expected.clone(),
        scores: score_texts,
        ..text
    };
    Finished { attempt, text, spent_usd, app_usd }
}
