//! A model behind HTTP.

use reqwest::{Method, RequestBuilder, Url};
use serde_json::Value;

use super::{Chat, Counted};
use crate::{
    Result,
    config::ModelConfig,
    net::{Reply, Service, http_url},
    runner::secret_from,
};

/// What a dialect makes a request from.
pub struct Call<'a> {
    pub url: &'a Url,
    pub settings: &'a ModelConfig,
    pub key: Option<&'a str>,
    pub messages: &'a [Value],
    /// Of the reply.
    pub schema: Option<&'a Value>,
}

/// How one provider's API differs from another's.
pub struct Dialect {
    pub home: &'static str,
    pub path: &'static str,
    pub key_variable: &'static str,
    /// Adds the key and headers to a request, and gives its body.
    pub request: fn(RequestBuilder, Call<'_>) -> (RequestBuilder, Value),
    pub read: fn(&Service, &Reply) -> Result<Counted>,
}

pub struct Api {
    dialect: &'static Dialect,
    service: Service,
    url: Url,
    /// An error waits for the first call, so that an estimate needs no key.
    pub key: Result<Option<String>>,
}

impl Api {
    pub fn new(settings: &ModelConfig, dialect: &'static Dialect) -> Result<Self> {
        let Dialect { home, path, key_variable, .. } = *dialect;
        let base = settings.base_url.as_deref().unwrap_or(home).trim_end_matches('/');
        // The provider's own key goes to no other address unless the entry says so.
        let variable = settings.api_key_env.as_deref().or((base == home).then_some(key_variable));
        let key = variable.map(secret_from).transpose();
        let name = format!("the model {}", settings.model);
        // The path goes before any query, such as Azure's `api-version`.
        let mut url = http_url(&name, base)?;
        let start = url.path().trim_end_matches('/').trim_end_matches(path);
        url.set_path(&format!("{start}{path}").replace("/v1/v1/", "/v1/"));
        let mut service = Service::new(name, url.as_str())?.timeout(settings.timeout_s.0).reporting_limits();
        if let Some(retries) = settings.retries {
            service = service.retries(retries);
        }
        Ok(Self { dialect, service, url, key })
    }

    pub async fn complete(&self, settings: &ModelConfig, chat: &Chat) -> Result<Counted> {
        let schema = chat.schema.as_ref().filter(|_| settings.structured_output != Some(false));
        let (request, key) = (self.service.request(Method::POST, self.url.as_str()), self.key.clone()?);
        let call = Call { url: &self.url, settings, key: key.as_deref(), messages: &chat.messages, schema };
        let (request, mut body) = (self.dialect.request)(request, call);
        for (name, value) in settings.parameters.iter().chain(&chat.parameters) {
            match (&mut body[name], value) {
                (Value::Object(ours), Value::Object(theirs)) => ours.extend(theirs.clone()),
                (slot, _) => *slot = value.clone(),
            }
        }
        let reply = self.service.send(request.json(&body)).await?;
        let (mut completion, tokens) = (self.dialect.read)(&self.service, &reply)?;
        completion.usage.latency_ms = Some(reply.latency.as_secs_f64() * 1e3);
        Ok((completion, tokens))
    }
}

/// The count at `pointer` in a reply's `usage`, any part of which a server may leave out.
pub fn count(usage: &Value, pointer: &str) -> Option<u32> {
    usage.pointer(pointer)?.as_u64()?.try_into().ok()
}
