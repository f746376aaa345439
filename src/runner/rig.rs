//! The one trait between Flipside and an app.

use futures_util::future::BoxFuture;
use serde_json::Value;

use super::{
    Caller, WorstCost,
    protocol::{Request, Response},
    scoring::{Graded, Subject},
};
use crate::{Result, model::Usage};

/// What a cached answer rests on, besides the request, the commit and the rig's definition.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Caching {
    /// It runs here, and may read any variable of the environment.
    WithEnvironment,
    /// A pinned model, which gets nothing but the request.
    Always,
    /// It can change unseen, as what is deployed behind a URL can, so the app must ask for the cache.
    WhenAsked,
}

/// Runs a pipeline on one case. Concurrency, time-outs, the cache, the journal and the gate come
/// with it. Calls share a thread, so blocking work belongs in `tokio::task::spawn_blocking`.
pub trait Rig: Send + Sync + 'static {
    /// The pipeline's own result.
    type Output;

    /// An error is that attempt's alone. The future is dropped at a time-out or a cancel.
    fn run(&self, request: Request<'_>) -> impl Future<Output = Result<Self::Output>> + Send;

    fn convert(&self, output: Self::Output) -> Result<Response>;

    /// Scores of its own. They join those of the checks that the case or the app names.
    fn score(&self, _subject: Subject<'_>) -> Vec<Graded> {
        Vec::new()
    }

    /// What an answer depends on besides the request and the commit. It is part of the cache key.
    fn definition(&self) -> Value {
        std::any::type_name::<Self>().into()
    }

    fn caching(&self) -> Caching {
        Caching::WithEnvironment
    }

    /// The most that a request could cost.
    fn worst_cost(&self, _request: Request<'_>) -> WorstCost {
        WorstCost::Unknown
    }

    /// The program that answers for it, if one does.
    fn caller(&self) -> Option<&Caller> {
        None
    }

    /// True when it has a time-out of its own.
    fn keeps_time(&self) -> bool {
        false
    }

    /// The tokens that a request would send, where that can be told without sending it.
    fn tokens_in(&self, _request: Request<'_>) -> Option<u32> {
        None
    }

    /// Fails when a key or a program is missing, before any case is run.
    fn check_ready(&self) -> Result<()> {
        Ok(())
    }
}

/// A [`Rig`] of any type.
pub trait AnyRig: Send + Sync {
    fn respond<'a>(&'a self, request: Request<'a>) -> BoxFuture<'a, Result<Response>>;
    fn own_scores(&self, subject: Subject<'_>) -> Vec<Graded>;
    fn identity(&self) -> Value;
    fn cache_rule(&self) -> Caching;
    fn most_for(&self, request: Request<'_>) -> WorstCost;
    fn program(&self) -> Option<&Caller>;
    fn has_own_clock(&self) -> bool;
    fn request_tokens(&self, request: Request<'_>) -> Option<u32>;
    fn readiness(&self) -> Result<()>;
}

impl<R: Rig> AnyRig for R {
    fn respond<'a>(&'a self, request: Request<'a>) -> BoxFuture<'a, Result<Response>> {
        Box::pin(async move { self.convert(self.run(request).await?) })
    }

    fn own_scores(&self, subject: Subject<'_>) -> Vec<Graded> {
        self.score(subject)
    }

    fn identity(&self) -> Value {
        self.definition()
    }

    fn cache_rule(&self) -> Caching {
        self.caching()
    }

    fn most_for(&self, request: Request<'_>) -> WorstCost {
        self.worst_cost(request)
    }

    fn program(&self) -> Option<&Caller> {
        self.caller()
    }

    fn has_own_clock(&self) -> bool {
        self.keeps_time()
    }

    fn request_tokens(&self, request: Request<'_>) -> Option<u32> {
        self.tokens_in(request)
    }

    fn readiness(&self) -> Result<()> {
        self.check_ready()
    }
}

impl Response {
    pub(super) fn with_usage(self, usage: Usage) -> Self {
        let Usage { tokens_in, tokens_out, latency_ms, cost_usd, .. } = usage;
        Self { tokens_in, tokens_out, latency_ms, cost_usd, ..self }
    }
}
