//! A model behind a program: `{model, messages, schema, parameters}` in, and `{output}` out.

use serde::Deserialize;
use serde_json::json;

use super::{Chat, Completion, Counted, Tokens};
use crate::{
    Result,
    config::ModelConfig,
    model::{Payload, json_line},
    runner::{caller::Caller, within},
};

#[derive(Deserialize)]
struct Reply {
    output: Payload,
    model: Option<String>,
    tokens_in: Option<u32>,
    tokens_out: Option<u32>,
}

pub async fn complete(caller: &Caller, settings: &ModelConfig, chat: &Chat) -> Result<Counted> {
    let mut parameters = settings.parameters.clone();
    parameters.extend(chat.parameters.clone());
    let request = json!({ "model": settings.model, "messages": chat.messages, "schema": chat.schema, "parameters": parameters });
    let line = json_line(&request)?;
    let reply: Reply =
        within(settings.timeout_s.0, "the model", caller.call(&line, None, |_| Ok(()))).await?;
    let completion = Completion {
        text: reply.output.as_str().into(),
        reported_model: reply.model,
        ..Completion::default()
    };
    Ok((completion, reply.tokens_in.zip(reply.tokens_out).map(|(input, output)| Tokens::new(input, output))))
}
