//! The rigs that `flipside.toml` can describe: a program, an HTTP endpoint, or a prompt and a model.

use std::time::Duration;

use reqwest::{
    Method,
    header::{CONTENT_TYPE, HeaderMap},
};
use serde_json::{Value, json};

use super::{
    Caching, Caller, Program, Rig, WorstCost,
    prompted::Prompted,
    protocol::{Candidate, Request, Response},
    secret_from,
};
use crate::{
    Error, Result,
    config::{AppConfig, Config, ModelConfig, TargetConfig},
    model::secrets,
    net::Service,
};

pub struct Target {
    definition: Value,
    kind: Kind,
}

enum Kind {
    /// With its time-out.
    Command(Caller, Duration),
    Http(Endpoint),
    Model(Box<Prompted>),
}

impl Target {
    /// `model` is the registry's entry for the candidate's model.
    pub fn new(
        config: &Config,
        app: &str,
        candidate: &Candidate,
        model: Option<&ModelConfig>,
    ) -> Result<Self> {
        let settings = config.app(app);
        let target = settings.target.as_ref().ok_or_else(|| {
            Error::new(format!("{app} has no target to run")).hint(format!(
                "Add target = {{ command = [\"python3\", \"app.py\"] }} under [apps.{app}] in flipside.toml. \
                 `flipside init` writes an example."
            ))
        })?;
        let kind = match target {
            TargetConfig::Command { command, worker, env } => {
                let program = Program::new(command, config.project()).with_env(env.clone());
                Kind::Command(Caller::new(program, *worker), settings.timeout_s.0)
            }
            TargetConfig::Http { url, headers, token_env } => {
                for (name, value) in headers {
                    secrets::remember_setting(name, value);
                }
                let headers =
                    headers.iter().map(|(name, value)| Some((name.parse().ok()?, value.parse().ok()?)));
                let headers = headers
                    .collect::<Option<HeaderMap>>()
                    .ok_or_else(|| Error::new(format!("a header of {app}'s target cannot be sent")))?;
                Kind::Http(Endpoint::new(settings, url, headers, token_env.as_deref())?)
            }
            TargetConfig::Model(name) => {
                let name = candidate.model.as_ref().unwrap_or(name);
                let model = model.map_or_else(|| super::model::registered(config, name), Ok)?;
                Kind::Model(Box::new(Prompted::new(config, settings, model.clone(), candidate)?))
            }
        };
        Ok(Self { definition: json!(target), kind })
    }
}

impl Rig for Target {
    type Output = Response;

    async fn run(&self, request: Request<'_>) -> Result<Response> {
        match &self.kind {
            Kind::Command(caller, timeout) => {
                caller.call(&request.line()?, request.sandbox, ("the app", *timeout)).await
            }
            Kind::Http(endpoint) => endpoint.post(request).await,
            Kind::Model(prompted) => prompted.ask(request).await,
        }
    }

    fn convert(&self, response: Response) -> Result<Response> {
        Ok(response)
    }

    fn definition(&self) -> Value {
        self.definition.clone()
    }

    fn caching(&self) -> Caching {
        match &self.kind {
            Kind::Http(_) => Caching::WhenAsked,
            _ if self.caller().is_some() => Caching::WithEnvironment,
            _ => Caching::Always,
        }
    }

    fn worst_cost(&self, request: Request<'_>) -> WorstCost {
        match &self.kind {
            Kind::Model(prompted) if let Ok(chat) = prompted.chat(request) => {
                prompted.client.worst_cost(&chat)
            }
            _ => WorstCost::Unknown,
        }
    }

    fn caller(&self) -> Option<&Caller> {
        match &self.kind {
            Kind::Command(caller, _) => Some(caller),
            Kind::Http(_) => None,
            Kind::Model(prompted) => prompted.client.caller(),
        }
    }

    fn keeps_time(&self) -> bool {
        true
    }

    fn tokens_in(&self, request: Request<'_>) -> Option<u32> {
        let Kind::Model(prompted) = &self.kind else { return None };
        Some(prompted.chat(request).ok()?.tokens())
    }

    fn check_ready(&self) -> Result<()> {
        match &self.kind {
            Kind::Command(caller, _) => caller.program().check_exists(),
            Kind::Http(endpoint) => endpoint.token.clone().map(drop),
            Kind::Model(prompted) => prompted.client.check_ready(),
        }
    }
}

struct Endpoint {
    service: Service,
    url: String,
    headers: HeaderMap,
    token: Result<Option<String>>,
}

impl Endpoint {
    fn new(app: &AppConfig, url: &str, headers: HeaderMap, token_env: Option<&str>) -> Result<Self> {
        let token = token_env.map(secret_from).transpose();
        let mut service = Service::new("the app", url)?.timeout(app.timeout_s.0).reporting_limits();
        if let Some(retries) = app.retries {
            service = service.retries(retries);
        }
        // An agent that failed half way has left its sandbox in use.
        let service = if app.agent { service.unrepeatable() } else { service };
        Ok(Self { service, url: url.into(), headers, token })
    }

    async fn post(&self, request: Request<'_>) -> Result<Response> {
        let mut post = self.service.request(Method::POST, &self.url).header(CONTENT_TYPE, "application/json");
        if let Some(token) = self.token.clone()? {
            post = post.bearer_auth(token);
        }
        let reply = self.service.send(post.headers(self.headers.clone()).body(request.line()?)).await?;
        if !reply.body.trim_ascii_start().starts_with(b"{") {
            // A list would otherwise be read as the fields in their order.
            self.service.json::<serde_json::Map<String, Value>>(&reply)?;
        }
        let mut response: Response = self.service.json(&reply)?;
        response.latency_ms.get_or_insert(reply.latency.as_secs_f64() * 1e3);
        Ok(response)
    }
}
