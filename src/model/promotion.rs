//! What is asked and decided about a promotion, and the steps of an unattended improvement.

use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use super::Time;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum PromotionAction {
    Requested,
    Approved,
    Rejected,
    /// A name in the model registry was pointed at another model.
    ModelChanged,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Promotion {
    pub app: String,
    pub action: PromotionAction,
    /// A prompt version, or a model.
    pub candidate: String,
    /// Of a prompt's text.
    pub hash: Option<String>,
    /// What was in production then.
    pub replaces: Option<String>,
    pub criterion: Option<String>,
    /// The clean runs, and the run of production that they were compared with.
    pub run_ids: Vec<String>,
    pub baseline_run_id: Option<String>,
    pub note: String,
    pub author: String,
    pub at: Time,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum StepKind {
    Began,
    /// Production's run, from which the work starts.
    Baseline,
    Edited,
    /// The model's reply was no new prompt, or it quoted a case.
    Refused,
    Clean,
    BelowBar,
    NoBetter,
    GateFailed,
    Requested,
    /// It ended with no request.
    Stopped,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ImprovementStep {
    pub app: String,
    /// Shared by the steps of one `improve`.
    pub began_at: Time,
    pub at: Time,
    pub criterion: String,
    /// From 1, and 0 before the first edit.
    pub round: usize,
    pub kind: StepKind,
    pub version: Option<String>,
    pub run_id: Option<String>,
    /// Of the criterion, in that run.
    pub accuracy: Option<f64>,
    pub note: String,
    /// The known cost so far.
    pub spent_usd: f64,
}
