//! What reruns need: an app's target, the model registry, judges and command checks.

use std::{collections::BTreeMap, path::PathBuf, time::Duration};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use strum::IntoStaticStr;

use super::AppConfig;
use crate::model::digest;

/// A program and its arguments. No shell reads them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct Argv(pub Vec<String>);

impl TryFrom<Vec<String>> for Argv {
    type Error = &'static str;

    fn try_from(words: Vec<String>) -> Result<Self, Self::Error> {
        if words.is_empty() { Err("a command needs at least a program's name") } else { Ok(Self(words)) }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(try_from = "f64")]
pub struct Timeout(pub Duration);

impl Default for Timeout {
    fn default() -> Self {
        Self(Duration::from_secs(60))
    }
}

impl TryFrom<f64> for Timeout {
    type Error = &'static str;

    fn try_from(seconds: f64) -> Result<Self, Self::Error> {
        let is_sound = seconds > 0.0 && seconds <= 86_400.0;
        is_sound
            .then(|| Self(Duration::from_secs_f64(seconds)))
            .ok_or("a time-out is above 0 and at most 86400 seconds")
    }
}

/// US dollars for a million tokens.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "f64")]
pub struct Price(pub f64);

impl TryFrom<f64> for Price {
    type Error = &'static str;

    fn try_from(usd: f64) -> Result<Self, Self::Error> {
        (usd.is_finite() && usd >= 0.0).then_some(Self(usd)).ok_or("a price is 0 or more")
    }
}

/// The app's real entry point.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "TargetKeys")]
pub enum TargetConfig {
    Command { command: Argv, worker: bool, env: BTreeMap<String, String> },
    Http { url: String, headers: BTreeMap<String, String>, token_env: Option<String> },
    Model(String),
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct TargetKeys {
    command: Option<Argv>,
    worker: bool,
    env: BTreeMap<String, String>,
    url: Option<String>,
    headers: BTreeMap<String, String>,
    token_env: Option<String>,
    model: Option<String>,
}

impl TryFrom<TargetKeys> for TargetConfig {
    type Error = &'static str;

    fn try_from(keys: TargetKeys) -> Result<Self, Self::Error> {
        let TargetKeys { command, worker, env, url, headers, token_env, model } = keys;
        if command.is_none() && (worker || !env.is_empty()) {
            return Err("`worker` and `env` go with a target's `command`");
        }
        if url.is_none() && (token_env.is_some() || !headers.is_empty()) {
            return Err("`headers` and `token_env` go with a target's `url`");
        }
        match (command, url, model) {
            (Some(command), None, None) => Ok(Self::Command { command, worker, env }),
            (None, Some(url), None) => Ok(Self::Http { url, headers, token_env }),
            (None, None, Some(model)) => Ok(Self::Model(model)),
            _ => Err("a target has exactly one of `command`, `url` and `model`"),
        }
    }
}

/// The size of a typical call, for estimates.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TypicalCall {
    pub tokens_in: u32,
    pub tokens_out: u32,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Provider {
    /// Any server that speaks OpenAI's chat completions.
    #[default]
    OpenAi,
    Anthropic,
    /// A program on this machine.
    Command,
}

/// An entry of the model registry. What is serialised is what can change an answer.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ModelConfig {
    #[serde(default)]
    pub provider: Provider,
    /// The provider's own name for one pinned model.
    pub model: String,
    pub base_url: Option<String>,
    pub command: Option<Argv>,
    #[serde(default)]
    pub worker: bool,
    pub api_version: Option<String>,
    pub max_tokens: Option<u32>,
    /// False for a server that refuses a JSON Schema for its reply.
    pub structured_output: Option<bool>,
    /// Added to each request as they stand.
    #[serde(default)]
    pub parameters: Map<String, Value>,
    #[serde(skip_serializing)]
    pub api_key_env: Option<String>,
    #[serde(skip_serializing)]
    pub price_in: Option<Price>,
    #[serde(skip_serializing)]
    pub price_out: Option<Price>,
    #[serde(skip_serializing)]
    pub price_cache_read: Option<Price>,
    #[serde(skip_serializing)]
    pub price_cache_write: Option<Price>,
    #[serde(default, skip_serializing)]
    pub timeout_s: Timeout,
    #[serde(skip_serializing)]
    pub retries: Option<usize>,
    #[serde(skip_serializing)]
    pub rate_limit_wait_s: Option<Timeout>,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct JudgeConfig {
    /// A name in the model registry.
    pub model: String,
    pub rubric: Option<String>,
    pub rubric_file: Option<PathBuf>,
    /// What labels call this rubric. Without it, every label counts.
    pub rubric_version: Option<String>,
    pub estimate: Option<TypicalCall>,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CommandCheckConfig {
    pub command: Argv,
    #[serde(default)]
    pub timeout_s: Timeout,
}

impl AppConfig {
    /// The model that a run gets when it names none.
    pub fn usual_model(&self) -> Option<&String> {
        let of_target = if let Some(TargetConfig::Model(name)) = &self.target { Some(name) } else { None };
        self.model.as_ref().or(of_target)
    }

    pub fn calls_at_once(&self) -> usize {
        self.concurrency.map_or(32, |most| most.get().into())
    }

    pub fn checks_digest(&self) -> String {
        digest(&self.checks)
    }
}

impl ModelConfig {
    /// Of the settings that shape an answer, wherever the model is served.
    pub fn digest(&self) -> String {
        let parameters: BTreeMap<_, _> = self.parameters.iter().collect();
        digest(&(&self.model, self.max_tokens, self.structured_output, parameters))
    }
}
