//! Loads stored runs' facts, and keeps the most recently used at hand.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex},
};

use super::Workbench;
use crate::{
    Error, Result,
    analysis::cases::ScoredRun,
    locked,
    store::{Journal, Snapshot, StoredRun},
};

const MOST_RUNS: usize = 128;
const MOST_ATTEMPTS: usize = 50_000;

/// Newest first, each with its facts' digest.
#[derive(Default)]
pub struct Cache(Mutex<VecDeque<(u64, Arc<ScoredRun>)>>);

impl Cache {
    pub fn load(&self, stored: &StoredRun) -> Result<Arc<ScoredRun>> {
        let is_it = |(digest, run): &(u64, Arc<ScoredRun>)| {
            *digest == stored.facts_digest() && run.meta() == stored.meta()
        };
        let known = locked(&self.0).iter().find(|entry| is_it(entry)).map(|(_, run)| run.clone());
        let run = match known {
            Some(run) => run,
            None => Arc::new(ScoredRun::new(stored.load()?)),
        };
        let mut runs = locked(&self.0);
        runs.retain(|entry| !is_it(entry));
        runs.push_front((stored.facts_digest(), run.clone()));
        let mut attempts = 0;
        let fitting = runs.iter().take(MOST_RUNS).take_while(|(_, run)| {
            attempts += run.run.attempts().len();
            attempts <= MOST_ATTEMPTS
        });
        let kept = fitting.count();
        // A comparison's two runs stay whatever their size.
        runs.truncate(kept.max(2));
        Ok(run)
    }
}

impl Workbench {
    /// The run with exactly this id.
    pub fn load(&self, run_id: &str) -> Result<Arc<ScoredRun>> {
        match self.locate(run_id)? {
            Place::Store { stored, .. } => self.loaded.load(&stored),
            Place::Journal(journal) => Ok(Arc::new(ScoredRun::new(journal.run()))),
        }
    }

    pub(super) fn locate(&self, run_id: &str) -> Result<Place> {
        let in_store = || {
            let snapshot = self.store.snapshot()?;
            Ok(snapshot.run(run_id)?.map(|stored| Place::Store { stored, _hold: snapshot }))
        };
        let in_journal = || Ok(self.store.journal(run_id)?.map(|journal| Place::Journal(Box::new(journal))));
        // A run that finishes between the first two looks is found by the third.
        let looks: [&dyn Fn() -> Result<Option<Place>>; 3] = [&in_store, &in_journal, &in_store];
        looks.iter().find_map(|look| look().transpose()).unwrap_or_else(|| Err(no_such_run(run_id)))
    }
}

pub(super) enum Place {
    Store {
        stored: StoredRun,
        _hold: Snapshot,
    },
    /// It has not finished.
    Journal(Box<Journal>),
}

pub(super) fn stored(snapshot: &Snapshot, run_id: &str) -> Result<StoredRun> {
    snapshot.run(run_id)?.ok_or_else(|| no_such_run(run_id))
}

pub(super) fn no_such_run(run_id: &str) -> Error {
    Error::not_found(format!("there is no run or file `{run_id}`")).hint("`flipside runs` lists the runs.")
}
