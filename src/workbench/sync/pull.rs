//! Takes in the parcels that the workspace lacks.

use itertools::Itertools;
use rayon::prelude::*;

use super::{Round, next_batch};
use crate::{
    Result,
    error::ErrorKind,
    model::{RunMeta, Time},
    remote::{AppKey, ParcelName},
    store::{
        Scope,
        sharing::{self, Parcel},
        tables::Pin,
    },
    workbench::baseline::Baselines,
};

/// Older runs are fetched this many at a time in search of a baseline.
const BASELINE_STEP: usize = 8;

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
            let mut parcels = Vec::new();
            for (name, parcel) in self.fetch(&batch)? {
                parcels.push((self.scrub(name, &parcel)?, parcel));
            }
            if !keeps {
                continue;
            }
            let all = parcels.iter().map(|(_, parcel)| parcel).collect_vec();
            let merged = self.workbench.store.write(|transaction| transaction.merge(&all))?;
            self.synced.received.runs += merged.runs;
            self.synced.received.records += merged.records;
            if !merged.clashes.is_empty() {
                self.ledger.clashes.extend(merged.clashes);
                self.ledger.save()?;
            }
            for (names, parcel) in parcels {
                for (name, segment) in names.into_iter().zip(parcel.segments()?) {
                    self.add_receipt(name, &sharing::keys(&segment)?)?;
                }
            }
        }
        Ok(())
    }

    /// A pull that stops at a date must not leave a gate with no baseline, or with the wrong one.
    pub(super) fn pull_baselines(&mut self) -> Result<()> {
        if self.limits.since.is_none() {
            return Ok(());
        }
        let apps = self.limits.app.clone().map_or(self.workbench.store.snapshot()?.apps(), |app| vec![app]);
        for app in apps {
            let is_of_runs =
                |name: &&ParcelName| name.app == AppKey::of(&app) && sharing::holds_runs(&name.family);
            let mut older =
                self.unknown().filter(is_of_runs).cloned().sorted_by_key(|name| name.last).collect_vec();
            loop {
                let (after, until) = self.baseline_window(&app)?;
                older.retain(|name| name.last >= after && name.first <= until);
                let newest = older.split_off(older.len().saturating_sub(BASELINE_STEP));
                if newest.is_empty() {
                    break;
                }
                self.pull(newest, true)?;
            }
        }
        Ok(())
    }

    /// When a run would have to be from, to be the baseline of the app's next run.
    fn baseline_window(&self, app: &str) -> Result<(Time, Time)> {
        let snapshot = self.workbench.store.snapshot()?;
        let next = RunMeta { app: app.into(), created_at: Time::now(), ..RunMeta::default() };
        let pin = snapshot.records::<Pin>(&Scope::app(app))?.pop().filter(|pin| pin.run_id.is_some());
        match (Baselines::new(self.workbench, &snapshot, &[]).of(&next), pin) {
            (Ok(Some(_)), Some(_)) => Ok((Time::MAX, Time::MIN)),
            (Ok(found), _) => Ok((found.map_or(Time::MIN, |run| run.meta().created_at), Time::MAX)),
            (Err(error), Some(pin)) if error.kind == ErrorKind::NotFound => Ok((Time::MIN, pin.at)),
            (Err(error), _) => Err(error),
        }
    }
}
