//! Spreads purges: to this workspace, and to the parcels on the remote.

use foldhash::HashSet;
use itertools::Itertools;

use super::Round;
use crate::{
    Result,
    remote::{AppKey, ParcelName},
    store::{
        Record,
        sharing::{self, Parcel},
        tables::Purge,
    },
};

pub(super) fn is_purges(family: &str) -> bool {
    family == Purge::TABLE
}

fn covers(purge: &Purge, name: &ParcelName) -> bool {
    !is_purges(&name.family) && purge.only_app.as_ref().is_none_or(|app| AppKey::of(app) == name.app)
}

/// For a parcel that was never here. It cannot hold a run that is purged by id, which was here.
fn may_reach(purge: &Purge, name: &ParcelName) -> bool {
    let is_old = purge.before.is_some_and(|before| name.first < before) && sharing::is_history(&name.family);
    let may_quote = sharing::holds_runs(&name.family) && !purge.trace_ids.is_empty();
    covers(purge, name) && (is_old || may_quote || purge.may_name_rows_of(&name.family))
}

impl Round<'_> {
    fn pending_purges(&self) -> impl Iterator<Item = (&u64, &Purge)> {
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
                let keyed = parcel.purges()?.into_iter().map(|purge| Ok((purge.key()?, purge)));
                let keyed = keyed.collect::<Result<Vec<_>>>()?;
                receipts.push((name, keyed.iter().map(|(key, _)| *key).collect_vec()));
                new.extend(keyed.into_iter().filter(|(key, _)| !self.purges.contains_key(key)));
            }
        }
        // Going on without a purge could send what it removed.
        self.synced.unreadable.first().cloned().map_or(Ok(()), Err)?;
        if !new.is_empty() {
            self.ledger.learned.extend(new.iter().map(|(key, _)| key));
            self.ledger.save()?;
        }
        let snapshot = self.workbench.store.snapshot()?;
        for (_, purge) in new.clone() {
            if let Some(sequel) = snapshot.sequel_to(&purge)? {
                new.push((sequel.key()?, sequel));
            }
        }
        drop(snapshot);
        let by_app =
            new.iter().map(|(_, purge)| purge.clone()).into_group_map_by(|purge| purge.only_app.clone());
        for purges in by_app.into_values() {
            self.synced.purged.add(self.workbench.carry_out(&purges, self.turn, self.progress)?);
        }
        self.purges.extend(new);
        receipts.into_iter().try_for_each(|(name, keys)| self.add_receipt(name, &keys))
    }

    /// Carries out what scrubbing showed to have come of purged traces. The next round spreads it.
    pub(super) fn follow_up(&mut self) -> Result<()> {
        for sequels in self.sequels.drain(..).into_group_map_by(|purge| purge.only_app.clone()).into_values()
        {
            let sequel =
                self.workbench.store.snapshot()?.widened(&Purge::union(&sequels).unwrap_or_default())?;
            self.synced.purged.add(self.workbench.carry_out(&[sequel], self.turn, self.progress)?);
            self.must_repeat = true;
        }
        Ok(())
    }

    /// Those to take in, and those that are fetched only because they may hold purged data.
    pub(super) fn parcels_to_fetch(&self) -> Result<(Vec<ParcelName>, Vec<ParcelName>)> {
        let (mut wanted, mut others): (Vec<_>, Vec<_>) =
            self.unknown().cloned().partition(|name| self.is_within_limits(name));
        let own = self.own_purges();
        others.retain(|name| own.iter().any(|purge| may_reach(purge, name)));

        // A parcel is clean when all that it holds is still here.
        let (snapshot, pending) = (self.workbench.store.snapshot()?, self.pending_purges().collect_vec());
        let covered = self.known.iter().filter(|name| pending.iter().any(|(_, purge)| covers(purge, name)));
        for ((app, family), names) in &covered.chunk_by(|name| (name.app, &name.family)) {
            let segments = snapshot
                .shared_segments()
                .filter(|segment| segment.family == *family && AppKey::of(&segment.app) == app);
            let here: HashSet<u64> = segments.map(sharing::keys).flatten_ok().try_collect()?;
            for name in names {
                let keys = self.ledger.receipt(&name.to_string())?;
                if keys.is_empty() || !keys.iter().all(|key| here.contains(key)) {
                    wanted.push(name.clone());
                }
            }
        }
        Ok((wanted, others))
    }

    /// Removes from a parcel, here and on the remote, what was purged after it was packed. Gives
    /// the names under which its segments are on the remote now.
    pub(super) fn scrub(&mut self, name: ParcelName, parcel: &Parcel) -> Result<Vec<ParcelName>> {
        let honoured: HashSet<_> = parcel.honours.iter().collect();
        let later = self.purges.iter().filter(|(key, purge)| !honoured.contains(key) && covers(purge, &name));
        let Some(purge) = Purge::union(later.map(|(_, purge)| purge)) else { return Ok(vec![name]) };
        self.sequels.extend(parcel.sequel_to(&purge)?);
        if !parcel.purge(&purge)? {
            return Ok(vec![name]);
        }
        let rest =
            parcel.segments()?.iter().map(|segment| self.pack(segment, &parcel.honours)).try_collect()?;
        let names = self.send(rest)?.into_iter().map(|(name, _)| name).collect();
        self.remote.delete(&name, self.progress)?;
        self.listed.remove(&name);
        self.known.remove(&name);
        self.ledger.remove_receipt(&name.to_string())?;
        Ok(names)
    }
}
