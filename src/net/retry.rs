//! Whether and when to try again, by the rules of the OpenAI and Anthropic client libraries.

use std::time::{Duration, SystemTime};

use memchr::memmem;
use reqwest::StatusCode;

use super::Reply;

const LONGEST_WAIT: Duration = Duration::from_secs(120);

/// Codes in a 429 that mean the money has run out, which no wait will cure.
const OUT_OF_CREDIT: [&str; 2] = ["insufficient_quota", "enforced_spend_limit_reached"];

pub enum Advice {
    Stop,
    BackOff,
    /// The service said how long.
    Wait(Duration),
}

pub fn after_reply(reply: &Reply, repeatable: bool) -> Advice {
    let header = |name: &str| reply.headers.get(name)?.to_str().ok().map(str::trim);
    let worth_trying = match (reply.status, header("x-should-retry")) {
        (status, _) if status.is_success() => false,
        (_, Some("true")) => true,
        (_, Some("false")) => false,
        (StatusCode::TOO_MANY_REQUESTS, _) => {
            !OUT_OF_CREDIT.iter().any(|code| memmem::find(&reply.body, code.as_bytes()).is_some())
        }
        (status, _) => repeatable && matches!(status.as_u16(), 408 | 409 | 500..),
    };
    let seconds = |text: &str, unit: f64| Duration::try_from_secs_f64(text.parse::<f64>().ok()? * unit).ok();
    let until = |date: &str| httpdate::parse_http_date(date).ok()?.duration_since(SystemTime::now()).ok();
    let asked = header("retry-after-ms")
        .and_then(|text| seconds(text, 0.001))
        .or_else(|| header("retry-after").and_then(|text| seconds(text, 1.0).or_else(|| until(text))));
    match asked {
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
