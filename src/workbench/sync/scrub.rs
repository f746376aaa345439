//! Removes from parcels, here and on the remote, what was purged after they were packed.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::{Round, purges::covers};
use crate::{
    Result,
    error::ErrorKind,
    remote::ParcelName,
    store::{Removal, purge::Purged, sharing::Parcel, tables::Purge},
};

/// A parcel on its way in.
pub(super) struct Fetched {
    pub name: ParcelName,
    pub parcel: Parcel,
    /// Of what it held on the remote.
    keys: Vec<u64>,
    is_cut: bool,
    /// What it has lost since.
    pub removal: Removal,
}

impl Fetched {
    pub fn new((name, parcel): (ParcelName, Parcel)) -> Result<Self> {
        Ok(Self { keys: parcel.keys()?, is_cut: false, removal: Removal::default(), name, parcel })
    }
}

/// Cuts the parcels where they lie, and gives a sequel if they show that more came of the purges'
/// traces than the purges know.
pub(super) fn cut(batch: &mut [Fetched], purges: &BTreeMap<u64, Purge>) -> Result<Option<Purge>> {
    let mut sequels = Vec::new();
    for Fetched { name, parcel, is_cut, removal, .. } in batch {
        let later = purges.iter().filter(|(key, purge)| !parcel.honours.contains(key) && covers(purge, name));
        let later = later.map(|(_, purge)| purge.clone()).collect_vec();
        if !later.is_empty() {
            let search = parcel.purge(&later)?;
            *is_cut |= search.finds_some();
            removal.add(search.removal);
            sequels.extend(search.sequel);
        }
    }
    let Some(at) = sequels.iter().map(|sequel| sequel.at).max() else { return Ok(None) };
    let known = Purged::of(&purges.values().cloned().collect_vec());
    let mut all = Purge { at, ..Purge::default() };
    for sequel in sequels {
        all.trace_ids.extend(sequel.trace_ids.into_iter().filter(|id| !known.has_trace("", id)));
        all.cases
            .extend(sequel.cases.into_iter().filter(|case| !known.has_case_id(&case.app, &case.case_id)));
    }
    Ok(all.names_traces().then_some(all))
}

impl Round<'_> {
    /// Gives the names under which the parcels' data is on the remote now, each with its keys.
    pub(super) fn scrub(&mut self, batch: &mut [Fetched]) -> Result<Vec<(ParcelName, Vec<u64>)>> {
        // A sequel is kept and sent before the rows that showed the need for it are gone.
        while let Some(sequel) = cut(batch, &self.purges)? {
            self.repeat_here(vec![sequel])?;
            self.push_purges()?;
            self.must_repeat = true;
        }
        let mut receipts = Vec::new();
        for fetched in batch {
            let replaced = if fetched.is_cut { self.clearing(|round| round.replace(fetched))? } else { None };
            match replaced {
                Some(replacements) => receipts.extend(replacements),
                // It stays unknown, so that what it is to lose is shown before the purge spreads.
                None if fetched.is_cut && !self.own_purges().is_empty() => {}
                None => {
                    // With the keys of both forms, it is neither sent again nor taken to be clean.
                    let keys = fetched.keys.iter().copied().chain(fetched.parcel.keys()?).unique().collect();
                    receipts.push((fetched.name.clone(), keys));
                }
            }
        }
        Ok(receipts)
    }

    fn replace(&mut self, fetched: &Fetched) -> Result<Vec<(ParcelName, Vec<u64>)>> {
        let Fetched { name, parcel, .. } = fetched;
        let rest =
            parcel.segments()?.iter().map(|segment| self.pack(segment, &parcel.honours)).try_collect()?;
        let replacements = self.send(rest)?;
        self.remote.delete(name, self.progress)?;
        self.listed.remove(name);
        self.known.remove(name);
        self.ledger.remove_receipt(&name.to_string())?;
        self.synced.purged_on_remote.add(fetched.removal.clone());
        Ok(replacements)
    }

    /// An upload that was killed may have left part of what has been purged since.
    pub(super) fn remove_drafts(&mut self) -> Result<()> {
        if self.pending_purges().next().is_some() {
            self.clearing(|round| round.remote.remove_drafts())?;
        }
        Ok(())
    }

    /// `None` if the remote could not be changed. Clearing up after another machine's purge must not
    /// stop a pull, which needs no more than read access, and is tried again by the next sync.
    fn clearing<T>(&mut self, change: impl FnOnce(&mut Self) -> Result<T>) -> Result<Option<T>> {
        if self.options.pull_only || self.synced.not_cleared.is_some() {
            return Ok(None);
        }
        match change(self) {
            Err(error) if error.kind != ErrorKind::Cancelled && self.own_purges().is_empty() => {
                self.synced.not_cleared = Some(error.message);
                Ok(None)
            }
            other => other.map(Some),
        }
    }
}
