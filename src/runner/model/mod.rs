//! The model registry, and a client for the two APIs that its models speak.

mod anthropic;
mod api;
mod command;
mod cost;
mod openai;

pub use cost::Tokens;
use serde_json::{Map, Value, json};

use self::api::Api;
use super::{
    Budget, Caller, Driver, Program, Step, Tried,
    account::Quote,
    budget::{Callee, Cost},
};
use crate::{
    Error, Progress, Result,
    config::{Config, ModelConfig, Provider},
    error::ErrorKind,
    model::Usage,
};

#[derive(Debug, Clone, Default)]
pub struct Chat {
    /// As OpenAI's API has them.
    pub messages: Vec<Value>,
    /// A JSON Schema that the reply must fit, with every property required.
    pub schema: Option<Value>,
    /// They outrank the registry's.
    pub parameters: Map<String, Value>,
}

impl Chat {
    pub fn new(system: Option<&str>, user: &str) -> Self {
        let messages = system.map(|text| message("system", text)).into_iter().chain([message("user", user)]);
        Self { messages: messages.collect(), ..Self::default() }
    }

    /// A rough count, at four bytes a token.
    pub fn tokens(&self) -> u32 {
        self.messages.iter().map(|message| words_of(&message["content"]).len().div_ceil(4) as u32).sum()
    }
}

pub fn message(role: &str, content: &str) -> Value {
    json!({ "role": role, "content": content })
}

/// The text of a message's content, which is a string or a list of parts.
fn words_of(content: &Value) -> String {
    match content {
        Value::Array(parts) => parts.iter().filter_map(|part| part["text"].as_str()).collect(),
        other => other.as_str().unwrap_or_default().into(),
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Completion {
    pub text: String,
    /// As the provider wrote them.
    pub tool_calls: Vec<Value>,
    pub reasoning: Option<String>,
    /// The model that the provider says answered.
    pub reported_model: Option<String>,
    /// Why the text is not a whole answer: the provider's word for a refusal or a cut-off.
    pub stopped_by: Option<String>,
    pub usage: Usage,
}

/// The entry with this logical name, or else the first that pins a model of this name.
pub fn registered<'a>(config: &'a Config, name: &str) -> Result<&'a ModelConfig> {
    let found = config.models.get(name).or_else(|| config.models.values().find(|entry| entry.model == name));
    found.ok_or_else(|| {
        Error::not_found(format!("the model registry has no `{name}`")).hint(super::how_to_define(
            "models",
            name,
            config.models.keys(),
        ))
    })
}

pub struct ModelClient {
    settings: ModelConfig,
    transport: Transport,
    callee: Callee,
}

enum Transport {
    Api(Api),
    Command(Caller),
}

impl ModelClient {
    pub fn new(config: &Config, name: &str) -> Result<Self> {
        Self::of(config, registered(config, name)?.clone())
    }

    pub fn of(config: &Config, settings: ModelConfig) -> Result<Self> {
        let transport = match (settings.provider, &settings.command) {
            (Provider::OpenAi, None) => Transport::Api(Api::new(&settings, &openai::DIALECT)?),
            (Provider::Anthropic, None) => Transport::Api(Api::new(&settings, &anthropic::DIALECT)?),
            (Provider::Command, Some(argv)) => {
                Transport::Command(Caller::new(Program::new(argv, config.project()), settings.worker))
            }
            _ => {
                return Err(Error::new(format!(
                    "the model {} needs both `command` and provider = \"command\", or neither",
                    settings.model
                )));
            }
        };
        let callee = Callee::new(format!("the model {}", settings.model), settings.rate_limit_wait_s);
        Ok(Self { settings, transport, callee })
    }

    pub fn settings(&self) -> &ModelConfig {
        &self.settings
    }

    /// Fails when its key or its program is missing.
    pub fn check_ready(&self) -> Result<()> {
        match &self.transport {
            Transport::Api(api) => api.key.clone().map(drop),
            Transport::Command(caller) => caller.program().check_exists(),
        }
    }

    pub fn caller(&self) -> Option<&Caller> {
        if let Transport::Command(caller) = &self.transport { Some(caller) } else { None }
    }

    /// For a single call from blocking code.
    pub fn ask(
        &self,
        chat: &Chat,
        budget: &Budget,
        expected_usd: Option<f64>,
        progress: &Progress,
    ) -> Result<Completion> {
        let call = |_| async {
            match self.complete(chat, budget, expected_usd).await {
                Err(error) if matches!(error.kind, ErrorKind::Halt(_)) => Err(error),
                result => {
                    let is_worth_repeating =
                        result.as_ref().is_err_and(|error| error.kind == ErrorKind::Transient);
                    Ok(Tried { result, is_worth_repeating })
                }
            }
        };
        let mut reply = Err(Error::cancelled());
        let keep = |step| {
            if let Step::Done(_, result) = step {
                reply = result;
            }
            Ok(())
        };
        match (Driver { concurrency: 1, callers: self.caller().into_iter().collect(), progress })
            .run(1, call, keep)?
        {
            Some(halt) => Err(halt.cause),
            None => reply,
        }
    }

    /// Within the budget and the model's rate limit. `expected_usd` is the call's estimate.
    pub async fn complete(
        &self,
        chat: &Chat,
        budget: &Budget,
        expected_usd: Option<f64>,
    ) -> Result<Completion> {
        let quote = || Quote { expected: expected_usd, worst: self.worst_cost(chat) };
        let cost_of = |completion: &Completion| completion.usage.cost_usd.map_or(Cost::Unsaid, Cost::Usd);
        budget.call(&self.callee, quote, || self.try_once(chat), cost_of).await
    }

    pub(super) async fn try_once(&self, chat: &Chat) -> Result<Completion> {
        let (mut completion, tokens) = match &self.transport {
            Transport::Api(api) => api.complete(&self.settings, chat).await?,
            Transport::Command(caller) => command::complete(caller, &self.settings, chat).await?,
        };
        completion.usage = Usage {
            tokens_in: tokens.map(|tokens| tokens.input),
            tokens_out: tokens.map(|tokens| tokens.output),
            cost_usd: tokens.and_then(|tokens| tokens.cost(&self.settings)),
            cached: Some(false),
            ..completion.usage
        };
        Ok(completion)
    }
}

/// What a provider answered, and the tokens that it says it used.
type Counted = (Completion, Option<Tokens>);
