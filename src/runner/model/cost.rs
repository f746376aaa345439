//! What a call to a model cost, and the most that one could.

use serde_json::json;

use super::{Chat, ModelClient, anthropic};
use crate::{
    config::{ModelConfig, Price, Provider},
    runner::WorstCost,
};

/// The longest reply that any model gives, for a request that sets no limit.
const MOST_REPLY_TOKENS: u32 = 131_072;
/// What a provider may add to a request, to mark its turns and explain its tools and schema.
const ADDED_TOKENS: usize = 1000;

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

impl ModelClient {
    /// No token is shorter than a byte, and no reply longer than its limit.
    pub fn worst_cost(&self, chat: &Chat) -> WorstCost {
        let settings = &self.settings;
        let mut limit = settings.max_tokens;
        for (name, value) in settings.parameters.iter().chain(&chat.parameters) {
            if matches!(name.as_str(), "max_tokens" | "max_completion_tokens") {
                limit = limit.max(value.as_u64().and_then(|most| most.try_into().ok()));
            }
        }
        if settings.provider == Provider::Anthropic {
            limit = limit.or(Some(anthropic::DEFAULT_MAX_TOKENS));
        }
        let bytes =
            json!([chat.messages, chat.schema, chat.parameters, settings.parameters]).to_string().len();
        let input = u32::try_from(bytes + ADDED_TOKENS).unwrap_or(u32::MAX);
        let plain = Tokens::new(input, limit.unwrap_or(MOST_REPLY_TOKENS));
        let Some((plain, cached)) =
            plain.cost(settings).zip(Tokens { cache_write: input, ..plain }.cost(settings))
        else {
            return WorstCost::Unknown;
        };
        // A part may be the address of a picture or a file of any size, and a program is sent no limit.
        if chat.messages.iter().any(|message| message["content"].is_array()) {
            WorstCost::Unknown
        } else if limit.is_some() && self.caller().is_none() {
            WorstCost::Limited(plain.max(cached))
        } else {
            WorstCost::Ceiling(plain.max(cached))
        }
    }
}
