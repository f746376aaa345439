//! `open`, which starts the workbench.

use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};

use super::{
    Context, Exit,
    args::{Reading, RunAndBaseline},
};
use crate::{Result, import::Keep, present};

#[derive(Subcommand)]
pub enum Command {
    /// Open the workbench, on a run or on a pair of runs if you name them
    #[command(override_usage = "flipside open [OPTIONS] [[BASELINE] RUN]")]
    Open(Open),
}

#[derive(Args, Default)]
pub struct Open {
    /// Each a run id, the start of one, `latest`, or a result file
    #[arg(value_name = "RUN", num_args = 0..=2)]
    runs: Vec<String>,
    #[command(flatten)]
    reading: Reading,
}

impl Default for Command {
    fn default() -> Self {
        Self::Open(Open::default())
    }
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let Self::Open(Open { mut runs, reading }) = self;
        let comparison = match (runs.pop(), runs.pop()) {
            (None, _) => None,
            (Some(file), None) if Path::new(&file).is_file() => {
                match &context.browse(&[PathBuf::from(file)], reading)?[..] {
                    [only] => Some(context.workbench.compare(only.clone(), None)?),
                    _ => None,
                }
            }
            (Some(run), baseline) => {
                Some(context.compare(RunAndBaseline { run, baseline, reading }, Keep::Text)?)
            }
        };
        context.release_signals();
        // With no terminal to draw on, the first screen is printed.
        match comparison {
            Some(comparison) => {
                context.answer(&present::gate::json(&comparison), || present::gate::document(&comparison))
            }
            None => {
                let latest: Vec<_> =
                    context.workbench.overview()?.into_iter().map(|app| app.latest).collect();
                context.answer(&latest, || present::Document::of(present::runs::table(&latest)))
            }
        }
    }
}
