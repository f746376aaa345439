//! Anthropic's messages API.

use itertools::Itertools;
use reqwest::RequestBuilder;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Completion, Counted, Tokens,
    api::{Call, Dialect, count},
    words_of,
};

/// Still served, and the one that compatible gateways know.
const DEFAULT_VERSION: &str = "2023-06-01";
/// From this version on, the key is a bearer token.
const BEARER_VERSION: &str = "2026-10-21";
/// The API requires a limit.
pub const DEFAULT_MAX_TOKENS: u32 = 4096;
const UNUSABLE: [&str; 4] =
    ["refusal", "max_tokens", "model_context_window_exceeded", "schema_enforcement_failed"];

pub const DIALECT: Dialect = Dialect {
    home: "https://api.anthropic.com",
    path: "/v1/messages",
    key_variable: "ANTHROPIC_API_KEY",
    request,
    read: |service, reply| service.json(reply).map(Reply::read),
};

fn request(request: RequestBuilder, call: Call<'_>) -> (RequestBuilder, Value) {
    let Call { settings, key, messages, schema, .. } = call;
    let (system, turns): (Vec<_>, Vec<_>) =
        messages.iter().partition(|turn| matches!(turn["role"].as_str(), Some("system" | "developer")));
    let turns: Value = turns.into_iter().map(turn).collect();
    let most = settings.max_tokens.unwrap_or(DEFAULT_MAX_TOKENS);
    let mut body = json!({ "model": settings.model, "max_tokens": most, "messages": turns });
    if !system.is_empty() {
        body["system"] = system.iter().map(|turn| words_of(&turn["content"])).join("\n\n").into();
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

/// A message in OpenAI's form, in Anthropic's. The API joins neighbouring turns of one role.
fn turn(message: &Value) -> Value {
    let mut content = match &message["content"] {
        Value::Array(parts) => parts.iter().map(block).collect(),
        other => other.clone(),
    };
    if message["role"] == "tool" {
        let result =
            json!({ "type": "tool_result", "tool_use_id": message["tool_call_id"], "content": content });
        return json!({ "role": "user", "content": [result] });
    }
    if let Some(calls) = message["tool_calls"].as_array() {
        let text = words_of(&content);
        let said = (!text.is_empty()).then(|| json!({ "type": "text", "text": text }));
        content = said.into_iter().chain(calls.iter().map(tool_use)).collect();
    }
    json!({ "role": message["role"], "content": content })
}

fn tool_use(call: &Value) -> Value {
    let input = match &call["function"]["arguments"] {
        Value::String(text) => serde_json::from_str(text).unwrap_or_else(|_| json!({})),
        parsed => parsed.clone(),
    };
    json!({ "type": "tool_use", "id": call["id"], "name": call["function"]["name"], "input": input })
}

/// Of the parts of a message, only a picture is written differently.
fn block(part: &Value) -> Value {
    let Some(url) = part["image_url"]["url"].as_str() else { return part.clone() };
    let source = match url.strip_prefix("data:").and_then(|inline| inline.split_once(";base64,")) {
        Some((media_type, data)) => json!({ "type": "base64", "media_type": media_type, "data": data }),
        None => json!({ "type": "url", "url": url }),
    };
    json!({ "type": "image", "source": source })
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
        let completion = Completion {
            text: joined("text"),
            tool_calls: content.iter().filter(|block| block["type"] == "tool_use").cloned().collect(),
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
