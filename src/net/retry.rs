//! Whether and when to try again, by the rules of the OpenAI and Anthropic client libraries.

use std::time::{Duration, SystemTime};

use super::Reply;
use crate::error::{ErrorKind, Stop};

const LONGEST_WAIT: Duration = Duration::from_secs(120);

// What providers and their client libraries call each fault, in lower case. An app that calls a model
// passes these on in its own errors.
const NO_CREDIT: [&str; 3] =
    ["insufficient_quota", "enforced_spend_limit_reached", "credit balance is too low"];
const BAD_KEY: [&str; 3] = ["invalid_api_key", "invalid x-api-key", "error code: 401"];
const RATE_LIMIT: [&str; 8] = [
    "ratelimiterror",
    "rate_limit_error",
    "rate_limit_exceeded",
    "rate limit exceeded",
    "rate limit reached",
    "too many requests",
    "overloaded_error",
    "throttlingexception",
];
const LOST_CONNECTION: [&str; 4] = ["apitimeouterror", "apiconnectionerror", "econnreset", "etimedout"];
/// OpenAI's 429 for a request that is larger than a whole minute's allowance. No wait cures it.
const TOO_LARGE: &str = "request too large";

pub enum Advice {
    Stop,
    BackOff,
    /// The service said how long.
    Wait(Duration),
}

/// The kind of fault that an app's own error tells of.
pub fn kind_of_message(message: &str) -> ErrorKind {
    let message = message.to_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| message.contains(phrase));
    if says(&NO_CREDIT) || says(&BAD_KEY) {
        ErrorKind::Halt(Stop::Refused)
    } else if says(&RATE_LIMIT) && !says(&[TOO_LARGE]) {
        ErrorKind::RateLimited(None)
    } else if says(&LOST_CONNECTION) {
        ErrorKind::Transient
    } else {
        ErrorKind::Other
    }
}

/// The kind of fault that an HTTP status tells of, with its body and the wait that it asks for.
pub fn kind_of_status(status: u16, body: &str, wait: Option<Duration>) -> ErrorKind {
    match (status, kind_of_message(body)) {
        (401, _) | (_, ErrorKind::Halt(_)) => ErrorKind::Halt(Stop::Refused),
        (429, _) if body.to_lowercase().contains(TOO_LARGE) => ErrorKind::Other,
        // 529 is Anthropic's "overloaded". OpenRouter's 402 has a wait when too much is in flight.
        (429 | 529, _) | (500.., ErrorKind::RateLimited(_)) => ErrorKind::RateLimited(wait),
        (402 | 503, _) if wait.is_some() => ErrorKind::RateLimited(wait),
        (402, _) => ErrorKind::Halt(Stop::Refused),
        (408 | 502..=504, _) | (500.., ErrorKind::Transient) => ErrorKind::Transient,
        _ => ErrorKind::Other,
    }
}

impl Reply {
    /// Of a reply whose status is not 2xx.
    pub(super) fn fault(&self) -> ErrorKind {
        kind_of_status(self.status.as_u16(), &String::from_utf8_lossy(&self.body), self.wait())
    }

    fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok().map(str::trim)
    }

    fn wait(&self) -> Option<Duration> {
        let seconds =
            |text: &str, unit: f64| Duration::try_from_secs_f64(text.parse::<f64>().ok()? * unit).ok();
        if let Some(wait) = self.header("retry-after-ms").and_then(|text| seconds(text, 0.001)) {
            return Some(wait);
        }
        let text = self.header("retry-after")?;
        seconds(text, 1.0)
            .or_else(|| httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).ok())
    }
}

/// With `reports_limits`, a rate limit is left to the caller.
pub fn after_reply(reply: &Reply, repeatable: bool, reports_limits: bool) -> Advice {
    if reply.status.is_success() {
        return Advice::Stop;
    }
    let worth_trying = match (reply.fault(), reply.header("x-should-retry")) {
        (ErrorKind::RateLimited(_), _) if reports_limits => false,
        (_, Some(advice @ ("true" | "false"))) => advice == "true",
        (ErrorKind::Halt(_), _) => false,
        (ErrorKind::RateLimited(_), _) if reply.status == 429 => true,
        _ => repeatable && matches!(reply.status.as_u16(), 408 | 409 | 500..),
    };
    match reply.wait() {
        _ if !worth_trying => Advice::Stop,
        Some(wait) if wait > LONGEST_WAIT => Advice::Stop,
        Some(wait) => Advice::Wait(wait),
        None => Advice::BackOff,
    }
}

pub fn after_fault(cause: &reqwest::Error, repeatable: bool) -> Advice {
    let passing = !cause.is_timeout() && !cause.is_builder() && (repeatable || cause.is_connect());
    if passing { Advice::BackOff } else { Advice::Stop }
}
