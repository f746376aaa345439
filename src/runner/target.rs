//! The rigs that `flipside.toml` can describe: a program, an HTTP endpoint, or a prompt and a model.

use reqwest::{
    Method,
    header::{CONTENT_TYPE, HeaderMap},
};
use serde_json::{Value, json};

use super::{
    Program, Rig, Template,
    caller::Caller,
    model::{Chat, ModelClient, message},
    protocol::{Candidate, Request, Response, text_of, value_of},
    secret_from,
};
use crate::{
    Error, Result,
    config::{AppConfig, Config, ModelConfig, TargetConfig, Timeout},
    model::{Message, Payload},
    net::Service,
};

pub struct Target {
    definition: Value,
    kind: Kind,
}

enum Kind {
    Command(Caller),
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
                Kind::Command(Caller::new(program, *worker))
            }
            TargetConfig::Http { url, headers, token_env } => {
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
            Kind::Command(caller) => {
                caller.call(&request.line()?, request.sandbox, Response::check_is_an_answer).await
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

    fn keeps_time(&self) -> bool {
        !matches!(self.kind, Kind::Command(_))
    }

    fn tokens_in(&self, request: Request<'_>) -> Option<u32> {
        let Kind::Model(prompted) = &self.kind else { return None };
        Some(prompted.chat(request).ok()?.tokens())
    }

    fn check_ready(&self) -> Result<()> {
        match &self.kind {
            Kind::Command(caller) => caller.program().check_exists(),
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
        let in_headers = headers.values().filter_map(|value| value.to_str().ok()?.rsplit(' ').next());
        let secrets =
            in_headers.filter(|value| value.len() >= 8).chain(token.iter().flatten().map(String::as_str));
        let mut service =
            secrets.fold(Service::new("the app", url)?.timeout(app.timeout_s.0), Service::secret);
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
        response.error = response.error.map(|error| Payload::Text(self.service.redact(error.as_str())));
        Ok(response)
    }
}

struct Prompted {
    client: ModelClient,
    prompt: Option<Template>,
}

impl Prompted {
    fn new(config: &Config, app: &AppConfig, mut model: ModelConfig, candidate: &Candidate) -> Result<Self> {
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
    fn chat(&self, request: Request<'_>) -> Result<Chat> {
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

    async fn ask(&self, request: Request<'_>) -> Result<Response> {
        let completion = self.client.complete(&self.chat(request)?).await?;
        let about = [("reported_model", completion.reported_model), ("stopped_by", completion.stopped_by)];
        let about = about.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
        let response = Response {
            reasoning: completion.reasoning.map(Payload::Text),
            metadata: Payload::from_value(about),
            ..Response::text(completion.text)
        };
        Ok(response.with_usage(completion.usage))
    }
}

/// An input that is a list of `{role, content}`.
fn conversation(input: &Value) -> Option<Vec<Message>> {
    let turns = input.as_array().filter(|turns| !turns.is_empty())?.iter();
    turns.map(|turn| Some(message(turn["role"].as_str()?, turn["content"].as_str()?))).collect()
}
