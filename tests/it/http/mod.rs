//! The HTTP API, against the real server on loopback.

mod guards;
mod runs;
mod traces;

use std::{
    io::BufReader,
    process::{Child, Stdio},
};

use flipside::{Progress, net};
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use crate::support::Project;

struct Api {
    child: Child,
    url: String,
    token: String,
    client: reqwest::Client,
}

impl Api {
    fn start(project: &Project, flags: &[&str]) -> Self {
        let mut command = project.command(&[&["serve", "--listen", "127.0.0.1:0", "--json"], flags].concat());
        let mut child = command.env_remove("FLIPSIDE_TOKEN").stdout(Stdio::piped()).spawn().unwrap();
        let printed = serde_json::Deserializer::from_reader(BufReader::new(child.stdout.take().unwrap()));
        let started: Value = printed.into_iter().next().unwrap().unwrap();
        let [url, token] = ["url", "token"].map(|key| started[key].as_str().unwrap().to_owned());
        net::install_cryptography();
        Self {
            child,
            url,
            token,
            client: reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap(),
        }
    }

    fn anonymous(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("{}{path}", self.url))
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.anonymous(method, path).bearer_auth(&self.token)
    }

    #[track_caller]
    fn get(&self, path: &str) -> (u16, Value) {
        documented("get", path, send(self.request(Method::GET, path)).unwrap())
    }

    #[track_caller]
    fn post(&self, path: &str, body: Value) -> (u16, Value) {
        documented("post", path, send(self.request(Method::POST, path).json(&body)).unwrap())
    }

    fn signal(&self, signal: rustix::process::Signal) {
        rustix::process::kill_process(rustix::process::Pid::from_child(&self.child), signal).unwrap();
    }
}

impl Drop for Api {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

fn send(request: RequestBuilder) -> reqwest::Result<(u16, Value)> {
    let exchange = async {
        let reply = request.send().await?;
        Ok((reply.status().as_u16(), reply.json().await?))
    };
    net::block_on(&Progress::default(), async { Ok(exchange.await) }).unwrap()
}

/// Checks the reply against what the OpenAPI document promises for its route and status.
#[track_caller]
fn documented(method: &str, path: &str, (status, body): (u16, Value)) -> (u16, Value) {
    let document = flipside::http::openapi();
    let parts: Vec<_> = path.split('?').next().unwrap().split('/').collect();
    let fits = |route: &str| {
        route.split('/').count() == parts.len()
            && route.split('/').zip(&parts).all(|(a, b)| a == *b || a.starts_with('{'))
    };
    let (_, route) = document["paths"].as_object().unwrap().iter().find(|(route, _)| fits(route)).unwrap();
    let schema = &route[method]["responses"][status.to_string()]["content"]["application/json"]["schema"];
    let schema = json!({ "allOf": [schema], "components": document["components"] });
    jsonschema::validator_for(&schema)
        .unwrap()
        .validate(&body)
        .unwrap_or_else(|fault| panic!("{fault} in {body}"));
    (status, body)
}

/// `qa` answers "yes" and is judged on saying so. It waits while a file `hold` exists.
fn project() -> Project {
    let project = Project::new();
    project.write(
        "app.sh",
        r#"cat >/dev/null; while [ -e hold ]; do sleep 0.02; done; echo '{"output": "yes"}'"#,
    );
    project.write(
        "flipside.toml",
        r#"
        [apps.qa]
        target = { command = ["sh", "app.sh"] }
        online.checks = [{ type = "contains", value = "yes", criterion = "agrees" }]
        "#,
    );
    project
}
