//! A target that is a prompt and a model.

use serde_json::{Value, json};

use super::{
    Template,
    model::{Chat, ModelClient, message},
    protocol::{Candidate, Request, Response, text_of, value_of},
};
use crate::{
    Error, Result,
    config::{AppConfig, Config, ModelConfig, Timeout},
    model::Payload,
};

pub struct Prompted {
    pub client: ModelClient,
    prompt: Option<Template>,
}

impl Prompted {
    pub fn new(
        config: &Config,
        app: &AppConfig,
        mut model: ModelConfig,
        candidate: &Candidate,
    ) -> Result<Self> {
        if app.timeout_s != Timeout::default() {
            model.timeout_s = app.timeout_s;
        }
        model.retries = app.retries.or(model.retries);
        if let (Some(version), None) = (&candidate.prompt_version, &candidate.prompt) {
            return Err(Error::not_found(format!("there is no text for the prompt `{version}`"))
                .hint("Add it with `flipside prompt push FILE`, or give it with --prompt-file."));
        }
        let prompt = candidate.prompt.as_ref().map(|text| Template::new("the prompt", text)).transpose()?;
        Ok(Self { client: ModelClient::of(config, model)?, prompt })
    }

    /// A prompt that shows the input is the user's message. Any other is the system's, and the input
    /// follows. Overrides are the prompt's variables where it names them, and else the model's parameters.
    pub fn chat(&self, request: Request<'_>) -> Result<Chat> {
        let (input, context) = (value_of(request.input), value_of(request.context));
        let shows =
            |name: &str, value: &Value| self.prompt.as_ref().is_some_and(|text| text.shows(name, value));
        let overrides = request.candidate.overrides.iter().map(|(name, value)| (name.as_str(), value));
        let (mut variables, parameters): (Vec<_>, Vec<_>) =
            overrides.partition(|(name, _)| shows(name, &Value::Null));
        variables.extend([("input", &input), ("context", &context)]);
        let rendered = self.prompt.as_ref().map(|text| text.render(&variables)).transpose()?;
        let unshown = (!context.is_null() && !shows("context", &context))
            .then(|| format!("Context:\n{}", text_of(&context)));
        let lead = rendered.into_iter().chain(unshown).reduce(|prompt, context| prompt + "\n\n" + &context);
        let messages = if input.is_null() || shows("input", &input) {
            vec![message("user", &lead.unwrap_or_default())]
        } else {
            let turns = conversation(&input).unwrap_or_else(|| vec![message("user", &text_of(&input))]);
            lead.map(|text| message("system", &text)).into_iter().chain(turns).collect()
        };
        let parameters = parameters.into_iter().map(|(name, value)| (name.into(), value.clone())).collect();
        Ok(Chat { messages, schema: None, parameters })
    }

    pub async fn ask(&self, request: Request<'_>) -> Result<Response> {
        let chat = self.chat(request)?;
        let completion = self.client.try_once(&chat).await?;
        let mut response = Response::text(&completion.text).with_usage(completion.usage);
        response.reasoning = completion.reasoning.map(Payload::Text);
        if !completion.tool_calls.is_empty() {
            let reply = json!({ "role": "assistant", "content": completion.text, "tool_calls": completion.tool_calls });
            response.messages = Payload::from_value(chat.messages.into_iter().chain([reply]).collect());
            if completion.text.is_empty() {
                response.output = Some(Payload::Text(Value::from(completion.tool_calls).to_string()));
            }
        } else if let Some(reason) = &completion.stopped_by
            && completion.text.is_empty()
            && reason != "refusal"
        {
            // Nothing at all would pass every check for what must not be said.
            response.error =
                Some(Payload::Text(format!("the model was stopped by `{reason}` before it answered")));
        }
        let about = [("reported_model", completion.reported_model), ("stopped_by", completion.stopped_by)];
        let about = about.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
        Ok(Response { metadata: Payload::from_value(about), ..response })
    }
}

/// An input that is a list of messages, with the fields that an API accepts.
fn conversation(input: &Value) -> Option<Vec<Value>> {
    let mut messages = Vec::new();
    for turn in input.as_array().filter(|turns| !turns.is_empty())? {
        let role = turn["role"].as_str()?;
        if !(turn["content"].is_string() || turn["content"].is_array() || turn["tool_calls"].is_array()) {
            return None;
        }
        let mut fields = turn.as_object()?.clone();
        fields.retain(|name, value| match name.as_str() {
            "role" | "content" | "tool_call_id" => true,
            "tool_calls" => value.as_array().is_some_and(|calls| !calls.is_empty()),
            "name" => role == "tool",
            _ => false,
        });
        messages.push(fields.into());
    }
    Some(messages)
}
