//! Gets an attempt's answer: one that was paid for already, or a new one from the app.

use std::{path::Path, time::Instant};

use tempfile::TempDir;

use super::{Answers, Engine, response_in};
use crate::{
    Error, Result,
    error::ErrorKind,
    model::{GoldenCase, Payload},
    net,
    runner::{
        AnyRig, Calls, Program, WorstCost,
        account::Quote,
        budget::Cost,
        model::Tokens,
        protocol::{Request, Response},
        scoring::calls_out,
        within,
    },
    store::{CacheEntry, disk::private_folder},
};

#[derive(Default)]
pub(super) struct Answer {
    pub response: Response,
    /// An agent's folder, which lasts until the answer is scored.
    pub sandbox: Option<TempDir>,
    pub is_cached: bool,
    /// Asking again would give this same answer, at no cost.
    pub is_kept: bool,
    /// It is an error that may not happen again.
    pub is_transient: bool,
}

impl Answer {
    fn failed(error: Error) -> Self {
        let response = Response { error: Some(Payload::Text(error.message)), ..Response::default() };
        Self { response, is_transient: error.kind == ErrorKind::Transient, ..Self::default() }
    }

    fn cost(&self) -> Cost {
        match (self.response.cost_usd, &self.response.error) {
            (Some(usd), _) => Cost::Usd(usd),
            (None, Some(_)) => Cost::Failed,
            (None, None) => Cost::Unsaid,
        }
    }
}

impl Engine {
    fn cache_entry(&self, request: Request<'_>) -> Option<CacheEntry<'_>> {
        Some(self.cache.as_ref()?.entry(&(self.cache_key.as_ref()?, request)))
    }

    /// The answer, if there is one to be had without calling the app.
    pub fn known_answer(&self, case: &GoldenCase, repeat: u32) -> Option<Response> {
        match &self.answers {
            Answers::Rig(_) => self.cache_entry(self.request(case, repeat))?.read(),
            Answers::Stored(stored) => stored.get(&(case.case_id, repeat)).map(|(_, text)| response_in(text)),
        }
    }

    /// The most that the app could cost for this case.
    pub fn worst_cost(&self, case: &GoldenCase) -> WorstCost {
        match (self.most_usd, self.rig()) {
            (Some(most), _) => WorstCost::Limited(most.0),
            (None, Some(rig)) => rig.most_for(self.request(case, 0)),
            (None, None) => WorstCost::Limited(0.0),
        }
    }

    /// Fails only with what should stop the whole run.
    pub(super) async fn answer(
        &self,
        rig: &dyn AnyRig,
        case: &GoldenCase,
        repeat: u32,
        calls: Calls<'_>,
    ) -> Result<Answer> {
        let request = self.request(case, repeat);
        if let Some(faults) =
            self.input_schema.as_ref().and_then(|schema| schema.violations_in(request.input))
        {
            return Ok(Answer::failed(Error::new(format!(
                "the input does not fit the app's schema: {faults}"
            ))));
        }
        // Checks in code take no time and cannot be cut short, so their answer need not be held.
        let is_to_hold = !self.is_agent && self.checks(case).iter().any(calls_out);
        let held = calls.held.filter(|_| is_to_hold).map(|held| held.entry(&(case.case_id, repeat)));
        let cached = self.cache_entry(request);
        if let Some(response) = held.as_ref().and_then(CacheEntry::read) {
            return Ok(Answer { response, is_kept: true, ..Answer::default() });
        }
        if let Some(known) = cached.as_ref().and_then(CacheEntry::read) {
            calls.budget.add_spend(0.0);
            return Ok(Answer {
                response: self.vetted(known),
                is_cached: true,
                is_kept: true,
                ..Answer::default()
            });
        }
        let quote = || Quote { expected: calls.app_usd, worst: self.worst_cost(case) };
        let called =
            calls.budget.call(&self.callee, quote, || self.try_once(rig, request), Answer::cost).await;
        let answer = match called {
            Ok(answer) => answer,
            Err(error) if matches!(error.kind, ErrorKind::Halt(_)) => return Err(error),
            Err(error) => Answer::failed(error),
        };
        if answer.response.error.is_none() {
            held.iter().chain(&cached).for_each(|entry| entry.write(&answer.response));
        }
        Ok(Answer { is_kept: held.is_some_and(|entry| entry.is_known()), ..answer })
    }

    async fn try_once(&self, rig: &dyn AnyRig, request: Request<'_>) -> Result<Answer> {
        let sandbox = self.is_agent.then(|| private_folder(&std::env::temp_dir())).transpose()?;
        let request = Request { sandbox: sandbox.as_ref().map(TempDir::path), ..request };
        if let (Some(reset), Some(sandbox)) = (&self.reset, request.sandbox) {
            self.run_reset(reset, request, sandbox).await?;
        }
        let (started, call) = (Instant::now(), rig.respond(request));
        let mut response =
            if rig.has_own_clock() { call.await } else { within(self.timeout, "the app", call).await }?;
        response.check_is_an_answer()?;
        response.latency_ms.get_or_insert(started.elapsed().as_secs_f64() * 1e3);
        // An app that calls a model passes on what its provider said.
        let said = response.error.as_ref().map_or("", Payload::as_str);
        let kind = net::kind_of_message(said);
        if matches!(kind, ErrorKind::Halt(_) | ErrorKind::RateLimited(_)) {
            return Err(Error::of(kind, format!("the app answered: {said}")));
        }
        let is_transient = kind == ErrorKind::Transient;
        Ok(Answer { response: self.vetted(response), sandbox, is_transient, ..Answer::default() })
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
}
