//! OpenAI's chat completions, which many other servers speak too.

use reqwest::{RequestBuilder, Url};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Completion, Counted, Tokens,
    api::{Call, Dialect, count},
    words_of,
};
use crate::{Error, Result, error::ErrorKind, net};

pub const DIALECT: Dialect = Dialect {
    home: "https://api.openai.com/v1",
    path: "/chat/completions",
    key_variable: "OPENAI_API_KEY",
    request,
    read: |service, reply| service.json::<Reply>(reply)?.read(),
};

fn request(mut request: RequestBuilder, call: Call<'_>) -> (RequestBuilder, Value) {
    let Call { url, settings, key, messages, schema } = call;
    let mut body = json!({ "model": settings.model, "messages": messages });
    if let Some(most) = settings.max_tokens {
        // OpenAI's reasoning models refuse the old name. Mistral refuses the new one, and Ollama ignores it.
        let name = if is_openais_own(url, &settings.model) { "max_completion_tokens" } else { "max_tokens" };
        body[name] = most.into();
    }
    if let Some(schema) = schema {
        let format = json!({ "name": "reply", "strict": true, "schema": schema });
        body["response_format"] = json!({ "type": "json_schema", "json_schema": format });
    }
    request = match key {
        // Azure takes a key in a header of its own, and a sign-in's JWT as a bearer token.
        Some(key) if has_azure_version(url) && !key.starts_with("eyJ") => request.header("api-key", key),
        Some(key) => request.bearer_auth(key),
        None => request,
    };
    (request, body)
}

fn has_azure_version(url: &Url) -> bool {
    url.query_pairs().any(|(name, _)| name == "api-version")
}

/// By its address, or by its name where a gateway stands between.
fn is_openais_own(url: &Url, model: &str) -> bool {
    let host = url.host_str().unwrap_or_default();
    let is_azure = has_azure_version(url) || host.ends_with(".azure.com");
    host.ends_with("api.openai.com")
        || is_azure && url.path().contains("/openai/")
        || model.starts_with("gpt-") && !model.starts_with("gpt-oss")
        || matches!(model.as_bytes(), [b'o', b'1'..=b'9', ..])
}

#[derive(Deserialize)]
struct Reply {
    model: Option<String>,
    choices: Option<Vec<Value>>,
    #[serde(default)]
    usage: Value,
    #[serde(default)]
    error: Value,
}

impl Reply {
    fn read(self) -> Result<Counted> {
        let choice = self.choices.into_iter().flatten().next().unwrap_or_default();
        let (message, finish_reason) = (&choice["message"], choice["finish_reason"].as_str());
        let error = if choice["error"].is_null() { &self.error } else { &choice["error"] };
        if !error.is_null() || finish_reason == Some("error") {
            return Err(failure(error));
        }
        if !message.is_object() {
            return Err(Error::new("the model's reply holds no message"));
        }
        let text_at = |key: &str| Some(words_of(&message[key])).filter(|text| !text.is_empty());
        let cut_off =
            finish_reason.filter(|reason| matches!(*reason, "length" | "model_length" | "content_filter"));
        // Mistral's reasoning is among the parts of the content.
        let parts = message["content"].as_array().into_iter().flatten();
        let thinking: String = parts.map(|part| words_of(&part["thinking"])).collect();
        let completion = Completion {
            text: text_at("content").or(text_at("refusal")).unwrap_or_default(),
            tool_calls: message["tool_calls"].as_array().cloned().unwrap_or_default(),
            reasoning: (text_at("reasoning_content").or(text_at("reasoning")))
                .or((!thinking.is_empty()).then_some(thinking)),
            reported_model: self.model,
            stopped_by: text_at("refusal").map(|_| "refusal").or(cut_off).map(Into::into),
            ..Completion::default()
        };
        Ok((completion, tokens(&self.usage)))
    }
}

/// OpenRouter and Mistral answer 200 when the model fails after it has begun. The former gives the status
/// that the reply would have had.
fn failure(error: &Value) -> Error {
    let said = error["message"].as_str().or(error.as_str()).unwrap_or("its finish_reason is `error`");
    let kind = match count(error, "/code").and_then(|code| code.try_into().ok()) {
        Some(status) => net::kind_of_status(status, said, None),
        None => ErrorKind::Transient,
    };
    Error::of(kind, format!("the model failed: {said}"))
}

fn tokens(usage: &Value) -> Option<Tokens> {
    let input = count(usage, "/prompt_tokens")?;
    // Gemini and xAI bill thinking as output, and count it only in the total.
    let beyond_input = count(usage, "/total_tokens").and_then(|total| total.checked_sub(input));
    Some(Tokens {
        input,
        output: count(usage, "/completion_tokens").max(beyond_input)?,
        cache_read: count(usage, "/prompt_tokens_details/cached_tokens").unwrap_or(0),
        cache_write: count(usage, "/prompt_tokens_details/cache_write_tokens").unwrap_or(0),
    })
}
