//! The model registry, and a client for the two APIs that its models speak.

mod anthropic;
mod api;
mod command;
mod openai;

use serde_json::{Map, Value};

use self::api::Api;
use super::{Program, caller::Caller};
use crate::{
    Error, Result,
    config::{Config, ModelConfig, Price, Provider},
    model::{Message, Usage},
};

#[derive(Debug, Clone, Default)]
pub struct Chat {
    pub messages: Vec<Message>,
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
        self.messages.iter().map(|message| message.content.len().div_ceil(4) as u32).sum()
    }
}

pub fn message(role: &str, content: &str) -> Message {
    Message { role: role.into(), content: content.into(), ..Message::default() }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Completion {
    pub text: String,
    pub reasoning: Option<String>,
    /// The model that the provider says answered.
    pub reported_model: Option<String>,
    /// Why the text is not a whole answer: the provider's word for a refusal or a cut-off.
    pub stopped_by: Option<String>,
    pub usage: Usage,
}

/// A call's tokens. `input` includes those read from and written to the provider's cache.
#[derive(Debug, Clone, Copy, Default)]
pub struct Tokens {
    pub input: u32,
    pub output: u32,
    pub cache_read: u32,
    pub cache_write: u32,
}

impl Tokens {
    pub fn new(input: u32, output: u32) -> Self {
        Self { input, output, ..Self::default() }
    }

    /// In US dollars; unknown without both prices.
    pub fn cost(self, model: &ModelConfig) -> Option<f64> {
        let (price_in, price_out) = (model.price_in?, model.price_out?);
        let parts = [
            (self.input.saturating_sub(self.cache_read.saturating_add(self.cache_write)), price_in),
            (self.cache_read, model.price_cache_read.unwrap_or(price_in)),
            (self.cache_write, model.price_cache_write.unwrap_or(price_in)),
            (self.output, price_out),
        ];
        Some(parts.iter().map(|&(tokens, Price(usd))| f64::from(tokens) * usd).sum::<f64>() / 1e6)
    }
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
        Ok(Self { settings, transport })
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

    pub async fn complete(&self, chat: &Chat) -> Result<Completion> {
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
