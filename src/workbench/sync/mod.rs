//! Merges the workspace with a remote that several machines share. Purges go first, in both
//! directions, so that nothing they removed is sent or taken in.

mod pull;
mod purges;
mod push;
mod reach;
mod scrub;

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
pub use reach::{Extent, RemoteReach};
use serde::Serialize;

use super::Workbench;
use crate::{
    Error, Progress, Result,
    model::Time,
    remote::{AppKey, ParcelName, Remote},
    store::{
        Removal,
        sharing::{self, Ledger, SyncLock},
        tables::Purge,
    },
};

/// A round is repeated when another machine's purge rewrote a parcel under it, or a purge has grown.
const MOST_ROUNDS: usize = 12;
/// Parcels travel in batches of at most this many, or about this many bytes.
const BATCH_PARCELS: usize = 128;
const BATCH_BYTES: u64 = 16 << 20;

/// `app` and `since` limit what is taken in, and never what is sent.
#[derive(Debug, Clone, Default)]
pub struct Options {
    pub app: Option<String>,
    pub since: Option<Time>,
    /// Nothing is written to the remote.
    pub pull_only: bool,
    /// The remote, or the app on it, is meant to be new.
    pub is_new: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Traffic {
    pub runs: usize,
    pub records: usize,
    pub bytes: u64,
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct Synced {
    pub received: Traffic,
    pub sent: Traffic,
    /// What others' purges removed here.
    pub purged: Removal,
    pub purged_on_remote: Removal,
    /// Why the remote keeps data that another machine's purge has yet to remove.
    pub not_cleared: Option<String>,
    /// Ids that name other results on the remote than here.
    pub conflicts: Vec<String>,
    /// Parcels that were left out.
    #[serde(skip)]
    pub unreadable: Vec<Error>,
}

impl Synced {
    /// What keeps the two sides from being the same, although the rest was merged.
    pub fn fault(&self) -> Option<Error> {
        let conflict = (!self.conflicts.is_empty()).then(|| {
            Error::new(format!("the remote has other results under the id {}", self.conflicts.join(", "))).hint(
                "Each side keeps its own. Import both under new ids with --run-id, then purge the old id.",
            )
        });
        self.unreadable.first().cloned().or(conflict)
    }
}

struct Round<'a> {
    workbench: &'a Workbench,
    remote: &'a Remote,
    options: &'a Options,
    progress: &'a Progress,
    turn: &'a SyncLock,
    synced: &'a mut Synced,
    ledger: Ledger,
    listed: BTreeMap<ParcelName, u64>,
    /// The parcels that were sent from here or taken in.
    known: BTreeSet<ParcelName>,
    /// Every purge that this workspace has carried out, by key.
    purges: BTreeMap<u64, Purge>,
    must_repeat: bool,
}

impl Workbench {
    pub fn sync(&self, remote: &Remote, options: &Options, progress: &Progress) -> Result<Synced> {
        let (turn, mut synced) = (self.store.lock_for_sync()?, Synced::default());
        for _ in 0..MOST_ROUNDS {
            synced.unreadable.clear();
            let mut round = Round::new(self, remote, options, progress, &turn, &mut synced)?;
            round.run()?;
            if !round.must_repeat {
                return Ok(synced);
            }
        }
        Err(Error::new("the remote kept changing, so the sync is not complete").hint("Sync again."))
    }
}

impl<'a> Round<'a> {
    fn new(
        workbench: &'a Workbench,
        remote: &'a Remote,
        options: &'a Options,
        progress: &'a Progress,
        turn: &'a SyncLock,
        synced: &'a mut Synced,
    ) -> Result<Self> {
        let ledger = workbench.store.ledger(&remote.identity, turn)?;
        Ok(Self {
            known: ledger.receipts()?.iter().filter_map(|name| ParcelName::parse(name)).collect(),
            purges: workbench.purges()?,
            listed: BTreeMap::new(),
            must_repeat: false,
            workbench,
            turn,
            synced,
            ledger,
            remote,
            options,
            progress,
        })
    }

    fn run(&mut self) -> Result<()> {
        self.list()?;
        self.learn_purges()?;
        self.push_purges()?;
        let (wanted, only_to_purge) = self.parcels_to_fetch()?;
        self.pull(wanted, true)?;
        self.pull(only_to_purge, false)?;
        self.pull_histories()?;
        let further = self.workbench.purges_under_other_keys()?;
        if !further.is_empty() {
            self.must_repeat = true;
            return self.repeat_here(further).and_then(|()| self.ledger.save());
        }
        self.remove_drafts()?;
        if !self.options.pull_only {
            self.push(|_| true)?;
            let Synced { unreadable, not_cleared, .. } = &self.synced;
            if unreadable.is_empty() && not_cleared.is_none() && !self.must_repeat {
                self.ledger.honoured = self.purges.keys().copied().collect();
            }
        }
        self.synced.conflicts = self.ledger.clashes.iter().map(|clash| clash.run_id.clone()).collect();
        self.ledger.save()
    }

    fn list(&mut self) -> Result<()> {
        self.progress.begin("Comparing", 0);
        let own_apps = self.workbench.store.snapshot()?.apps();
        let apps = self.options.app.as_ref().filter(|_| self.own_purges().is_empty()).map(|app| {
            let named = own_apps.iter().chain([app]).map(|app| AppKey::of(app)).chain([AppKey::of("")]);
            named.chain(self.known.iter().map(|name| name.app)).unique().collect_vec()
        });
        self.listed = self.remote.list(apps.as_deref(), self.progress)?;
        if !self.options.is_new {
            self.check_is_meant()?;
        }

        // What a parcel held may be nowhere on the remote once it is gone.
        let gone = self.known.extract_if(.., |name| !self.listed.contains_key(name)).collect_vec();
        if !gone.is_empty() {
            self.ledger.settled.clear();
            self.ledger.save()?;
        }
        gone.iter().try_for_each(|name| self.ledger.remove_receipt(&name.to_string()))
    }

    /// A sync that brought nothing by mistake would leave the next gate with no baseline.
    fn check_is_meant(&self) -> Result<()> {
        if !self.known.is_empty() && self.remote.is_bare_folder() {
            return Err(Error::new(format!(
                "{} held parcels at the last sync, and is empty",
                self.remote.address
            ))
            .hint("Check that it is mounted. To fill it again from this workspace, add --new."));
        }
        let Some(app) = &self.options.app else { return Ok(()) };
        if self.listed.keys().any(|name| name.app == AppKey::of(app)) {
            return Ok(());
        }
        let apps = self.workbench.apps()?;
        if apps.contains(app) || (apps.is_empty() && self.remote.list(None, self.progress)?.is_empty()) {
            return Ok(());
        }
        Err(Error::not_found(format!("there is no app `{app}`, here or on the remote"))
            .hint("Check its name. For an app that is new, add --new."))
    }

    fn unknown(&self) -> impl Iterator<Item = &ParcelName> {
        self.listed.keys().filter(|name| !self.known.contains(name))
    }

    fn is_within_limits(&self, name: &ParcelName) -> bool {
        let is_of_app = |app: &String| [AppKey::of(app), AppKey::of("")].contains(&name.app);
        let is_recent = |since| name.last >= since || !sharing::is_history(&name.family);
        self.options.app.as_ref().is_none_or(is_of_app) && self.options.since.is_none_or(is_recent)
    }

    fn add_receipt(&mut self, name: ParcelName, keys: &[u64]) -> Result<()> {
        self.ledger.add_receipt(&name.to_string(), keys)?;
        self.known.insert(name);
        Ok(())
    }
}

/// Takes the next batch off the front.
fn next_batch<T>(items: &mut impl Iterator<Item = T>, size: impl Fn(&T) -> u64) -> Option<Vec<T>> {
    let mut bytes = 0;
    let has_room = |item: &T| {
        bytes += size(item);
        bytes < BATCH_BYTES
    };
    Some(items.take(BATCH_PARCELS).take_while_inclusive(has_room).collect_vec())
        .filter(|batch| !batch.is_empty())
}
