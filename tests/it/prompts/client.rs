//! A small MCP client, written from the protocol's specification.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Child, ChildStdout, Stdio},
};

use serde_json::{Value, json};

use crate::support::Project;

pub struct Client {
    server: Child,
    replies: BufReader<ChildStdout>,
    /// What a stateless client sends with each request.
    meta: Option<Value>,
    /// Everything that the server has said.
    pub transcript: String,
}

impl Client {
    fn start(project: &Project, flags: &[&str], meta: Option<Value>) -> Self {
        let mut command = project.command(&[&["mcp"], flags].concat());
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self {
            replies: BufReader::new(server.stdout.take().unwrap()),
            server,
            meta,
            transcript: String::new(),
        }
    }

    pub fn stateless(project: &Project, flags: &[&str]) -> Self {
        let meta = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {},
            "io.modelcontextprotocol/clientInfo": { "name": "test", "version": "1" },
        });
        Self::start(project, flags, Some(meta))
    }

    pub fn with_handshake(project: &Project) -> Self {
        let mut client = Self::start(project, &[], None);
        let hello = json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": { "name": "test", "version": "1" } });
        assert_eq!(client.request("initialize", hello)["serverInfo"]["name"], "flipside");
        client.send(&json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
        client
    }

    fn send(&mut self, message: &Value) {
        writeln!(self.server.stdin.as_mut().unwrap(), "{message}").unwrap();
    }

    #[track_caller]
    pub fn request(&mut self, method: &str, mut params: Value) -> Value {
        self.meta.iter().for_each(|meta| params["_meta"] = meta.clone());
        self.send(
            &json!({ "jsonrpc": "2.0", "id": self.transcript.len(), "method": method, "params": params }),
        );
        let mut line = String::new();
        self.replies.read_line(&mut line).unwrap();
        self.transcript += &line;
        let reply: Value = serde_json::from_str(&line).unwrap();
        reply.get("result").unwrap_or_else(|| panic!("{reply}")).clone()
    }

    #[track_caller]
    pub fn try_call(&mut self, tool: &str, arguments: Value) -> Result<Value, String> {
        let result = self.request("tools/call", json!({ "name": tool, "arguments": arguments }));
        match result["isError"].as_bool() {
            Some(true) => Err(result["content"][0]["text"].as_str().unwrap().into()),
            _ => Ok(result["structuredContent"].clone()),
        }
    }

    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.try_call(tool, arguments).unwrap()
    }

    #[track_caller]
    pub fn refusal(&mut self, tool: &str, arguments: Value) -> String {
        self.try_call(tool, arguments).unwrap_err()
    }

    /// Starts a full run, and follows it to its end.
    #[track_caller]
    pub fn run(&mut self, version: &str) -> Value {
        let run_id = self.call("start_run", json!({ "version": version }))["run_id"].clone();
        loop {
            let followed = self.call("follow_run", json!({ "run_id": run_id }));
            if followed["status"] != "running" {
                return followed;
            }
        }
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        drop(self.server.stdin.take());
        let status = self.server.wait().unwrap();
        assert!(status.success() || std::thread::panicking(), "the server ended with {status}");
    }
}
