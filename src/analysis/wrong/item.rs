//! An answer under review, the same whether it came from production or from a run.

use itertools::Itertools;
use serde::Serialize;

use super::{
    cause::{self, Answer, Diagnosis},
    correctness,
    groups::Failure,
};
use crate::model::{
    GoldenCase, JudgeVersion, Name, OnlineScore, Outcome, Payload, ScoredTrace, Time, Trace, Verdict,
};

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Item {
    pub target_id: String,
    pub app: Name,
    pub at: Time,
    /// Both are `None` for a trace.
    pub run_id: Option<String>,
    pub case_id: Option<Name>,
    pub input: Option<Payload>,
    pub output: Option<Payload>,
    /// A trace has one when its user corrected the answer.
    pub expected: Option<Payload>,
    pub context: Option<Payload>,
    pub retrieved: Option<Payload>,
    pub prompt_version: Option<String>,
    pub model: Option<String>,
    pub tags: Vec<Name>,
    pub confident: bool,
    pub thumbs_down: bool,
    pub escalated: bool,
    pub corrected: bool,
    pub scores: Vec<ItemScore>,
    #[serde(skip)]
    pub failed: bool,
    #[serde(skip)]
    pub incorrect: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ItemScore {
    pub criterion: Option<Name>,
    pub verdict: Verdict,
    #[serde(flatten)]
    pub judge: Option<JudgeVersion>,
    pub reason: Option<String>,
    pub expected: Option<String>,
    pub actual: Option<String>,
}

impl ItemScore {
    /// Unscored for a check of manner.
    fn correctness(&self) -> Outcome {
        correctness(self.criterion.iter().map(|name| (name.as_str(), self.verdict)))
    }
}

/// Why an item is in the review queue, most urgent first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum QueueReason {
    Escalated,
    ConfidentWrong,
    ThumbsDown,
    Corrected,
}

impl From<ScoredTrace> for Item {
    fn from(scored: ScoredTrace) -> Self {
        let failed = scored.outcome() == Outcome::Fail;
        let ScoredTrace { trace, scores, .. } = scored;
        let standing = OnlineScore::standing(&scores);
        let score = |score: &OnlineScore| ItemScore {
            criterion: score.criterion,
            verdict: score.verdict,
            judge: score
                .judge_id
                .map(|judge_id| JudgeVersion { judge_id, judge_version: score.judge_version }),
            reason: score.reason.clone(),
            expected: None,
            actual: None,
        };
        Self {
            app: trace.app.into(),
            at: trace.at,
            input: Trace::payload(&trace.input),
            output: Trace::payload(&trace.output),
            expected: Trace::payload(&trace.correction),
            context: Trace::payload(&trace.context),
            prompt_version: trace.prompt_version.map(|version| version.to_string()),
            model: trace.model.map(|model| model.to_string()),
            tags: trace.tags,
            confident: trace.confident,
            thumbs_down: trace.thumbs_down,
            escalated: trace.escalated,
            corrected: trace.corrected,
            failed,
            incorrect: super::online_correctness(&scores) == Outcome::Fail,
            scores: standing.map(score).collect(),
            target_id: trace.trace_id,
            ..Self::default()
        }
    }
}

pub fn text(payload: &Option<Payload>) -> &str {
    payload.as_ref().map_or("", Payload::as_str)
}

impl Item {
    pub fn is_confident_and_wrong(&self) -> bool {
        self.confident && (self.incorrect || self.thumbs_down || self.corrected)
    }

    /// queries/views/review_queue.sql says the same.
    pub fn queue_reason(&self) -> Option<QueueReason> {
        let reasons = [
            (self.escalated, QueueReason::Escalated),
            (self.confident && self.failed, QueueReason::ConfidentWrong),
            (self.thumbs_down, QueueReason::ThumbsDown),
            (self.corrected, QueueReason::Corrected),
        ];
        reasons.into_iter().find_map(|(holds, reason)| holds.then_some(reason))
    }

    /// Whether the case is this item's own, or was made from it.
    pub fn is_source_of(&self, case: &GoldenCase) -> bool {
        self.case_id.map_or(case.target_id.as_ref() == Some(&self.target_id), |id| id == case.case_id)
    }

    /// What an operator can override: an answer's checked criteria and its fields, or with no fields, all of it.
    pub fn correctable(&self) -> Vec<String> {
        let Some(serde_json::Value::Object(fields)) = self.output.as_ref().and_then(Payload::small_structure)
        else {
            return vec!["answer".into()];
        };
        let checked = self
            .scores
            .iter()
            .filter(|score| score.judge.is_none())
            .sorted_by_key(|score| score.verdict != Verdict::Fail);
        let criteria =
            checked.filter_map(|score| Some(score.criterion?.to_string())).filter(|_| self.case_id.is_some());
        criteria.chain(fields.keys().cloned()).unique().collect()
    }

    pub fn failures(&self) -> impl Iterator<Item = &ItemScore> {
        self.scores.iter().filter(|score| score.verdict == Verdict::Fail)
    }

    /// What the app had to go on, as the text that a [`Diagnosis`] points into.
    pub fn readable_context(&self) -> Option<String> {
        let parts = self.retrieved.iter().chain(&self.context).map(cause::readable).collect_vec();
        (!parts.is_empty()).then(|| parts.join("\n\n"))
    }

    pub fn diagnosis(&self) -> Diagnosis {
        let of_check = || self.failures().find_map(|score| score.expected.clone()).map(Payload::Text);
        cause::diagnose(&Answer {
            input: text(&self.input),
            output: text(&self.output),
            expected: self.expected.clone().or_else(of_check).as_ref(),
            context: self.readable_context().as_deref(),
            is_read_in_full: self.failures().any(|score| score.judge.is_some())
                || self.scores.iter().any(|score| score.correctness().passed()),
        })
    }

    pub fn failure(&self) -> Failure<'_> {
        let how = |score: &ItemScore| {
            let values = score.expected.as_deref().zip(score.actual.as_deref());
            let labels = values.and_then(|(expected, actual)| crate::model::Score::labels(expected, actual));
            let change = labels.map(|(expected, actual)| format!(": {actual}, not {expected}"));
            Some(format!("{}{}", score.criterion?, change.unwrap_or_default()))
        };
        let is_structured = crate::analysis::json_text::is_structure(text(&self.output));
        let of_matter = self.failures().filter(|score| score.correctness() == Outcome::Fail);
        Failure {
            input: text(&self.input),
            signature: of_matter.filter_map(how).min().filter(|_| is_structured),
        }
    }
}
