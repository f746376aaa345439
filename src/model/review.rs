//! What people and judges say about an answer. A target id is a trace id, or `RUN:CASE`.

use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr, VariantArray};

use super::{Name, OnlineScore, Time, Verdict, digest};

pub fn case_target(run_id: &str, case_id: &str) -> String {
    format!("{run_id}:{case_id}")
}

/// Each way to read a target id as a run and a case, since either may hold a colon.
pub fn run_and_case(target_id: &str) -> impl Iterator<Item = (&str, &str)> {
    target_id.match_indices(':').map(|(at, _)| (&target_id[..at], &target_id[at + 1..]))
}

/// Why an answer was wrong.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    EnumString,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum Cause {
    /// The right context was missing.
    Retrieval,
    /// The context was stale or contradictory.
    Data,
    /// The context was right and the answer was not.
    PromptOrModel,
    /// The expected value is wrong.
    Eval,
}

impl Cause {
    /// The label that confirming this cause implies: where the eval is at fault, the answer is not.
    pub fn verdict(self) -> Verdict {
        Verdict::of(self == Self::Eval)
    }
}

/// One thing that a person did in review: a label, a skip, or the undoing of either.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Label {
    pub label_id: String,
    pub target_id: String,
    /// Empty when the workspace does not hold the target.
    pub app: Name,
    pub labeller: Name,
    /// `None` for a skip and for an undo.
    pub label: Option<Verdict>,
    pub cause: Option<Cause>,
    pub note: Option<String>,
    /// With none, the label counts for every rubric.
    pub rubric_version: Option<Name>,
    pub undoes: Option<String>,
    pub at: Time,
    /// Orders labels that have the same time.
    pub recorded_at: Time,
    /// It counts as given no earlier than this: what it replaces bears that time, by another clock.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub not_before: Option<Time>,
    /// Its file's other columns, as a JSON object.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metadata: Option<String>,
}

impl Label {
    /// Of one labeller's labels on a target, the last in this order counts.
    pub fn order(&self) -> (Time, Time) {
        (self.at.max(self.not_before.unwrap_or(self.at)), self.recorded_at)
    }

    /// With the present time and an id, so that it can be undone before it is stored.
    #[must_use]
    pub fn given_now(self) -> Self {
        let at = Time::now();
        let label_id = digest(&(&self.target_id, self.app, self.labeller, self.label, &self.undoes, at));
        Self { label_id, at, recorded_at: at, ..self }
    }

    /// The event after which the label or skip that stood before this one counts again.
    #[must_use]
    pub fn undoing(&self) -> Self {
        Self { undoes: Some(self.label_id.clone()), label: None, cause: None, note: None, ..self.clone() }
            .given_now()
    }
}

/// A judge at one model and rubric.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct JudgeVersion {
    pub judge_id: Name,
    pub judge_version: Option<Name>,
}

impl JudgeVersion {
    /// A run's scores name their judge as `JUDGE@VERSION`, or give the version alone.
    pub fn of_score(criterion: Name, scorer_version: Name) -> Self {
        let (judge_id, version) = scorer_version.split_once('@').unwrap_or((&criterion, &scorer_version));
        Self { judge_id: judge_id.into(), judge_version: Some(version.into()) }
    }
}

impl std::fmt::Display for JudgeVersion {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.judge_id)?;
        self.judge_version.iter().try_for_each(|version| write!(f, "@{version}"))
    }
}

/// A judge's verdict on a target, kept to be set against labels.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct JudgeVerdict {
    pub verdict_id: String,
    pub target_id: String,
    /// Empty when the workspace does not hold the target.
    pub app: Name,
    pub judge_id: Name,
    pub judge_version: Option<Name>,
    pub rubric_version: Option<Name>,
    pub criterion: Option<Name>,
    pub verdict: Verdict,
    pub reason: Option<String>,
    pub at: Time,
    /// Its file's other columns, as a JSON object.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metadata: Option<String>,
}

impl JudgeVerdict {
    pub fn new(target_id: &str, app: Name, judge: JudgeVersion, verdict: Verdict, at: Time) -> Self {
        Self {
            verdict_id: digest(&(target_id, app, judge, verdict, at)),
            target_id: target_id.into(),
            app,
            judge_id: judge.judge_id,
            judge_version: judge.judge_version,
            rubric_version: None,
            criterion: None,
            verdict,
            reason: None,
            at,
            metadata: None,
        }
    }

    /// `None` for a score that no judge gave.
    pub fn of_online(score: &OnlineScore) -> Option<Self> {
        let judge = JudgeVersion { judge_id: score.judge_id?, judge_version: score.judge_version };
        let verdict = Self::new(&score.trace_id, score.app, judge, score.verdict, score.scored_at);
        Some(Self { criterion: score.criterion, reason: score.reason.clone(), ..verdict })
    }

    pub fn judge(&self) -> JudgeVersion {
        JudgeVersion { judge_id: self.judge_id, judge_version: self.judge_version }
    }
}

/// An operator's correction of one field of an answer.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Override {
    pub override_id: String,
    pub target_id: String,
    /// Empty when the workspace does not hold the target.
    pub app: Name,
    pub criterion: Name,
    pub corrected: String,
    pub reason: String,
    pub labeller: Option<Name>,
    pub at: Time,
    pub recorded_at: Time,
    /// It counts as given no earlier than this: what it replaces bears that time, by another clock.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub not_before: Option<Time>,
    /// Its file's other columns, as a JSON object.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metadata: Option<String>,
}

impl Override {
    /// As [`Label::order`].
    pub fn order(&self) -> (Time, Time) {
        (self.at.max(self.not_before.unwrap_or(self.at)), self.recorded_at)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    /// To be labelled.
    Calibration,
    /// Scored again to show drift.
    Anchor,
}

/// A target that was picked for a judge. Those picked together have one time.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Pick {
    pub target_id: String,
    pub app: Name,
    pub purpose: Purpose,
    pub judge_id: Name,
    pub judge_version: Option<Name>,
    /// An anchor's first verdict, and the model that the provider said had given it.
    pub verdict: Option<Verdict>,
    pub model: Option<Name>,
    pub at: Time,
}
