//! The demo's simulated apps and judge. They speak the target protocol, so the runner treats them as
//! it does any other app, and they answer from the request alone.

pub mod author;
pub mod helpdesk;
pub mod judge;
pub mod scheduler;
pub mod vetting;
pub mod week;
mod words;

use std::{
    io::{BufRead, Write},
    path::PathBuf,
    time::Duration,
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use strum::IntoStaticStr;
use words::Instructions;
use xxhash_rust::xxh3::xxh3_64;

use crate::model::Message;

/// How often a small model loses sight of an instruction.
const FORGETFULNESS: f64 = 0.45;
const BYTES_PER_TOKEN: usize = 4;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum App {
    Vetting,
    Helpdesk,
    Scheduler,
}

impl App {
    pub const ALL: [Self; 3] = [Self::Vetting, Self::Helpdesk, Self::Scheduler];

    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn answer(self, call: &Call) -> Result<Reply, String> {
        let reply = match self {
            Self::Vetting => vetting::assess(call)?,
            Self::Helpdesk => helpdesk::answer(call),
            Self::Scheduler => scheduler::act(call)?,
        };
        let read = json!([call.candidate.prompt, call.input, call.context, reply.context, reply.messages]);
        let tokens_out = tokens(&reply.output);
        let latency_ms = (40 + tokens_out) / if call.is_weak() { 2 } else { 1 };
        Ok(Reply { tokens_in: tokens(&read), tokens_out, latency_ms, ..reply })
    }

    /// Takes as long as its reply says, so that a run has progress to show.
    pub fn respond(self, request: Value) -> Result<Value, String> {
        let call = Call::deserialize(request).map_err(|cause| cause.to_string())?;
        let reply = self.answer(&call)?;
        std::thread::sleep(Duration::from_millis(reply.latency_ms.into()));
        Ok(json!(reply))
    }
}

/// A request. It leaves out the case's id, which no simulation may go by.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Call {
    pub repeat: u32,
    pub input: Value,
    pub context: Value,
    pub candidate: Candidate,
    pub sandbox: Option<PathBuf>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Candidate {
    pub prompt: Option<String>,
    pub model: Option<String>,
    pub commit: Option<String>,
    pub overrides: Value,
}

impl Call {
    fn text(&self) -> &str {
        self.input.as_str().unwrap_or_default()
    }

    fn instructions(&self) -> Instructions {
        Instructions::of(self.candidate.prompt.as_deref().unwrap_or_default())
    }

    fn is_weak(&self) -> bool {
        self.candidate.model.as_deref().is_some_and(|model| model.contains("small"))
    }

    fn retrieval_is_off(&self) -> bool {
        let setting = &self.candidate.overrides["retrieval"];
        setting == "off" || setting == "false" || setting == false
    }

    /// From 0 to 1, in place of a model's sampling: fixed for a request, and new with each repeat or commit.
    fn luck(&self, matter: &str) -> f64 {
        let commit = self.candidate.commit.as_deref().unwrap_or_default();
        let seed = format!("{matter}\n{}\n{}\n{commit}", self.text(), self.repeat);
        fastrand::Rng::with_seed(xxh3_64(seed.as_bytes())).f64()
    }

    fn forgets(&self, instruction: &str) -> bool {
        self.is_weak() && self.luck(&format!("forget {instruction}")) < FORGETFULNESS
    }
}

#[derive(Default, Serialize)]
pub struct Reply {
    pub output: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning: Option<String>,
    /// What was retrieved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub end_state: Option<Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub messages: Vec<Message>,
    pub tokens_in: u32,
    pub tokens_out: u32,
    pub latency_ms: u32,
}

impl Reply {
    fn of(output: impl Into<Value>) -> Self {
        Self { output: output.into(), ..Self::default() }
    }
}

fn tokens(text: &Value) -> u32 {
    text.to_string().len().div_ceil(BYTES_PER_TOKEN) as u32
}

/// Parses a TOML file that is compiled in.
pub fn built_in<T: DeserializeOwned>(text: &str) -> T {
    toml::from_str(text).expect("the demo's own files are valid")
}

/// Replies to each line of `requests` with one line, until they end.
pub fn serve(
    requests: impl BufRead,
    mut replies: impl Write,
    respond: impl Fn(Value) -> Result<Value, String>,
) -> std::io::Result<()> {
    for line in requests.lines() {
        let reply = serde_json::from_str(&line?).map_err(|cause| cause.to_string()).and_then(&respond);
        writeln!(replies, "{}", reply.unwrap_or_else(|problem| json!({"error": problem})))?;
        replies.flush()?;
    }
    Ok(())
}
