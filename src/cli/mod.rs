//! The command line. A module for each group of commands: it parses, calls the workbench, and prints.

mod args;
mod context;
mod decisions;
mod demo;
mod export;
mod golden;
mod harness;
mod import;
mod init;
mod inspect;
mod interrupt;
mod judge;
mod langfuse;
pub mod manual;
mod online;
mod open;
mod print;
mod prompts;
mod review;
mod run;
mod serve;
mod sql;
mod sync;
mod upkeep;

use std::process::ExitCode;

use args::Global;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use context::Context;

use crate::{
    Result,
    error::{ErrorKind, panic_is_caught},
};

/// A terminal workbench for LLM eval results. With no command, it opens the workbench.
#[derive(Parser)]
#[command(name = "flipside", version, max_term_width = 100)]
#[command(
    after_help = "RUN is a run id, the start of one, `latest`, or a result file (FILE#NAME picks one of its runs)."
)]
pub struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    global: Global,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Open(open::Command),
    #[command(flatten)]
    Demo(demo::Command),
    #[command(flatten)]
    Import(import::Command),
    #[command(flatten)]
    Inspect(inspect::Command),
    #[command(flatten)]
    Decisions(decisions::Command),
    #[command(flatten)]
    Run(run::Command),
    #[command(flatten)]
    Init(init::Command),
    #[command(flatten)]
    Online(online::Command),
    #[command(flatten)]
    Harness(harness::Command),
    #[command(flatten)]
    Sql(sql::Command),
    #[command(flatten)]
    Review(review::Command),
    #[command(flatten)]
    Judge(judge::Command),
    #[command(flatten)]
    Export(export::Command),
    #[command(flatten)]
    Prompts(prompts::Command),
    #[command(flatten)]
    Golden(golden::Command),
    #[command(flatten)]
    Serve(serve::Command),
    #[command(flatten)]
    Sync(sync::Command),
    #[command(flatten)]
    Langfuse(langfuse::Command),
    #[command(flatten)]
    Upkeep(upkeep::Command),
    #[command(flatten)]
    Manual(manual::Command),
}

/// What a command that ran to its end found.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Exit {
    Success,
    /// Only for commands that check something.
    CheckFailed,
}

impl Exit {
    fn of_check(passed: bool) -> Self {
        if passed { Self::Success } else { Self::CheckFailed }
    }
}

fn run() -> Result<Exit> {
    let matches = Cli::command().get_matches();
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let name = matches.subcommand_name().unwrap_or("open");
    // The workbench owns the terminal, so nothing else may write to it.
    if !["open", "demo"].contains(&name) {
        crate::store::send_notices_to(print::note);
    }
    let mut context = Context::new(cli.global, name)?;
    let exit = match cli.command.unwrap_or_else(|| Command::Open(open::Command::default())) {
        Command::Open(command) => command.run(&context),
        Command::Demo(command) => command.run(&mut context),
        Command::Import(command) => command.run(&context),
        Command::Inspect(command) => command.run(&context),
        Command::Decisions(command) => command.run(&context),
        Command::Run(command) => command.run(&context),
        Command::Init(command) => command.run(&context),
        Command::Online(command) => command.run(&context),
        Command::Harness(command) => command.run(&context),
        Command::Sql(command) => command.run(&context),
        Command::Review(command) => command.run(&context),
        Command::Judge(command) => command.run(&context),
        Command::Export(command) => command.run(&context),
        Command::Prompts(command) => command.run(&context),
        Command::Golden(command) => command.run(&context),
        Command::Serve(command) => command.run(&context),
        Command::Sync(command) => command.run(&context),
        Command::Manual(command) => command.run(),
        Command::Langfuse(command) => command.run(&context),
        Command::Upkeep(command) => command.run(&context),
    }?;
    if context.owes_an_export() { Err(export::refusal(name)) } else { Ok(exit) }
}

pub fn main() -> ExitCode {
    let report_panic = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !panic_is_caught() {
            report_panic(panic);
        }
    }));
    match run() {
        Ok(Exit::Success) => ExitCode::SUCCESS,
        Ok(Exit::CheckFailed) => ExitCode::from(1),
        Err(error) if error.kind == ErrorKind::ClosedPipe => ExitCode::SUCCESS,
        Err(error) => {
            print::error(&error);
            ExitCode::from(if error.kind == ErrorKind::Cancelled { interrupt::EXIT_CODE } else { 2 })
        }
    }
}
