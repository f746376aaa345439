//! `open`, which starts the workbench.

use std::{
    env,
    io::{self, IsTerminal},
};

use clap::{Args, ColorChoice, Subcommand};

use super::{Context, Exit, args::Reading, print};
use crate::{
    Error, Result,
    error::ErrorKind,
    present, tui,
    workbench::opening::{Opened, Opening},
};

#[derive(Subcommand)]
pub enum Command {
    /// Open the workbench, on a run or on a pair of runs if you name them
    #[command(override_usage = "flipside open [OPTIONS] [[BASELINE] RUN]")]
    Open(Open),
}

#[derive(Args, Default)]
pub struct Open {
    /// Each a run id, the start of one, `latest`, a result file, or a folder of result files
    #[arg(value_name = "RUN", num_args = 0..=2)]
    runs: Vec<String>,
    /// Say what a file's columns mean before it opens, even if it could be read as it is
    #[arg(long, requires = "runs")]
    columns: bool,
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
        let Self::Open(Open { runs, columns, reading, look }) = self;
        let workbench = &context.workbench;
        let is_interactive = io::stdout().is_terminal() && !context.global.json;
        let opening = Opening { names: runs, selection: reading.selection(&context.global) };
        let file_to_map = || context.working(|progress| workbench.file_to_map(opening.clone(), progress));
        let mut start = tui::Start::default();
        if columns && !is_interactive {
            return Err(
                Error::new("--columns needs a terminal").hint("In a script, use --map and --pass-at.")
            );
        } else if columns {
            start.unmapped = Some(file_to_map()?);
        } else if !opening.names.is_empty() {
            match context.working(|progress| workbench.open_named(&opening, progress)) {
                Err(error) if is_interactive && error.kind == ErrorKind::NeedsMapping => {
                    start.unmapped = Some(file_to_map().map_err(|_| error)?);
                }
                opened => start.opened.insert(opened?).notes.iter().for_each(|note| print::note(note)),
            }
        }
        context.release_signals();
        if !is_interactive {
            return start.opened.map_or_else(|| overview(context), |opened| first_screen(opened, context));
        }
        // The app of a file that is still unread has no runs yet.
        let app = context.app().filter(|_| start.unmapped.is_none());
        start.app = app.map(|app| workbench.app(Some(app))).transpose()?;
        tui::run(workbench.clone(), start, look.options(context.global.color)).map(|()| Exit::Success)
    }
}

/// With no terminal to draw on, the gate or the list of runs is printed.
fn first_screen(opened: Opened, context: &Context) -> Result<Exit> {
    if let Some(comparison) = opened.comparison {
        return context.answer(&present::gate::json(&comparison), || present::gate::document(&comparison));
    }
    let mut runs = context.workbench.runs(None, usize::MAX)?.runs;
    runs.retain(|run| opened.run_ids.contains(&run.meta.run_id));
    context.answer(&runs, || present::Document::of(present::runs::table(&runs)))
}

/// Prints each app's newest run.
pub fn overview(context: &Context) -> Result<Exit> {
    let latest: Vec<_> = context.workbench.overview()?.into_iter().map(|app| app.latest).collect();
    context.answer(&latest, || present::Document::of(present::runs::table(&latest)))
}
