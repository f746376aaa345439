//! `sync`.

use clap::Subcommand;

use super::{Context, Exit};
use crate::{
    Result,
    model::Time,
    present,
    remote::{Access, Remote},
    workbench::sync::Limits,
};

#[derive(Subcommand)]
pub enum Command {
    /// Merge the workspace with a bucket or a shared folder. With --app, only that app is fetched
    Sync {
        /// s3://BUCKET/PREFIX, or a folder
        #[arg(value_name = "URL")]
        address: String,
        /// Fetch no older history than this date or age (7d), but always the baseline and golden set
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
    },
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let Self::Sync { address, since, endpoint, profile, instance_role } = self;
        let remote =
            Remote::open(&address, &Access { endpoint, profile, ask_metadata_server: instance_role })?;
        let limits = Limits { app: context.app().map(Into::into), since };
        let synced = context.working(|progress| context.workbench.sync(&remote, &limits, progress))?;
        context.answer(&synced, || present::upkeep::synced(&synced))?;
        synced.fault().map_or(Ok(Exit::Success), Err)
    }
}
