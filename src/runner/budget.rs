//! What a command may spend. Every call to an app or a model passes through [`Budget::call`].

use std::{
    sync::{
        Arc, Mutex, OnceLock,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
    time::Instant,
};

use tokio_util::sync::CancellationToken;

use super::{
    account::{Account, Quote, Reservation, WorstCost},
    pace::Pace,
};
use crate::{
    Error, Result,
    config::Timeout,
    error::{ErrorKind, Stop},
    locked,
};

/// Clones are the same budget. The default has no limit.
#[derive(Debug, Clone, Default)]
pub struct Budget {
    account: Arc<Account>,
    own: Arc<Own>,
}

/// What one piece of work has met with.
#[derive(Debug, Default)]
struct Own {
    spent_usd: Mutex<Option<f64>>,
    rate_limits: AtomicUsize,
    /// The fault that would meet every further call, and the signal to those that wait.
    halt: OnceLock<Error>,
    halted: CancellationToken,
}

/// An app or a model, and what its calls have shown so far.
pub struct Callee {
    /// "the app", for errors.
    name: String,
    pace: Pace,
    /// One call of each callee asks for money at a time, so an app cannot crowd out its judges.
    queue: tokio::sync::Mutex<()>,
    dearest_usd: Mutex<Option<f64>>,
    /// It has answered without saying what that cost.
    is_silent: AtomicBool,
}

impl Callee {
    pub fn new(name: String, patience: Option<Timeout>) -> Self {
        let (queue, dearest_usd, is_silent) = Default::default();
        Self { name, pace: Pace::new(patience), queue, dearest_usd, is_silent }
    }
}

impl Budget {
    pub fn new(limit_usd: Option<f64>) -> Self {
        Self { account: Arc::new(Account::new(limit_usd)), own: Arc::default() }
    }

    /// For one of several pieces of work under one limit. It counts its own spend, and halts alone.
    #[must_use]
    pub fn part(&self) -> Self {
        Self { account: self.account.clone(), own: Arc::default() }
    }

    pub fn has_limit(&self) -> bool {
        self.account.limit_usd.is_some()
    }

    /// `None` while no price is known.
    pub fn spent_usd(&self) -> Option<f64> {
        *locked(&self.own.spent_usd)
    }

    /// What counts against the limit: all parts' spend, and an allowance for calls that never named a cost.
    pub fn used_usd(&self) -> f64 {
        self.account.used_usd()
    }

    /// How many calls a rate limit has turned away.
    pub fn rate_limits(&self) -> usize {
        self.own.rate_limits.load(Relaxed)
    }

    pub(super) fn add_spend(&self, usd: f64) {
        *locked(&self.own.spent_usd).get_or_insert(0.0) += usd;
    }

    /// Makes a call once it can be paid for, and again for as long as a rate limit turns it away.
    pub(super) async fn call<T, F: Future<Output = Result<T>>>(
        &self,
        callee: &Callee,
        quote: impl FnOnce() -> Quote,
        try_once: impl Fn() -> F,
        cost_of: impl FnOnce(&T) -> Cost,
    ) -> Result<T> {
        let quote =
            if self.has_limit() { quote() } else { Quote { expected: None, worst: WorstCost::Unknown } };
        let mut reservation = self.unless_halted(self.reserve(callee, quote)).await??;
        let answer = loop {
            self.unless_halted(callee.pace.wait_for_turn()).await?;
            let started = Instant::now();
            reservation.owed_usd = reservation.assumed_usd;
            let error = match try_once().await {
                Ok(answer) => break answer,
                Err(error) => error,
            };
            match error.kind {
                ErrorKind::RateLimited(wait) => {
                    reservation.owed_usd = 0.0;
                    self.own.rate_limits.fetch_add(1, Relaxed);
                    if !callee.pace.slow_down(wait, started.elapsed()) {
                        return Err(self.halt(out_of_patience(callee, &error)));
                    }
                }
                ErrorKind::Halt(_) => {
                    reservation.owed_usd = 0.0;
                    return Err(self.halt(error));
                }
                _ => {
                    callee.pace.went_through();
                    return Err(error);
                }
            }
        };
        callee.pace.went_through();
        let mut dearest = locked(&callee.dearest_usd);
        match (cost_of(&answer), quote.worst) {
            (Cost::Usd(usd), _) => {
                reservation.owed_usd = usd;
                self.add_spend(usd);
                *dearest = Some(dearest.map_or(usd, |dearest| dearest.max(usd)));
            }
            (Cost::Unsaid, WorstCost::Limited(_)) => *dearest = dearest.or(Some(0.0)),
            (Cost::Unsaid, _) => callee.is_silent.store(true, Relaxed),
            (Cost::Failed, _) => {}
        }
        Ok(answer)
    }

    fn halt(&self, error: Error) -> Error {
        let first = self.own.halt.get_or_init(|| error);
        self.own.halted.cancel();
        first.clone()
    }

    async fn unless_halted<T>(&self, wait: impl Future<Output = T>) -> Result<T> {
        let ended = self.own.halted.run_until_cancelled(wait).await;
        match (ended, self.own.halt.get()) {
            (Some(value), None) => Ok(value),
            (_, halt) => Err(halt.cloned().unwrap_or_else(Error::cancelled)),
        }
    }

    async fn reserve(&self, callee: &Callee, quote: Quote) -> Result<Reservation<'_>> {
        let _first_in_line = callee.queue.lock().await;
        loop {
            if self.has_limit() && callee.is_silent.load(Relaxed) {
                let why = format!("{} reports no cost_usd or priced tokens", callee.name);
                return Err(Error::halt(
                    Stop::CostUnknown,
                    format!("the cost limit cannot be kept, since {why}"),
                ));
            }
            let call_ended = self.account.call_ended.notified();
            let dearest_usd = *locked(&callee.dearest_usd);
            if let Some(reservation) = self.account.reserve(quote, dearest_usd)? {
                return Ok(reservation);
            }
            call_ended.await;
        }
    }
}

/// What an answer says that it cost.
pub enum Cost {
    Usd(f64),
    Unsaid,
    /// It is an error with no cost, which does not show that its callee never names one.
    Failed,
}

fn out_of_patience(callee: &Callee, refusal: &Error) -> Error {
    let seconds = callee.pace.patience.as_secs_f64();
    Error::halt(Stop::RateLimited, format!("a rate limit lasts over {seconds} s: {}", refusal.message))
        .hint("Try later, or allow a longer wait with `rate_limit_wait_s`.")
}
