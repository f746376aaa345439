//! Commands that change what is in production, and those that let an agent work towards it.

mod agents;
mod model;
mod prompt;

use std::io::{IsTerminal, Write};

use clap::Subcommand;

use super::{Context, Exit, print};
use crate::{Error, Result, present::Document};

#[derive(Subcommand)]
pub enum Command {
    /// Keep versions of an app's prompt, and promote one that has earned it
    #[command(subcommand)]
    Prompt(prompt::Command),
    /// List the model registry, and point a name at another model
    #[command(subcommand)]
    Model(model::Command),
    /// Serve the workspace to an agent over the Model Context Protocol, on stdin and stdout
    Mcp(agents::Mcp),
    /// Have a model edit and rerun the prompt until a criterion clears its bar
    Improve(agents::Improve),
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Exit> {
        match self {
            Self::Prompt(command) => command.run(context),
            Self::Model(command) => command.run(context),
            Self::Mcp(command) => command.run(context),
            Self::Improve(command) => command.run(context),
        }
    }
}

/// Shows what is at stake on stderr, since stdout is for the outcome.
fn review(document: &Document) {
    print::document(&mut anstream::stderr(), document).ok();
}

fn confirm(context: &Context, question: &str, is_given: bool) -> Result<()> {
    if is_given {
        return Ok(());
    }
    if !std::io::stdin().is_terminal() {
        return Err(Error::new("a person must approve this, and there is no terminal to ask on")
            .hint("Run it in a terminal, or add --yes once you have read the above."));
    }
    write!(std::io::stderr(), "\n{question} [y/N] ").ok();
    // Read on another thread, so that Ctrl-C is noticed.
    let (typed, answers) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        typed.send(std::io::stdin().lines().next().and_then(Result::ok).unwrap_or_default())
    });
    loop {
        context.progress.check()?;
        if let Ok(answer) = answers.recv_timeout(std::time::Duration::from_millis(50)) {
            let is_yes = ["y", "yes"].contains(&&*answer.trim().to_lowercase());
            return is_yes.then_some(()).ok_or_else(|| Error::new("not approved, so nothing was changed"));
        }
    }
}
