//! A baseline that someone has chosen for an app.

use crate::{Error, Result, store::tables::Pin, workbench::Workbench};

impl Workbench {
    /// Makes a run its app's default baseline.
    pub fn pin(&self, run_id: &str) -> Result<()> {
        let run = self.store.snapshot()?.run(run_id)?.filter(|run| !run.is_scratch());
        let run = run.ok_or_else(|| {
            Error::not_found(format!("{run_id} is not in the workspace")).hint("Import it first.")
        })?;
        if !run.meta().is_whole() {
            return Err(
                Error::new(format!("{run_id} cannot be a baseline")).hint("Pin a full run that finished.")
            );
        }
        self.set_pin(&run.meta().app, Some(run_id))
    }

    pub fn unpin(&self, app: &str) -> Result<()> {
        self.set_pin(app, None)
    }

    fn set_pin(&self, app: &str, run_id: Option<&str>) -> Result<()> {
        self.store.write(|transaction| {
            let at = transaction.next_time::<Pin>(app, "at")?;
            transaction.append(&[Pin { app: app.into(), run_id: run_id.map(Into::into), at }]).map(drop)
        })
    }
}
