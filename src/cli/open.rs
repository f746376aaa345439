//! `open`, which starts the workbench.

use std::{
    env,
    io::{self, IsTerminal},
    path::{Path, PathBuf},
};

use clap::{Args, ColorChoice, Subcommand};

use super::{
    Context, Exit,
    args::{Reading, RunAndBaseline},
};
use crate::{Result, import::Keep, present, tui};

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
    #[command(flatten)]
    look: Look,
}

#[derive(Args, Default)]
#[command(next_help_heading = "The workbench")]
pub struct Look {
    /// auto, dark, light, colorblind, terminal, mono, or a theme file [env: FLIPSIDE_THEME]
    #[arg(long, value_name = "NAME")]
    theme: Option<String>,
    /// Leave the mouse to the terminal [env: FLIPSIDE_NO_MOUSE]
    #[arg(long)]
    no_mouse: bool,
}

impl Look {
    /// The variables are read here because `flipside` with no command parses none of these flags.
    pub fn options(self, color: ColorChoice) -> tui::Options {
        let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
        let colour = match color {
            ColorChoice::Auto => self.theme.is_some() || variable("NO_COLOR").is_none(),
            choice => choice == ColorChoice::Always,
        };
        let theme = self.theme.or_else(|| variable("FLIPSIDE_THEME")).unwrap_or_else(|| "auto".into());
        tui::Options { theme, colour, mouse: !self.no_mouse && variable("FLIPSIDE_NO_MOUSE").is_none() }
    }
}

impl Default for Command {
    fn default() -> Self {
        Self::Open(Open::default())
    }
}

impl Command {
    pub fn with_look(look: Look) -> Self {
        Self::Open(Open { look, ..Open::default() })
    }

    pub fn run(self, context: &Context) -> Result<Exit> {
        let Self::Open(Open { mut runs, reading, look }) = self;
        let comparison = match (runs.pop(), runs.pop()) {
            (None, _) => None,
            (Some(file), None)
                if Path::new(&file).is_file() && crate::workbench::bundle::names_in(&file).1.is_none() =>
            {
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
        if io::stdout().is_terminal() && !context.global.json {
            let app = context.app().map(|app| context.workbench.app(Some(app))).transpose()?;
            let options = look.options(context.global.color);
            return tui::run(context.workbench.clone(), tui::Start { comparison, app }, options)
                .map(|()| Exit::Success);
        }
        // With no terminal to draw on, the first screen is printed.
        match comparison {
            Some(comparison) => {
                context.answer(&present::gate::json(&comparison), || present::gate::document(&comparison))
            }
            None => overview(context),
        }
    }
}

/// Prints each app's newest run.
pub fn overview(context: &Context) -> Result<Exit> {
    let latest: Vec<_> = context.workbench.overview()?.into_iter().map(|app| app.latest).collect();
    context.answer(&latest, || present::Document::of(present::runs::table(&latest)))
}
