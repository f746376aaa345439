//! The parts of Langfuse's records that Flipside reads and writes.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::values::exactly;
use crate::model::Time;

#[derive(Debug, Deserialize)]
pub struct Dataset {
    pub id: String,
    pub name: String,
}

#[derive(Debug, Clone, Copy, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Status {
    Active,
    Archived,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DatasetItem {
    pub id: String,
    #[serde(default)]
    pub input: Value,
    #[serde(default)]
    pub expected_output: Value,
    #[serde(default)]
    pub metadata: Value,
    pub source_trace_id: Option<String>,
    pub source_observation_id: Option<String>,
    pub created_at: Time,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NewItem {
    pub id: String,
    pub dataset_name: String,
    pub status: Status,
    #[serde(serialize_with = "exactly")]
    pub input: Value,
    #[serde(serialize_with = "exactly")]
    pub expected_output: Value,
    pub metadata: Value,
    pub source_trace_id: Option<String>,
    pub source_observation_id: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Experiment {
    pub id: String,
    pub name: String,
    pub start_time: Time,
    #[serde(default)]
    pub metadata: Value,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ExperimentItem {
    /// Of the observation at its root.
    pub id: String,
    pub trace_id: String,
    /// Of the dataset's item.
    pub experiment_item_id: String,
    pub start_time: Time,
    pub end_time: Option<Time>,
    pub level: String,
    #[serde(default)]
    pub input: Value,
    #[serde(default)]
    pub output: Value,
    #[serde(default)]
    pub expected_output: Value,
    #[serde(default)]
    pub experiment_item_metadata: Value,
    #[serde(skip)]
    pub scores: Vec<Score>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Score {
    pub id: String,
    pub name: String,
    pub data_type: String,
    /// A number, a boolean or a string, by its type.
    pub value: Value,
    pub comment: Option<String>,
    #[serde(default)]
    pub subject: Value,
}

impl Score {
    /// A score on a step within the trace is not one of the item's.
    pub(super) fn is_of(&self, item: &ExperimentItem) -> bool {
        let subject = &self.subject;
        match subject["kind"].as_str() {
            Some("trace") => subject["id"] == *item.trace_id,
            Some("observation") => subject["id"] == *item.id && subject["traceId"] == *item.trace_id,
            _ => false,
        }
    }
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NewScore {
    pub id: String,
    pub trace_id: String,
    pub name: String,
    pub data_type: &'static str,
    /// A boolean is written as 1 or 0, though it is read as true or false.
    pub value: u8,
    pub comment: Option<String>,
    pub metadata: Value,
}

#[derive(Debug, Deserialize)]
pub(super) struct PromptListing {
    pub name: String,
    pub versions: Vec<u64>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Prompt {
    pub version: u64,
    /// Text, or a list of messages.
    pub prompt: Value,
    #[serde(default)]
    pub config: Value,
    pub labels: Vec<String>,
    pub commit_message: Option<String>,
}

impl Prompt {
    pub fn has_label(&self, label: &str) -> bool {
        self.labels.iter().any(|own| own == label)
    }
}
