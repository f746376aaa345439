//! Runs that are under way or were stopped. They live in journals until they finish.

use std::{sync::Arc, time::Duration};

use itertools::Itertools;

use crate::{
    Progress, Result,
    analysis::cases::ScoredRun,
    model::Run,
    store::{Journal, Scope, Snapshot},
    workbench::{Workbench, import::Incoming, resolve::LATEST},
};

/// After this, a stopped run is stored as it is.
const RESUMABLE_FOR: Duration = Duration::from_secs(7 * 86_400);

impl Workbench {
    /// Of one app, or of all. A journal that cannot be read is an error in the list.
    pub(in crate::workbench) fn unfinished(
        &self,
        snapshot: &Snapshot,
        app: Option<&str>,
    ) -> Vec<Result<Arc<ScoredRun>>> {
        let is_wanted = |journal: &Journal| {
            app.is_none_or(|app| journal.meta().app == app) && !snapshot.has_run(&journal.meta().run_id)
        };
        let wanted = self.store.journals().filter_ok(is_wanted);
        wanted.map_ok(|journal| Arc::new(ScoredRun::new(journal.run()))).collect()
    }

    /// The unfinished run that `name` means, if it means one: its id, the start of no other run's
    /// id, or `latest` when it is the newest.
    pub(in crate::workbench) fn find_unfinished(
        &self,
        snapshot: &Snapshot,
        name: &str,
        app: Option<&str>,
    ) -> Result<Option<Arc<ScoredRun>>> {
        // A damaged journal is an error to whoever names it, and hides no other run.
        if !snapshot.has_run(name) {
            self.store.journal(name)?;
        }
        let runs = self.unfinished(snapshot, app).into_iter().flatten().collect_vec();
        if let Some(run) = runs.iter().find(|run| run.id() == name) {
            return Ok(Some(run.clone()));
        }
        if name == LATEST && !runs.is_empty() {
            let app = self.app(app)?;
            let stored = snapshot.runs(Scope::app(&app)).next().transpose()?;
            let newest = runs.into_iter().max_by_key(|run| run.meta().created_at);
            return Ok(
                newest.filter(|run| stored.is_none_or(|it| it.meta().position() < run.meta().position()))
            );
        }
        let scope = Scope { app: app.map(Into::into), ..Scope::default() };
        let only = runs.into_iter().filter(|run| run.id().starts_with(name)).exactly_one().ok();
        Ok(only.filter(|_| snapshot.run_ids_within(&scope, name).is_empty()))
    }

    pub(super) fn store_journal(&self, run: Run, journal: Journal) -> Result<Arc<ScoredRun>> {
        let journal = Arc::new(journal);
        let incoming = Incoming::new(run, journal.clone())?;
        let id = incoming.run.id().to_owned();
        // A cancel that comes this late would only waste the run.
        self.add_runs(vec![incoming], &Progress::default())?;
        journal.remove()?;
        self.store.held_calls(&id).clear();
        self.load(&id)
    }

    /// Stores it as it is. It fails if the run is still going.
    pub(in crate::workbench) fn store_stopped_run(&self, run_id: &str) -> Result<()> {
        let journal = self.store.take_journal(run_id)?;
        self.store_journal(journal.run(), journal).map(drop)
    }

    /// What fails here is tried again after the next run.
    pub(super) fn tidy_after_run(&self) {
        self.store.prune_call_cache();
        for journal in self.store.abandoned_journals(RESUMABLE_FOR) {
            if self.store.snapshot().is_ok_and(|snapshot| snapshot.has_run(&journal.meta().run_id)) {
                journal.remove().ok();
            } else {
                self.store_journal(journal.run(), journal).ok();
            }
        }
    }
}
