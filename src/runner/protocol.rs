//! What an app is sent, and what it answers.

use std::path::Path;

use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::{Map, Value};

use crate::{
    Error, Result,
    model::{Name, Payload, json_line},
};

/// The version of the app that a run tries.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Candidate {
    pub prompt_version: Option<String>,
    /// The prompt's content.
    pub prompt: Option<String>,
    /// The pinned model, where the registry knows the name.
    pub model: Option<String>,
    pub commit: Option<String>,
    pub overrides: Map<String, Value>,
}

/// It has no place for the expected value.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Request<'a> {
    pub case_id: Name,
    /// From 0.
    pub repeat: u32,
    pub input: Option<&'a Payload>,
    pub context: Option<&'a Payload>,
    pub candidate: &'a Candidate,
    /// An agent's empty folder for this attempt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sandbox: Option<&'a Path>,
}

impl Request<'_> {
    pub fn line(&self) -> Result<Vec<u8>> {
        json_line(self)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Response {
    pub output: Option<Payload>,
    /// What an agent left behind.
    pub end_state: Option<Payload>,
    pub reasoning: Option<Payload>,
    /// What the app retrieved.
    pub context: Option<Payload>,
    /// A list of [`Message`](crate::model::Message).
    pub messages: Option<Payload>,
    pub trace_id: Option<Payload>,
    pub metadata: Option<Payload>,
    /// The app's own report that it failed.
    pub error: Option<Payload>,
    pub hedged: Option<bool>,
    #[serde(deserialize_with = "count")]
    pub tokens_in: Option<u32>,
    #[serde(deserialize_with = "count")]
    pub tokens_out: Option<u32>,
    pub cost_usd: Option<f64>,
    /// Left out, it is the time that the call took.
    pub latency_ms: Option<f64>,
}

/// Many programs write a count as `12.0`, and some estimate one.
fn count<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<u32>, D::Error> {
    match Option::<f64>::deserialize(deserializer)? {
        Some(number) if !(0.0..=f64::from(u32::MAX)).contains(&number) => {
            Err(de::Error::custom(format_args!("{number} is not a count of tokens")))
        }
        number => Ok(number.map(|number| number.round() as u32)),
    }
}

impl Response {
    pub fn text(output: impl Into<String>) -> Self {
        Self { output: Some(Payload::Text(output.into())), ..Self::default() }
    }

    /// Any other JSON object is more likely a line of the app's log.
    pub(super) fn check_is_an_answer(&self) -> Result<()> {
        if self.output.is_none() && self.end_state.is_none() && self.error.is_none() {
            return Err(Error::new("the app's reply has no `output`"));
        }
        Ok(())
    }
}

pub fn value_of(payload: Option<&Payload>) -> Value {
    payload.map_or(Value::Null, Payload::to_value)
}

/// As [`value_of`], but text that holds a JSON object or list is read as that.
pub fn structure_of(payload: Option<&Payload>) -> Value {
    payload.and_then(Payload::structure).unwrap_or_else(|| value_of(payload))
}

/// A string as it stands, and anything else as JSON.
pub fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
}
