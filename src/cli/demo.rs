//! `demo`, and the hidden commands behind it.

use std::{
    io,
    path::{Path, PathBuf},
};

use clap::{Subcommand, ValueEnum};

use super::{Context, Exit, open, print};
use crate::{
    Result,
    demo::{
        self,
        apps::{self, App},
    },
    error::OrCannot,
    workbench::{Location, Workbench},
};

#[derive(Subcommand)]
pub enum Command {
    /// Open the workbench on synthetic sample data, in a scratch workspace unless you name one
    Demo {
        /// Load the data and print the overview, without opening the workbench
        #[arg(long)]
        no_ui: bool,
        #[command(flatten)]
        look: open::Look,
    },
    /// Be one of the demo's simulations: a JSON reply for each line of standard input
    #[command(hide = true)]
    Simulate { part: Part },
    /// Generate the sample data, in a folder that holds its configuration and prompts
    #[command(hide = true)]
    SampleData { folder: PathBuf },
}

#[derive(ValueEnum, Clone, Copy)]
pub enum Part {
    Vetting,
    Helpdesk,
    Scheduler,
    Judge,
    /// The model that edits prompts
    Author,
    /// The scheduler's reset command
    Rota,
}

impl Command {
    pub fn run(self, context: &mut Context) -> Result<Exit> {
        match self {
            Self::Demo { no_ui, look } => return show(context, no_ui, look),
            Self::Simulate { part } => {
                context.release_signals();
                simulate(part)?;
            }
            Self::SampleData { folder } => {
                context.working(|progress| demo::story::write(&folder, progress))?
            }
        }
        Ok(Exit::Success)
    }
}

fn show(context: &mut Context, no_ui: bool, look: open::Look) -> Result<Exit> {
    let scratch = context.global.workspace.is_none().then(demo::scratch).transpose()?;
    let root = scratch.as_ref().map_or(context.workbench.root(), |folder| folder.path()).to_owned();
    let configuration = context.working(|progress| demo::load::load(&root, progress))?;
    let config = if scratch.is_some() { Some(configuration) } else { context.global.config.clone() };
    context.workbench = Workbench::open(&Location { workspace: Some(root), config })?.into();
    if !no_ui {
        return open::Command::with_look(look).run(context);
    }
    let exit = open::overview(context)?;
    print::note(&match &context.global.workspace {
        None => "This synthetic data was not kept. To keep it: flipside demo --no-ui --workspace DIR".into(),
        Some(workspace) => format!(
            "The data is synthetic. Next: flipside gate pr-482 --workspace {}",
            shlex::try_quote(&workspace.to_string_lossy()).unwrap_or_default()
        ),
    });
    Ok(exit)
}

fn simulate(part: Part) -> Result<()> {
    let respond: fn(_) -> _ = match part {
        Part::Vetting => |request| App::Vetting.respond(request),
        Part::Helpdesk => |request| App::Helpdesk.respond(request),
        Part::Scheduler => |request| App::Scheduler.respond(request),
        Part::Judge => apps::judge::respond,
        Part::Author => apps::author::respond,
        Part::Rota => {
            let sandbox = std::env::var_os("FLIPSIDE_SANDBOX")
                .ok_or_else(|| crate::Error::new("there is no sandbox to reset"))?;
            return apps::scheduler::reset(Path::new(&sandbox));
        }
    };
    apps::serve(io::stdin().lock(), io::stdout().lock(), respond)
        .or_cannot("answer", Path::new("standard input"))
}
