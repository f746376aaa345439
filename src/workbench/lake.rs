//! The way out to Spark or Trino.

use std::path::Path;

use super::Workbench;
use crate::{Progress, Result, store::LakeTable};

impl Workbench {
    /// Every view as of one moment, or one app's part of them.
    pub fn write_lake(
        &self,
        folder: &Path,
        app: Option<&str>,
        progress: &Progress,
    ) -> Result<Vec<LakeTable>> {
        let snapshot = self.store.snapshot()?;
        if snapshot.apps().is_empty() {
            return Err(self.empty_workspace());
        }
        let app = app.map(|name| self.app(Some(name))).transpose()?;
        let calibrations = serde_json::json!(self.calibrations(app.as_deref())?).to_string();
        snapshot.write_lake(folder, app.as_deref(), &calibrations, progress)
    }
}
