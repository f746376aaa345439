//! `flipside langfuse`, against a server on loopback. With FLIPSIDE_CORPUS, every request and reply of
//! these tests is also checked against Langfuse's OpenAPI document.

mod cases;
mod connection;
mod experiments;
mod labels;
mod privacy;
mod prompts;
mod server;
mod spec;

use std::process::Command;

use serde_json::Value;

use self::server::{PUBLIC_KEY, SECRET_KEY, Server};
use crate::support::{Output, Project};

/// A project whose app is `shop`, and its Langfuse.
struct Linked {
    project: Project,
    server: Server,
}

impl Linked {
    fn new() -> Self {
        let project = Project::new();
        project.write("flipside.toml", "[apps.shop]\n");
        Self { project, server: Server::start() }
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = self.project.command(&[&["langfuse"], args].concat());
        command.env("LANGFUSE_BASE_URL", self.server.url()).env_remove("LANGFUSE_HOST");
        command.env("LANGFUSE_PUBLIC_KEY", PUBLIC_KEY).env("LANGFUSE_SECRET_KEY", SECRET_KEY);
        command
    }

    #[track_caller]
    fn run(&self, args: &[&str], code: i32) -> Output {
        let output = Output::from(self.command(args).output().unwrap());
        assert_eq!(self.server.state().faults, Vec::<String>::new());
        assert_eq!(output.code, code, "{args:?}: {}{}", output.stdout, output.stderr);
        output
    }

    #[track_caller]
    fn json(&self, args: &[&str]) -> Value {
        self.run(&[args, &["--json"]].concat(), 0).json()
    }

    /// Runs a command that must write nothing on either side, and gives what it prints.
    #[track_caller]
    fn idle(&self, args: &[&str], code: i32) -> String {
        let state = || (self.server.state().writes, self.project.workbench().version().unwrap());
        let before = state();
        let output = self.run(args, code);
        assert_eq!(state(), before, "{args:?} wrote something");
        output.stdout + &output.stderr
    }

    #[track_caller]
    fn import_cases(&self, cases: impl IntoIterator<Item = Value>) {
        self.project.write_jsonl("cases.jsonl", cases);
        self.project.json(&["import", "--kind", "cases", "cases.jsonl"]);
    }
}

#[track_caller]
fn assert_says(text: &str, words: &str) {
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(text.contains(words), "{words:?} is not in {text:?}");
}
