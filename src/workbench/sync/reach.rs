//! What the purges that a remote has not heard of would remove from it. Nothing is changed.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::{
    Options, Round, Synced, next_batch,
    purges::may_reach,
    scrub::{Fetched, cut},
};
use crate::{
    Progress, Result,
    model::Time,
    remote::{ParcelName, Remote},
    store::{Record, Removal, tables::Purge},
    workbench::Workbench,
};

#[derive(Debug, Clone, Default, serde::Serialize)]
pub struct RemoteReach {
    /// The latest cutoff among the purges.
    pub before: Option<Time>,
    #[serde(flatten)]
    pub removal: Removal,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    Whole,
    /// What a purge by date takes that was never here, and so was not shown when it was made.
    Unseen,
}

impl Workbench {
    pub fn reach_on(
        &self,
        remote: &Remote,
        options: &Options,
        extent: Extent,
        progress: &Progress,
    ) -> Result<RemoteReach> {
        let mut waiting = self.purges()?;
        waiting.retain(|_, purge| extent == Extent::Whole || purge.before.is_some());
        if waiting.is_empty() {
            return Ok(RemoteReach::default());
        }
        let (turn, mut synced) = (self.store.lock_for_sync()?, Synced::default());
        let mut round = Round::new(self, remote, options, progress, &turn, &mut synced)?;
        waiting.retain(|key, _| !round.ledger.has_spread(key));
        if waiting.is_empty() {
            return Ok(RemoteReach::default());
        }
        round.list()?;
        let before = waiting.values().filter_map(|purge| purge.before).max();
        Ok(RemoteReach { before, removal: round.survey(waiting, extent)? })
    }
}

impl Round<'_> {
    fn survey(&mut self, mut purges: BTreeMap<u64, Purge>, extent: Extent) -> Result<Removal> {
        loop {
            let is_reached = |name: &&ParcelName| purges.values().any(|purge| may_reach(purge, name));
            let mut names = self.unknown().filter(is_reached).cloned().collect_vec();
            if extent == Extent::Whole {
                let known = self.known.iter().filter(is_reached).cloned();
                names.extend(known.chain(self.known_parcels_to_clear()?).unique());
            }
            self.progress.begin("Looking", names.iter().map(|name| self.listed[name]).sum());
            let (mut names, mut removal, known) = (names.into_iter(), Removal::default(), purges.len());
            while let Some(batch) = next_batch(&mut names, |name| self.listed[name]) {
                let mut batch: Vec<_> = self.fetch(&batch)?.into_iter().map(Fetched::new).try_collect()?;
                if let Some(sequel) = cut(&mut batch, &purges)? {
                    purges.insert(sequel.key()?, sequel);
                }
                batch.into_iter().for_each(|fetched| removal.add(fetched.removal));
            }
            // A sequel may reach parcels that have been looked at already.
            if purges.len() == known {
                return Ok(removal);
            }
        }
    }
}
