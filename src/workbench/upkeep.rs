//! Looking after a workspace: purging data from it, and checking its health.

use std::collections::BTreeMap;

use super::Workbench;
use crate::{
    Error, Progress, Result,
    model::Time,
    store::{
        Checkup, Record, Remedy, Removal, Scope,
        sharing::SyncLock,
        tables::{Pin, Purge},
    },
};

impl Workbench {
    /// What [`Workbench::purge`] would remove.
    pub fn plan_purge(&self, purge: &Purge, progress: &Progress) -> Result<Removal> {
        let snapshot = self.store.snapshot()?;
        // What a damaged record hides would stay on disk.
        snapshot.damage().first().map_or(Ok(()), |damage| Err(damage.clone()))?;
        let unfinished = self.unfinished(&snapshot, purge.only_app.as_deref());
        let unfinished: Vec<_> = unfinished.into_iter().flatten().map(|run| run.meta().clone()).collect();
        let is_known = |id: &String| snapshot.has_run(id) || unfinished.iter().any(|run| run.run_id == *id);
        if let Some(id) = purge.run_ids.iter().find(|id| !is_known(id)) {
            return Err(Error::not_found(format!("there is no run `{id}`"))
                .hint("A purge takes whole run ids. `flipside runs` lists them."));
        }
        let mut removal = snapshot.removal(&snapshot.widened(purge)?, progress)?;
        removal.runs.extend(unfinished.into_iter().filter(|run| purge.removes(run)).map(|run| run.run_id));
        Ok(removal)
    }

    /// Returns once the data has left the disk.
    pub fn purge(&self, purge: &Purge, progress: &Progress) -> Result<Removal> {
        let snapshot = self.store.snapshot()?;
        let mut purge = snapshot.widened(purge)?;
        // A purge spares runs that are newer than itself, and a run's clock may be ahead.
        for id in &purge.run_ids {
            purge.at = purge.at.max(snapshot.run(id)?.map_or(Time::MIN, |run| run.meta().created_at));
        }
        drop(snapshot);
        self.carry_out(&[purge], &self.store.lock_for_sync()?, progress)
    }

    /// The purges are all of the same app, or all of every app.
    pub(super) fn carry_out(
        &self,
        purges: &[Purge],
        _turn: &SyncLock,
        progress: &Progress,
    ) -> Result<Removal> {
        let purge = Purge::union(&self.sparing_newer_runs(purges)?).unwrap_or_default();
        self.settle_unfinished(&purge)?;
        self.store.clear_call_cache()?;
        let removal = self.store.write(|transaction| {
            let removal = transaction.cut(&purge, progress)?;
            transaction.append(purges)?;
            let before = transaction.before();
            for app in before.apps() {
                let pin = before.records::<Pin>(&Scope::app(&app))?.pop();
                if let Some(pin) =
                    pin.filter(|pin| pin.run_id.as_ref().is_some_and(|id| removal.runs.contains(id)))
                {
                    // Dated just after the pin, so that it cannot undo a later one made elsewhere.
                    transaction.append(&[Pin {
                        app,
                        run_id: None,
                        at: Time::from_micros(pin.at.micros() + 1),
                    }])?;
                }
            }
            Ok(removal)
        })?;
        self.store.finish_removal(progress)?;
        Ok(removal)
    }

    /// A run that took a purged one's id afterwards is not the one that was meant.
    fn sparing_newer_runs(&self, purges: &[Purge]) -> Result<Vec<Purge>> {
        let (snapshot, mut purges) = (self.store.snapshot()?, purges.to_vec());
        for Purge { run_ids, at, .. } in &mut purges {
            run_ids
                .retain(|id| snapshot.run(id).ok().flatten().is_none_or(|run| run.meta().created_at <= *at));
        }
        Ok(purges)
    }

    /// Every purge that was carried out here, by key.
    pub(super) fn purges(&self) -> Result<BTreeMap<u64, Purge>> {
        let purges = self.store.snapshot()?.records::<Purge>(&Scope::default())?;
        purges.into_iter().map(|purge| Ok((purge.key()?, purge))).collect()
    }

    pub fn doctor(&self, set_aside: bool, progress: &Progress) -> Result<Checkup> {
        let checkup = self.store.doctor(set_aside, progress)?;
        if checkup.findings.iter().any(|finding| finding.remedy == Remedy::SetAside) {
            self.store.forget_remotes()?;
        }
        Ok(checkup)
    }
}
