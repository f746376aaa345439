//! What production tells us: traces, their scores, and the releases and incidents around them.

use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr};

use super::{Name, Outcome, Time, Trace, Verdict};

/// Why a trace was kept. A trace that the hash picks is `Random` even when it is also flagged.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, EnumString, IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum SampleReason {
    Random,
    Escalated,
    ThumbsDown,
    Corrected,
    /// Neither in the sample nor flagged, and scored because someone asked.
    Requested,
}

/// One criterion's verdict on a trace.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct OnlineScore {
    pub trace_id: String,
    pub app: Name,
    /// When the request was served, or where that is unknown, when it was scored.
    pub at: Time,
    pub scored_at: Time,
    pub sample_reason: SampleReason,
    pub prompt_version: Option<Name>,
    pub model: Option<Name>,
    pub criterion: Option<Name>,
    pub verdict: Verdict,
    pub judge_id: Option<Name>,
    pub judge_version: Option<Name>,
    pub tags: Vec<Name>,
    /// `None` when the source gave neither the answer nor `hedged`.
    pub confident: Option<bool>,
    pub cost_usd: Option<f64>,
    pub reason: Option<String>,
    /// Set on imported scores only. The text of a trace that was scored here stays with the trace.
    pub input: Option<String>,
    pub output: Option<String>,
    pub context: Option<String>,
    /// Its file's other columns, as a JSON object.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metadata: Option<String>,
}

impl OnlineScore {
    /// Of one trace's scores, those that no later score of the same criterion and judge replaces.
    pub fn standing(scores: &[Self]) -> impl Iterator<Item = &Self> + Clone {
        scores.iter().filter(|score| {
            !scores.iter().any(|other| {
                (other.criterion, other.judge_id) == (score.criterion, score.judge_id)
                    && other.scored_at > score.scored_at
            })
        })
    }
}

/// A trace with all of its scores, which may be none.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ScoredTrace {
    #[serde(flatten)]
    pub trace: Trace,
    pub scores: Vec<OnlineScore>,
    /// The trace's own [`Trace::checked`].
    #[serde(skip)]
    pub checked: Option<String>,
}

impl ScoredTrace {
    /// A flag that only the scores tell of counts too.
    pub fn new(mut trace: Trace, scores: Vec<OnlineScore>) -> Self {
        let checked = trace.checked.take();
        let trace = Trace { revision: None, placeholders: None, ..trace };
        match Self::from_scores(scores) {
            Some(known) => Self { trace: trace.merge(known.trace), checked, ..known },
            None => Self { trace, scores: Vec::new(), checked },
        }
    }

    /// For a trace that is known from imported scores alone. `None` with no scores.
    pub fn from_scores(scores: Vec<OnlineScore>) -> Option<Self> {
        let first = scores.iter().min_by_key(|score| score.at)?;
        let text =
            |of: fn(&OnlineScore) -> &Option<String>| scores.iter().find_map(|score| of(score).clone());
        let kept_as = |reason| scores.iter().any(|score| score.sample_reason == reason);
        let trace = Trace {
            trace_id: first.trace_id.clone(),
            app: first.app.to_string(),
            at: first.at,
            sample_reason: scores.iter().map(|score| score.sample_reason).min(),
            prompt_version: first.prompt_version,
            model: first.model,
            input: text(|score| &score.input),
            output: text(|score| &score.output),
            context: text(|score| &score.context),
            tags: first.tags.clone(),
            thumbs_down: kept_as(SampleReason::ThumbsDown),
            escalated: kept_as(SampleReason::Escalated),
            corrected: kept_as(SampleReason::Corrected),
            confident: scores.iter().find_map(|score| score.confident).unwrap_or(false),
            ..Trace::default()
        };
        Some(Self { trace, scores, checked: None })
    }

    pub fn outcome(&self) -> Outcome {
        Outcome::of_all(OnlineScore::standing(&self.scores).map(|score| score.verdict))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Arm {
    Control,
    Treatment,
}

/// One task of one user in a release's A/B test.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AbOutcome {
    pub app: Name,
    pub release: Name,
    pub arm: Arm,
    pub user_id: String,
    pub success: bool,
    pub thumbs_down: Option<bool>,
    pub escalated: Option<bool>,
    pub latency_ms: Option<f64>,
    pub cost_usd: Option<f64>,
    pub at: Option<Time>,
    /// Tells apart the tasks that are alike in every other field.
    pub occurrence: u64,
    pub imported_at: Time,
    /// Its file's other columns, as a JSON object.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metadata: Option<String>,
}

/// A version that went to production, and the run that stood for it. Its newest record counts.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Release {
    pub app: String,
    pub release: String,
    pub run_id: String,
    pub baseline_run_id: Option<String>,
    pub released_at: Option<Time>,
    pub imported_at: Time,
    /// Its file's other columns, as a JSON object.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metadata: Option<String>,
}

/// Something that went wrong in production. Its newest record counts.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Incident {
    pub app: String,
    pub incident_id: String,
    pub release: String,
    pub at: Time,
    pub trace_id: Option<String>,
    pub input: Option<String>,
    pub context: Option<String>,
    pub expected: Option<String>,
    pub tags: Vec<Name>,
    pub imported_at: Time,
    /// Its file's other columns, as a JSON object.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metadata: Option<String>,
}

/// The secret that a team's machines hash personal ids with.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct MaskingKey {
    pub key: String,
    pub at: Time,
}
