//! Sends the runs and records that the remote lacks.

use std::{fs::File, io::Seek, sync::Arc};

use foldhash::HashSet;
use itertools::Itertools;
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{Round, next_batch};
use crate::{
    Result,
    error::OrCannot,
    remote::{AppKey, ParcelName},
    store::{
        Segment,
        sharing::{self, Label, Parcel},
    },
};

/// A parcel that is ready to go.
pub(super) struct Packed {
    pub name: ParcelName,
    pub keys: Vec<u64>,
    file: File,
    bytes: u64,
}

impl Round<'_> {
    pub(super) fn push(&mut self, is_of_family: fn(&str) -> bool) -> Result<()> {
        let snapshot = self.workbench.store.snapshot()?;
        self.ledger.clashes.retain(|clash| {
            let ours = snapshot.run(&clash.run_id);
            ours.map_or(true, |ours| ours.is_some_and(|ours| ours.content_digest() == clash.content_digest))
        });
        let withheld =
            sharing::keys_of_runs(&snapshot, self.ledger.clashes.iter().map(|clash| &*clash.run_id))?;
        let live: HashSet<_> = snapshot.shared_segments().map(|segment| &segment.id).collect();
        self.ledger.settled.retain(|id| live.contains(id));
        let is_open = |segment: &&Arc<Segment>| {
            is_of_family(&segment.family) && !self.ledger.settled.contains(&segment.id)
        };
        let open = snapshot.shared_segments().filter(is_open).collect_vec();
        if open.is_empty() {
            return Ok(());
        }

        self.progress.begin("Sending", open.iter().map(|segment| segment.weight() as u64).sum());
        let mut open = open.into_iter();
        while let Some(batch) = next_batch(&mut open, |segment| segment.weight() as u64) {
            let packed = batch.par_iter().map(|segment| self.pack_missing(segment, &withheld));
            let packed = packed.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
            for (name, keys) in self.send(packed)? {
                let sent = &mut self.synced.sent;
                *(if sharing::holds_runs(&name.family) { &mut sent.runs } else { &mut sent.records }) +=
                    keys.len();
                self.add_receipt(name, &keys)?;
            }
            self.ledger.settled.extend(batch.iter().map(|segment| segment.id.clone()));
            self.progress.advance(batch.iter().map(|segment| segment.weight() as u64).sum())?;
        }
        Ok(())
    }

    fn pack_missing(&self, segment: &Arc<Segment>, withheld: &[u64]) -> Result<Vec<Packed>> {
        let keys = sharing::keys(segment)?;
        let mut missing: HashSet<u64> = keys.iter().copied().filter(|key| !withheld.contains(key)).collect();
        let app = AppKey::of(&segment.app);
        let overlaps =
            |name: &&ParcelName| name.first <= segment.contents.last && name.last >= segment.contents.first;
        let of_family = self.known.iter().filter(|name| name.app == app && name.family == segment.family);
        // Equal records may bear different times, so the unlikely parcels are searched too, last.
        let (likely, unlikely): (Vec<_>, Vec<_>) = of_family.partition(overlaps);
        let unlikely = unlikely.into_iter().filter(|name| !sharing::is_history(&name.family));
        for name in likely.into_iter().chain(unlikely) {
            if missing.is_empty() {
                break;
            }
            self.ledger.receipt(&name.to_string())?.iter().for_each(|key| _ = missing.remove(key));
        }

        let wanted = keys.iter().map(|key| missing.contains(key)).collect_vec();
        match (wanted.contains(&true), wanted.contains(&false)) {
            (false, _) => Ok(Vec::new()),
            (true, false) => Ok(vec![self.pack(segment, &[])?]),
            (true, true) => {
                let part = Parcel::of_part(self.turn.staging(), segment, &wanted)?;
                part.segments()?.iter().map(|segment| self.pack(segment, &[])).collect()
            }
        }
    }

    pub(super) fn pack(&self, segment: &Arc<Segment>, also_honours: &[u64]) -> Result<Packed> {
        let honours = self.purges.keys().chain(also_honours).copied().sorted().dedup().collect_vec();
        let (keys, staging) = (sharing::keys(segment)?, self.turn.staging());
        let name = ParcelName {
            app: AppKey::of(&segment.app),
            family: segment.family.clone(),
            first: segment.contents.first,
            last: segment.contents.last,
            content: keys
                .iter()
                .chain(&honours)
                .fold(0, |hash, key| xxh3_64_with_seed(&key.to_le_bytes(), hash)),
        };
        let mut file = tempfile::tempfile_in(staging).or_cannot("write to", staging)?;
        sharing::pack(
            &mut file,
            staging,
            std::slice::from_ref(segment),
            Label { honours, ..Label::default() },
        )?;
        let bytes = file.rewind().and_then(|()| file.metadata()).or_cannot("read", staging)?.len();
        Ok(Packed { name, keys, file, bytes })
    }

    /// Gives each parcel's name and keys.
    pub(super) fn send(&mut self, packed: Vec<Packed>) -> Result<Vec<(ParcelName, Vec<u64>)>> {
        self.synced.sent.bytes += packed.iter().map(|packed| packed.bytes).sum::<u64>();
        self.listed.extend(packed.iter().map(|packed| (packed.name.clone(), packed.bytes)));
        let (sent, files): (Vec<_>, Vec<_>) =
            packed.into_iter().map(|Packed { name, keys, file, .. }| ((name, keys), file)).unzip();
        self.remote.upload(sent.iter().map(|(name, _)| name).zip(files).collect(), self.progress)?;
        Ok(sent)
    }
}
