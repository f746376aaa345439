//! Runs, against programs and loopback servers that count their calls.

mod cache;
mod checks;
mod costs;
mod faults;
mod interrupts;
mod limits;
mod models;
mod providers;
mod reruns;
mod runs;
mod screens;
mod secrets;
mod workers;

use std::process::Command;

use flipside::{Progress, net};
use serde_json::{Value, json};
use wiremock::{Mock, MockServer, Request, ResponseTemplate, matchers::any};

use crate::support::Project;

pub struct Server(MockServer);

impl Server {
    /// `answer` is given each request's JSON.
    pub fn new(answer: impl Fn(&Value) -> ResponseTemplate + Send + Sync + 'static) -> Self {
        let respond = move |request: &Request| answer(&request.body_json().unwrap());
        Self(wait(async {
            let server = MockServer::builder().start().await;
            Mock::given(any()).respond_with(respond).mount(&server).await;
            server
        }))
    }

    /// An app that answers with its input, which is what [`cases`] expect.
    pub fn echo() -> Self {
        Self::new(|request| output(&request["input"]))
    }

    pub fn url(&self) -> String {
        self.0.uri()
    }

    pub fn requests(&self) -> Vec<Request> {
        wait(self.0.received_requests()).unwrap()
    }

    pub fn bodies(&self) -> Vec<Value> {
        self.requests().iter().map(|request| request.body_json().unwrap()).collect()
    }

    pub fn calls(&self) -> usize {
        self.requests().len()
    }

    pub fn target(&self) -> String {
        format!("target = {{ url = \"{}\" }}\ncache = true\n", self.url())
    }
}

fn wait<T>(work: impl Future<Output = T>) -> T {
    net::block_on(&Progress::default(), async { Ok(work.await) }).unwrap()
}

pub fn reply(body: Value) -> ResponseTemplate {
    ResponseTemplate::new(200).set_body_json(body)
}

/// An error as OpenAI's API writes one.
pub fn refusal(status: u16, code: &str) -> ResponseTemplate {
    ResponseTemplate::new(status).set_body_json(json!({ "error": { "message": "Refused.", "code": code } }))
}

pub fn output(value: impl serde::Serialize) -> ResponseTemplate {
    reply(json!({ "output": value }))
}

/// A reply of OpenAI's chat completions.
pub fn completion(content: &str) -> ResponseTemplate {
    let choice = json!({ "message": { "content": content }, "finish_reason": "stop" });
    reply(
        json!({ "model": "m-1", "choices": [choice], "usage": { "prompt_tokens": 2500, "completion_tokens": 200 } }),
    )
}

/// A registry entry `grader` at 1 and 5 USD a million, and a judge `tone` that uses it.
pub fn judge(server: &Server, rubric: &str) -> String {
    let model = format!("model = 'm-1'\nbase_url = '{}'\nprice_in = 1\nprice_out = 5", server.url());
    format!("[models.grader]\n{model}\n[judges.tone]\nmodel = 'grader'\nrubric = '{rubric}'\n")
}

/// `c1`, `c2` and so on, each of which expects its own input.
pub fn cases(count: usize) -> Vec<Value> {
    let case = |number| json!({ "case_id": format!("c{number}"), "input": format!("q{number}"), "expected": format!("q{number}") });
    (1..=count).map(case).collect()
}

/// `settings` start under `[apps.shop]`.
pub fn shop(settings: &str, cases: Vec<Value>) -> Project {
    let project = Project::new();
    configure(&project, settings);
    set_cases(&project, cases);
    project
}

pub fn configure(project: &Project, settings: &str) {
    project.write("flipside.toml", format!("[apps.shop]\n{settings}"));
}

pub fn set_cases(project: &Project, cases: Vec<Value>) {
    let file = project.write_jsonl("cases.jsonl", cases);
    project.json(&["import", "--kind", "cases", "cases.jsonl"]);
    std::fs::remove_file(file).unwrap();
}

pub fn git(project: &Project, arguments: &[&str]) -> String {
    let mut git = Command::new("git");
    git.args(["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "init.defaultBranch=main"]);
    git.env("GIT_CONFIG_GLOBAL", "/dev/null").current_dir(project.path(""));
    let output = git.args(arguments).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().trim().into()
}

pub fn commit(project: &Project) {
    git(project, &["init"]);
    git(project, &["add", "--all"]);
    git(project, &["commit", "--allow-empty", "--message", "A change"]);
}

/// A case's first attempt in the newest run that has it.
pub fn attempt(project: &Project, case_id: &str) -> Value {
    project.json(&["case", case_id])["runs"][0]["attempts"][0].take()
}

#[track_caller]
pub fn assert_says(text: impl ToString, words: &str) {
    let text = text.to_string();
    assert!(text.contains(words), "expected {words:?} in {text}");
}

pub fn has_ended(pid: &str) -> bool {
    let state = Command::new("ps").args(["-o", "stat=", "-p", pid]).output();
    matches!(state.unwrap().stdout.trim_ascii(), [] | [b'Z', ..])
}
