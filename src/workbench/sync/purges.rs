//! Spreads purges: to this workspace, and to the parcels on the remote.

use foldhash::HashSet;
use itertools::Itertools;

use super::Round;
use crate::{
    Result,
    remote::{AppKey, ParcelName},
    store::{Record, sharing, tables::Purge},
};

pub(super) fn is_purges(family: &str) -> bool {
    family == Purge::TABLE
}

pub(super) fn covers(purge: &Purge, name: &ParcelName) -> bool {
    !is_purges(&name.family) && purge.only_app.as_ref().is_none_or(|app| AppKey::of(app) == name.app)
}

/// For a parcel that was never here. It cannot hold a run that is purged by id, which was here.
pub(super) fn may_reach(purge: &Purge, name: &ParcelName) -> bool {
    let is_old = purge.before.is_some_and(|before| name.first < before) && sharing::is_history(&name.family);
    let may_quote = sharing::holds_runs(&name.family) && purge.names_traces();
    covers(purge, name) && (is_old || may_quote || purge.may_name_rows_of(&name.family))
}

impl Round<'_> {
    pub(super) fn pending_purges(&self) -> impl Iterator<Item = (&u64, &Purge)> {
        self.purges.iter().filter(|(key, _)| !self.ledger.honoured.contains(key))
    }

    /// Those that the remote first hears of from this workspace, which must then search all of it.
    pub(super) fn own_purges(&self) -> Vec<&Purge> {
        self.pending_purges()
            .filter(|(key, _)| !self.ledger.learned.contains(key))
            .map(|(_, purge)| purge)
            .collect()
    }

    pub(super) fn learn_purges(&mut self) -> Result<()> {
        let names = self.unknown().filter(|name| is_purges(&name.family)).cloned().collect_vec();
        let (mut new, mut receipts) = (Vec::new(), Vec::new());
        for some in names.chunks(super::BATCH_PARCELS) {
            for (name, parcel) in self.fetch(some)? {
                let mut keys = Vec::new();
                for purge in parcel.purges()? {
                    let key = purge.key()?;
                    keys.push(key);
                    if !self.purges.contains_key(&key) {
                        self.ledger.learned.insert(key);
                        new.push(purge);
                    }
                }
                self.ledger.sent.extend(&keys);
                receipts.push((name, keys));
            }
        }
        // Going on without a purge could send what it removed.
        self.synced.unreadable.first().cloned().map_or(Ok(()), Err)?;
        if !new.is_empty() {
            self.ledger.save()?;
            self.repeat_here(new)?;
        } else if !receipts.is_empty() {
            // The sync that repeated them was killed. Any write clears away the files that it replaced.
            self.workbench.store.write(|_| Ok(()))?;
        }
        receipts.into_iter().try_for_each(|(name, keys)| self.add_receipt(name, &keys))
    }

    pub(super) fn repeat_here(&mut self, purges: Vec<Purge>) -> Result<()> {
        self.synced.purged.add(self.workbench.repeat_purges(purges, self.turn, self.progress)?);
        self.purges = self.workbench.purges()?;
        Ok(())
    }

    pub(super) fn push_purges(&mut self) -> Result<()> {
        if self.options.pull_only {
            return Ok(());
        }
        // Noted first, so that a sync which is killed cannot leave a purge that seems not to have spread.
        if self.purges.keys().any(|key| !self.ledger.sent.contains(key)) {
            self.ledger.sent.extend(self.purges.keys());
            self.ledger.save()?;
        }
        self.push(is_purges)
    }

    /// Those to take in, and those that are fetched only because they may hold purged data.
    pub(super) fn parcels_to_fetch(&self) -> Result<(Vec<ParcelName>, Vec<ParcelName>)> {
        let (mut wanted, mut others): (Vec<_>, Vec<_>) =
            self.unknown().cloned().partition(|name| self.is_within_limits(name));
        let own = self.own_purges();
        others.retain(|name| !self.options.pull_only && own.iter().any(|purge| may_reach(purge, name)));
        wanted.extend(self.known_parcels_to_clear()?);
        Ok((wanted, others))
    }

    /// A parcel is clean when all that it holds is still here.
    pub(super) fn known_parcels_to_clear(&self) -> Result<Vec<ParcelName>> {
        let (snapshot, pending) = (self.workbench.store.snapshot()?, self.pending_purges().collect_vec());
        let covered = self.known.iter().filter(|name| pending.iter().any(|(_, purge)| covers(purge, name)));
        let cases = self.own_purges().into_iter().flat_map(|purge| &purge.cases);
        let apps_of_cases: HashSet<_> = cases.map(|case| AppKey::of(&case.app)).collect();
        let mut unclean = Vec::new();
        for ((app, family), names) in &covered.chunk_by(|name| (name.app, &name.family)) {
            // A run's provenance may name a case, and is no part of its key.
            if sharing::holds_runs(family) && apps_of_cases.contains(&app) {
                unclean.extend(names.cloned());
                continue;
            }
            let segments = snapshot
                .shared_segments()
                .filter(|segment| segment.family == *family && AppKey::of(&segment.app) == app);
            let here: HashSet<u64> = segments.map(sharing::keys).flatten_ok().try_collect()?;
            for name in names {
                let keys = self.ledger.receipt(&name.to_string())?;
                if keys.is_empty() || !keys.iter().all(|key| here.contains(key)) {
                    unclean.push(name.clone());
                }
            }
        }
        Ok(unclean)
    }
}
