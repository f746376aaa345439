//! OpenAI's chat completions, which many other servers speak too.

use reqwest::RequestBuilder;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Completion, Counted, Tokens,
    api::{Dialect, count},
};
use crate::{config::ModelConfig, model::Message};

pub const DIALECT: Dialect = Dialect {
    home: "https://api.openai.com/v1",
    path: "/chat/completions",
    key_variable: "OPENAI_API_KEY",
    request,
    read: |service, reply| service.json(reply).map(Reply::read),
};

fn request(
    mut request: RequestBuilder,
    settings: &ModelConfig,
    key: Option<&str>,
    messages: &[Message],
    schema: Option<&Value>,
) -> (RequestBuilder, Value) {
    let turns: Value =
        messages.iter().map(|turn| json!({ "role": turn.role, "content": turn.content })).collect();
    let mut body = json!({ "model": settings.model, "messages": turns });
    if let Some(most) = settings.max_tokens {
        body["max_completion_tokens"] = most.into();
    }
    if let Some(schema) = schema {
        let format = json!({ "name": "reply", "strict": true, "schema": schema });
        body["response_format"] = json!({ "type": "json_schema", "json_schema": format });
    }
    if let Some(key) = key {
        request = request.bearer_auth(key);
    }
    (request, body)
}

#[derive(Deserialize)]
struct Reply {
    model: Option<String>,
    choices: [Choice; 1],
    #[serde(default)]
    usage: Value,
}

#[derive(Deserialize)]
struct Choice {
    message: Answer,
    finish_reason: Option<String>,
}

#[derive(Deserialize)]
struct Answer {
    content: Option<String>,
    refusal: Option<String>,
    reasoning_content: Option<String>,
    tool_calls: Option<Value>,
}

impl Reply {
    fn read(self) -> Counted {
        let Self { model, choices: [Choice { message, finish_reason }], usage } = self;
        let refusal = message.refusal.filter(|text| !text.is_empty());
        let cut_off = finish_reason.filter(|reason| matches!(&**reason, "length" | "content_filter"));
        let stopped_by = refusal.as_ref().map(|_| "refusal".into()).or(cut_off);
        let content = message.content.filter(|text| !text.is_empty());
        let completion = Completion {
            text: content
                .or(refusal)
                .or(message.tool_calls.map(|calls| calls.to_string()))
                .unwrap_or_default(),
            reasoning: message.reasoning_content,
            reported_model: model,
            stopped_by,
            ..Completion::default()
        };
        let tokens = count(&usage, "/prompt_tokens").zip(count(&usage, "/completion_tokens"));
        let tokens = tokens.map(|(input, output)| Tokens {
            input,
            output,
            cache_read: count(&usage, "/prompt_tokens_details/cached_tokens").unwrap_or(0),
            cache_write: count(&usage, "/prompt_tokens_details/cache_write_tokens").unwrap_or(0),
        });
        (completion, tokens)
    }
}
