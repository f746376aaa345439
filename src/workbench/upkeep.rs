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
        let mut removal = snapshot.removal(&snapshot.with_cases(purge)?, progress)?;
        removal.runs.extend(unfinished.into_iter().filter(|run| purge.removes(run)).map(|run| run.run_id));
        Ok(removal)
    }

    /// Returns once the data has left the disk.
    pub fn purge(&self, purge: &Purge, progress: &Progress) -> Result<Removal> {
        let purge = self.store.snapshot()?.with_cases(purge)?;
        self.carry_out(&[purge], &self.store.lock_for_sync()?, progress)
    }

    /// The purges are all of the same app, or all of every app.
    pub(super) fn carry_out(
        &self,
        purges: &[Purge],
        _turn: &SyncLock,
        progress: &Progress,
    ) -> Result<Removal> {
        let purge = Purge::union(purges).unwrap_or_default();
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
