//! Anthropic's messages API.

use itertools::Itertools;
use reqwest::RequestBuilder;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Completion, Counted, Tokens,
    api::{Dialect, count},
};
use crate::{config::ModelConfig, model::Message};

/// Still served, and the one that compatible gateways know.
const DEFAULT_VERSION: &str = "2023-06-01";
/// From this version on, the key is a bearer token.
const BEARER_VERSION: &str = "2026-10-21";
/// The API requires a limit.
const DEFAULT_MAX_TOKENS: u32 = 4096;
const UNUSABLE: [&str; 4] =
    ["refusal", "max_tokens", "model_context_window_exceeded", "schema_enforcement_failed"];

pub const DIALECT: Dialect = Dialect {
    home: "https://api.anthropic.com",
    path: "/v1/messages",
    key_variable: "ANTHROPIC_API_KEY",
    request,
    read: |service, reply| service.json(reply).map(Reply::read),
};

fn request(
    request: RequestBuilder,
    settings: &ModelConfig,
    key: Option<&str>,
    messages: &[Message],
    schema: Option<&Value>,
) -> (RequestBuilder, Value) {
    let (system, turns): (Vec<_>, Vec<_>) = messages.iter().partition(|turn| turn.role == "system");
    let turns: Value =
        turns.iter().map(|turn| json!({ "role": turn.role, "content": turn.content })).collect();
    let most = settings.max_tokens.unwrap_or(DEFAULT_MAX_TOKENS);
    let mut body = json!({ "model": settings.model, "max_tokens": most, "messages": turns });
    if !system.is_empty() {
        body["system"] = system.iter().map(|turn| &turn.content).join("\n\n").into();
    }
    if let Some(schema) = schema {
        body["output_config"] = json!({ "format": { "type": "json_schema", "schema": schema } });
    }
    let version = settings.api_version.as_deref().unwrap_or(DEFAULT_VERSION);
    let request = match key {
        Some(key) if version >= BEARER_VERSION => request.bearer_auth(key),
        Some(key) => request.header("x-api-key", key),
        None => request,
    };
    (request.header("anthropic-version", version), body)
}

#[derive(Deserialize)]
struct Reply {
    model: Option<String>,
    content: Vec<Value>,
    stop_reason: Option<String>,
    #[serde(default)]
    usage: Value,
}

impl Reply {
    fn read(self) -> Counted {
        let Self { model, content, stop_reason, usage } = self;
        let joined = |field: &str| content.iter().filter_map(|block| block[field].as_str()).join("");
        let calls = || content.iter().filter(|block| block["type"] == "tool_use").cloned().collect::<Value>();
        let text = joined("text");
        let only_calls_tools = text.is_empty() && stop_reason.as_deref() == Some("tool_use");
        let completion = Completion {
            text: if only_calls_tools { calls().to_string() } else { text },
            reasoning: Some(joined("thinking")).filter(|text| !text.is_empty()),
            reported_model: model,
            stopped_by: stop_reason.filter(|reason| UNUSABLE.contains(&&**reason)),
            ..Completion::default()
        };
        let cache_read = count(&usage, "/cache_read_input_tokens").unwrap_or(0);
        let cache_write = count(&usage, "/cache_creation_input_tokens").unwrap_or(0);
        let tokens = count(&usage, "/input_tokens").zip(count(&usage, "/output_tokens"));
        let tokens = tokens.map(|(uncached, output)| Tokens {
            input: uncached.saturating_add(cache_read).saturating_add(cache_write),
            output,
            cache_read,
            cache_write,
        });
        (completion, tokens)
    }
}
