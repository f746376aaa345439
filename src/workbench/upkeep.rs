//! Looking after a workspace: purging data from it, and checking its health.

mod purging;
mod reach;

use super::Workbench;
use crate::{
    Progress, Result,
    store::{Checkup, Remedy},
};

impl Workbench {
    pub fn doctor(&self, set_aside: bool, progress: &Progress) -> Result<Checkup> {
        let checkup = self.store.doctor(set_aside, progress)?;
        if checkup.findings.iter().any(|finding| finding.remedy == Remedy::SetAside) {
            self.store.forget_parcels(&self.store.lock_for_sync()?)?;
        }
        Ok(checkup)
    }
}
