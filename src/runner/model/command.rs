//! A model behind a program: `{model, messages, schema, parameters}` in, and `{output}` out.

use serde::Deserialize;
use serde_json::json;

use super::{Chat, Completion, Counted, Tokens};
use crate::{
    Error, Result,
    config::ModelConfig,
    model::{Payload, json_line},
    net,
    runner::Caller,
};

#[derive(Deserialize)]
struct Reply {
    output: Option<Payload>,
    error: Option<Payload>,
    model: Option<String>,
    tokens_in: Option<u32>,
    tokens_out: Option<u32>,
}

pub async fn complete(caller: &Caller, settings: &ModelConfig, chat: &Chat) -> Result<Counted> {
    let mut parameters = settings.parameters.clone();
    parameters.extend(chat.parameters.clone());
    let request = json!({ "model": settings.model, "messages": chat.messages, "schema": chat.schema, "parameters": parameters });
    let line = json_line(&request)?;
    let reply: Reply = caller.call(&line, None, ("the model", settings.timeout_s.0)).await?;
    let Some(output) = reply.output else {
        let why = reply.error.as_ref().map_or("its reply has no `output`", Payload::as_str);
        return Err(Error::of(
            net::kind_of_message(why),
            format!("the model {} failed: {why}", settings.model),
        ));
    };
    let completion =
        Completion { text: output.as_str().into(), reported_model: reply.model, ..Completion::default() };
    Ok((completion, reply.tokens_in.zip(reply.tokens_out).map(|(input, output)| Tokens::new(input, output))))
}
