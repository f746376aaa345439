//! Keeps calls within a cost limit, by setting aside each one's worst case while it is in flight.

use std::sync::Mutex;

use tokio::sync::Notify;

use crate::{Error, Result, error::Stop, locked};

/// What is known of a call's cost before it is made, in US dollars.
#[derive(Debug, Clone, Copy)]
pub struct Quote {
    pub expected: Option<f64>,
    pub worst: WorstCost,
}

#[derive(Debug, Clone, Copy)]
pub enum WorstCost {
    /// The request or the configuration sets this limit.
    Limited(f64),
    /// Nothing limits it but the longest reply that models give.
    Ceiling(f64),
    Unknown,
}

#[derive(Debug, Default)]
pub struct Account {
    pub limit_usd: Option<f64>,
    pub call_ended: Notify,
    balance: Mutex<Balance>,
}

#[derive(Debug, Default)]
struct Balance {
    used_usd: f64,
    /// For the calls in flight. It is infinite while one goes alone.
    reserved_usd: f64,
    in_flight: usize,
}

/// Money that is set aside for one call. Dropping it pays what is owed, and frees the rest.
pub struct Reservation<'a> {
    account: &'a Account,
    usd: f64,
    /// What the call counts as if it is sent and its cost is never learned.
    pub assumed_usd: f64,
    pub owed_usd: f64,
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        let mut balance = locked(&self.account.balance);
        balance.in_flight -= 1;
        balance.reserved_usd = if balance.in_flight == 0 { 0.0 } else { balance.reserved_usd - self.usd };
        balance.used_usd += self.owed_usd;
        self.account.call_ended.notify_waiters();
    }
}

impl Account {
    pub fn new(limit_usd: Option<f64>) -> Self {
        Self { limit_usd, ..Self::default() }
    }

    pub fn used_usd(&self) -> f64 {
        locked(&self.balance).used_usd
    }

    /// Calls go together only while the worst cases of all of them fit. Any other call goes alone, so at
    /// most one is ever in flight that could pass the limit. `dearest_usd` is of the same callee's calls
    /// so far. `None` means that the call must wait for another to end.
    pub fn reserve(&self, quote: Quote, dearest_usd: Option<f64>) -> Result<Option<Reservation<'_>>> {
        let mut balance = locked(&self.balance);
        let (mut usd, mut assumed_usd) = (0.0, 0.0);
        if let Some(limit) = self.limit_usd {
            let left = limit * (1.0 + 1e-9) - balance.used_usd;
            let dearest = dearest_usd.unwrap_or(0.0);
            // A call of unknown cost needs at least some money.
            let likely = dearest_usd.or(quote.expected).unwrap_or(f64::MIN_POSITIVE);
            let (worst, needed) = match quote.worst {
                WorstCost::Limited(worst) => (worst.max(dearest), worst.max(dearest)),
                WorstCost::Ceiling(worst) => (worst.max(dearest), likely.min(worst.max(dearest))),
                WorstCost::Unknown => (f64::INFINITY, likely),
            };
            // The first call goes alone too, to show whether its quote can be believed.
            let fits = dearest_usd.is_some() && balance.reserved_usd + worst <= left;
            if !fits && balance.in_flight > 0 {
                return Ok(None);
            }
            if needed > left {
                return Err(Error::halt(Stop::MaxCost, "the next call could pass the cost limit"));
            }
            (usd, assumed_usd) = (if fits { worst } else { f64::INFINITY }, needed);
        }
        balance.in_flight += 1;
        balance.reserved_usd += usd;
        Ok(Some(Reservation { account: self, usd, assumed_usd, owed_usd: 0.0 }))
    }
}
