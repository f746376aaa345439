//! Looking after a workspace: purging data from it, and checking its health.

use super::Workbench;
use crate::{
    Error, Progress, Result,
    model::Time,
    store::{
        Checkup, Removal, Scope,
        tables::{Pin, Purge},
    },
};

impl Workbench {
    /// What [`Workbench::purge`] would remove.
    pub fn plan_purge(&self, purge: &Purge, progress: &Progress) -> Result<Removal> {
        let snapshot = self.store.snapshot()?;
        // What a damaged record hides would stay on disk.
        snapshot.damage().first().map_or(Ok(()), |damage| Err(damage.clone()))?;
        match purge.run_ids.iter().find(|id| !snapshot.has_run(id)) {
            Some(id) => Err(Error::not_found(format!("there is no run `{id}`"))
                .hint("A purge takes whole run ids. `flipside runs` lists them.")),
            None => snapshot.removal(purge, progress),
        }
    }

    /// Returns once the data has left the disk.
    pub fn purge(&self, purge: &Purge, progress: &Progress) -> Result<Removal> {
        let removal = self.store.write(|transaction| {
            let removal = transaction.purge(purge, progress)?;
            let before = transaction.before();
            for app in before.apps() {
                let pin = before.records::<Pin>(&Scope::app(&app))?.pop();
                if pin.and_then(|pin| pin.run_id).is_some_and(|id| removal.runs.contains(&id)) {
                    transaction.append(&[Pin { app, run_id: None, at: Time::now() }])?;
                }
            }
            Ok(removal)
        })?;
        self.store.finish_removal(progress)?;
        Ok(removal)
    }

    pub fn doctor(&self, set_aside: bool, progress: &Progress) -> Result<Checkup> {
        self.store.doctor(set_aside, progress)
    }
}
