//! Which traces are kept.

use xxhash_rust::xxh3::xxh3_64;

use crate::model::SampleReason;

/// What users did about an answer.
#[derive(Debug, Clone, Copy, Default)]
pub struct Flags {
    pub thumbs_down: bool,
    pub escalated: bool,
    pub corrected: bool,
}

/// `None` for a trace that is not kept. The sample depends on the id alone, so it is the same on
/// every machine, and the sample at a lower rate is part of the sample at a higher one.
pub fn sample_reason(trace_id: &str, flags: Flags, rate: f64) -> Option<SampleReason> {
    let position = (xxh3_64(trace_id.as_bytes()) >> 11) as f64 / (1u64 << 53) as f64;
    let reasons = [
        (position < rate, SampleReason::Random),
        (flags.escalated, SampleReason::Escalated),
        (flags.thumbs_down, SampleReason::ThumbsDown),
        (flags.corrected, SampleReason::Corrected),
    ];
    reasons.into_iter().find_map(|(holds, reason)| holds.then_some(reason))
}
