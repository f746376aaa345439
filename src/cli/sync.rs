//! `sync`.

use clap::Subcommand;

use super::{Context, Exit};
use crate::{
    Result,
    model::Time,
    present,
    remote::{Access, Remote},
    workbench::sync::{Extent, Options},
};

#[derive(Subcommand)]
pub enum Command {
    /// Merge the workspace with a bucket or a shared folder. With --app, only that app is fetched
    Sync {
        /// s3://BUCKET/PREFIX, or a folder
        #[arg(value_name = "URL")]
        address: String,
        /// Fetch no older history than this date or age (7d), but always the golden set, and the baseline with its history
        #[arg(long, value_name = "WHEN", value_parser = Time::at_or_ago)]
        since: Option<Time>,
        /// The address of an S3-compatible server. AWS_ENDPOINT_URL sets it too
        #[arg(long, value_name = "URL")]
        endpoint: Option<String>,
        /// Use this profile of ~/.aws/credentials
        #[arg(long, value_name = "NAME")]
        profile: Option<String>,
        /// With no other credentials, ask the cloud's metadata server for this machine's
        #[arg(long)]
        instance_role: bool,
        /// Fetch, and write nothing to the remote. It needs only read access
        #[arg(long)]
        pull_only: bool,
        /// Start a remote in a folder that does not exist yet, or start an app on the remote
        #[arg(long, conflicts_with_all = ["pull_only", "dry_run"])]
        new: bool,
        /// Only say what the purges made here would remove from the remote
        #[arg(long, conflicts_with = "yes")]
        dry_run: bool,
        /// Do not ask before a purge by date removes data that this workspace never had
        #[arg(long, short)]
        yes: bool,
    },
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let Self::Sync { address, since, endpoint, profile, instance_role, pull_only, new, dry_run, yes } =
            self;
        let access = Access { endpoint, profile, ask_metadata_server: instance_role };
        let remote = Remote::open(&address, &access, new)?;
        let options = Options { app: context.app().map(Into::into), since, pull_only, is_new: new };
        let reach = |extent| {
            context.working(|progress| context.workbench.reach_on(&remote, &options, extent, progress))
        };
        if dry_run {
            let reach = reach(Extent::Whole)?;
            return context.answer(&reach, || present::upkeep::remote_reach(&reach));
        }
        if !pull_only {
            let unseen = reach(Extent::Unseen)?;
            if !unseen.removal.is_empty() {
                context.confirm(&present::upkeep::unseen_reach(&unseen), yes)?;
            }
        }
        let synced = context.working(|progress| context.workbench.sync(&remote, &options, progress))?;
        context.answer(&synced, || present::upkeep::synced(&synced))?;
        synced.fault().map_or(Ok(Exit::Success), Err)
    }
}
