//! `doctor` and `purge`.

mod confirm;

use clap::{ArgGroup, Args, Subcommand};
use serde::Serialize;
use serde_json::json;

use super::{Context, Exit};
use crate::{
    Error, Result,
    model::Time,
    present,
    store::{Removal, tables::Purge},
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
    /// A production trace, with its scores, its labels and the cases made from it
    #[arg(long, value_name = "TRACE_ID", group = "what")]
    trace: Vec<String>,
    /// Everything from before this date (in UTC) or age (90d, 6mo), but golden sets and prompts
    #[arg(long, value_name = "WHEN", group = "what", value_parser = Time::at_or_ago)]
    before: Option<Time>,
    /// Call off the newest purge that no sync has sent. The next sync brings back what the remote has
    #[arg(long, group = "what", conflicts_with_all = ["runs", "trace", "before", "dry_run"])]
    withdraw: bool,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
    /// Only say what would be removed
    #[arg(long, conflicts_with = "yes")]
    dry_run: bool,
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Exit> {
        match self {
            Self::Doctor { set_aside } => doctor(context, set_aside),
            Self::Purge(args) if args.withdraw => withdraw(context),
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
        .hint("Restore those files from a copy, or give their data up with `flipside doctor --set-aside`."))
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
    let plan = context.working(|progress| context.workbench.plan_purge(&purge, progress))?;
    let reach = present::upkeep::reach(&purge, &plan.removal);
    if args.dry_run {
        return context
            .answer(&Answer { removed: false, before: purge.before, removal: &plan.removal }, || reach);
    }
    // With nothing to remove here it is still recorded, since the remote may hold what it names.
    context.confirm(&reach, args.yes)?;
    let removal = context.working(|progress| context.workbench.purge(plan, progress))?;
    let answer = Answer { removed: !removal.is_empty(), before: purge.before, removal: &removal };
    context.answer(&answer, || present::upkeep::purged(&removal))?;
    match removal.out_of_reach.first() {
        Some(why) => {
            Err(Error::new(why).hint("Remove the purged cases from that file by hand. The rest is gone."))
        }
        None => Ok(Exit::Success),
    }
}

#[derive(Serialize)]
struct Answer<'a> {
    removed: bool,
    before: Option<Time>,
    #[serde(flatten)]
    removal: &'a Removal,
}

fn withdraw(context: &Context) -> Result<Exit> {
    let at = context.workbench.withdraw_purge()?;
    let changed = context.workbench.sets_changed_since(at)?;
    context.answer(&json!({ "withdrawn": at, "sets_changed_since": changed }), || {
        present::upkeep::withdrawn(at, &changed)
    })
}
