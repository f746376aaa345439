//! Takes in the parcels that the workspace lacks.

use itertools::Itertools;
use rayon::prelude::*;

use super::{Round, next_batch, scrub::Fetched};
use crate::{
    Result,
    model::Time,
    remote::{AppKey, ParcelName},
    store::{
        Scope,
        sharing::{self, Parcel},
    },
    workbench::baseline::Baselines,
};

/// How many of an app's newest possible baselines always come: a gate's history, and as many again
/// for a branch that has fallen behind.
const HISTORY: usize = 40;
/// Older runs are fetched in steps in search of those. A parcel may hold one run or months of them,
/// so a step ends at this many parcels or bytes.
const STEP_PARCELS: usize = 32;
const STEP_BYTES: u64 = 1 << 20;

impl Round<'_> {
    /// Parcels that are unreadable or gone are noted and left out.
    pub(super) fn fetch(&mut self, names: &[ParcelName]) -> Result<Vec<(ParcelName, Parcel)>> {
        let staging = self.turn.staging();
        let files = self.remote.download(&names.iter().collect_vec(), staging, self.progress)?;
        let unpacked: Vec<_> =
            files.into_par_iter().map(|file| file.map(|file| Parcel::unpack(staging, file))).collect();
        let mut parcels = Vec::new();
        for (name, parcel) in names.iter().zip(unpacked) {
            self.synced.received.bytes += self.listed[name];
            match parcel {
                None => self.must_repeat = true,
                Some(Ok(parcel)) => parcels.push((name.clone(), parcel)),
                Some(Err(mut error)) => {
                    error
                        .hint
                        .get_or_insert("Remove that file, and sync the machine that has its data.".into());
                    self.synced.unreadable.push(error.at(self.remote.place(name)));
                }
            }
        }
        Ok(parcels)
    }

    /// Without `keeps`, the parcels are only cleared of purged data.
    pub(super) fn pull(&mut self, names: Vec<ParcelName>, keeps: bool) -> Result<()> {
        self.progress.begin("Receiving", names.iter().map(|name| self.listed[name]).sum());
        let mut names = names.into_iter();
        while let Some(batch) = next_batch(&mut names, |name| self.listed[name]) {
            let mut batch: Vec<_> = self.fetch(&batch)?.into_iter().map(Fetched::new).try_collect()?;
            let receipts = self.scrub(&mut batch)?;
            if !keeps {
                continue;
            }
            let all = batch.iter().map(|fetched| &fetched.parcel).collect_vec();
            let merged = self.workbench.store.write(|transaction| transaction.merge(&all))?;
            self.synced.received.runs += merged.runs;
            self.synced.received.records += merged.records;
            if !merged.clashes.is_empty() {
                self.ledger.clashes.extend(merged.clashes);
                self.ledger.save()?;
            }
            receipts.into_iter().try_for_each(|(name, keys)| self.add_receipt(name, &keys))?;
        }
        Ok(())
    }

    /// A pull that stops at a date must not leave a gate without its baseline, or that one's history.
    pub(super) fn pull_histories(&mut self) -> Result<()> {
        if self.options.since.is_none() {
            return Ok(());
        }
        let is_of_app =
            |name: &ParcelName| self.options.app.as_ref().is_none_or(|app| AppKey::of(app) == name.app);
        let older = self.unknown().filter(|name| sharing::holds_runs(&name.family) && is_of_app(name));
        for (app, mut older) in older.cloned().into_group_map_by(|name| name.app) {
            older.sort_by_key(|name| name.last);
            loop {
                let start = self.start_of_history(app)?;
                let (mut newest, mut bytes) = (Vec::new(), 0);
                while newest.len() < STEP_PARCELS && bytes < STEP_BYTES {
                    let Some(name) = older.pop_if(|name| name.last >= start) else { break };
                    bytes += self.listed[&name];
                    newest.insert(0, name);
                }
                if newest.is_empty() {
                    break;
                }
                self.pull(newest, true)?;
            }
        }
        Ok(())
    }

    /// The time from which on the workspace needs the app's runs, going by those that it has.
    fn start_of_history(&self, app: AppKey) -> Result<Time> {
        let snapshot = self.workbench.store.snapshot()?;
        let baselines = Baselines::new(self.workbench, &snapshot, &[]);
        let Some(app) = snapshot.apps().into_iter().find(|name| AppKey::of(name) == app) else {
            return Ok(Time::MIN);
        };
        if baselines.pinned(&app)?.is_some_and(|id| !snapshot.has_run(&id)) {
            return Ok(Time::MIN);
        }
        let mut qualified = snapshot.runs(Scope::app(&app)).flatten().filter(|run| baselines.qualifies(run));
        Ok(qualified.nth(HISTORY - 1).map_or(Time::MIN, |run| run.meta().created_at))
    }
}
