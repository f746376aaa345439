//! `doctor` and `purge`.

mod confirm;

use clap::{ArgGroup, Args, Subcommand};
use serde_json::json;

use super::{Context, Exit};
use crate::{
    Error, Result,
    model::Time,
    present::{self, Document},
    store::tables::Purge,
};

#[derive(Subcommand)]
pub enum Command {
    /// Verify every file of the workspace, and rebuild what can be rebuilt
    Doctor {
        /// Give up what cannot be read, keeping its files in the workspace's `damaged` folder
        #[arg(long)]
        set_aside: bool,
    },
    /// Remove runs, traces or everything older than a date from disk. It asks first
    Purge(PurgeArgs),
}

#[derive(Args)]
#[command(group(ArgGroup::new("what").required(true).multiple(true)))]
pub struct PurgeArgs {
    /// Whole run ids
    #[arg(value_name = "RUN_ID", group = "what")]
    runs: Vec<String>,
    /// A production trace, with its scores and labels
    #[arg(long, value_name = "TRACE_ID", group = "what", value_parser = an_id)]
    trace: Vec<String>,
    /// Everything from before this date (in UTC) or age (90d), but golden sets and prompts
    #[arg(long, value_name = "WHEN", group = "what", value_parser = Time::at_or_ago)]
    before: Option<Time>,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
    /// Only say what would be removed
    #[arg(long, conflicts_with = "yes")]
    dry_run: bool,
}

/// An unset shell variable gives an empty one.
fn an_id(text: &str) -> Result<String, &'static str> {
    if text.trim().is_empty() { Err("the id is empty") } else { Ok(text.into()) }
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Exit> {
        match self {
            Self::Doctor { set_aside } => doctor(context, set_aside),
            Self::Purge(args) => purge(context, args),
        }
    }
}

fn doctor(context: &Context, set_aside: bool) -> Result<Exit> {
    let checkup = context.working(|progress| context.workbench.doctor(set_aside, progress))?;
    context.answer(&checkup, || present::upkeep::checkup(&checkup))?;
    if checkup.is_healthy() {
        return Ok(Exit::Success);
    }
    Err(Error::new("some data cannot be read")
        .hint("Restore those files from a copy, or give their data up with `flipside doctor --set-aside`. Everything else still opens."))
}

fn purge(context: &Context, args: PurgeArgs) -> Result<Exit> {
    let only_app = context.app().map(|app| context.workbench.app(Some(app))).transpose()?;
    let purge = Purge {
        only_app,
        run_ids: args.runs,
        trace_ids: args.trace,
        before: args.before,
        at: Time::now(),
        ..Purge::default()
    };
    let mut removal = context.working(|progress| context.workbench.plan_purge(&purge, progress))?;
    // With nothing to remove here it is still recorded, since the remote may hold what it names.
    let goes_ahead = !args.dry_run;
    if goes_ahead {
        let what = present::upkeep::removal(&removal);
        let reach = format!("This removes {what} from disk, for good. A sync repeats the purge elsewhere.");
        context.confirm(&Document::default().sentence(reach), args.yes)?;
        removal = context.working(|progress| context.workbench.purge(&purge, progress))?;
    }
    let verb = if args.dry_run { "This would remove" } else { "Removed" };
    let answer = json!({ "removed": goes_ahead && !removal.is_empty(), "runs": removal.runs, "rows": removal.rows, "texts": removal.texts });
    context.answer(&answer, || {
        Document::default().sentence(format!("{verb} {}.", present::upkeep::removal(&removal)))
    })
}
