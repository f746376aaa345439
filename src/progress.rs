//! How far long work has come, and the way to stop it. The work writes; a front end polls.

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
};

use crate::{Error, Result, locked};

/// Clones share one state.
#[derive(Debug, Clone, Default)]
pub struct Progress(Arc<State>);

#[derive(Debug, Default)]
struct State {
    stage: Mutex<String>,
    done: AtomicU64,
    total: AtomicU64,
    cancelled: AtomicBool,
}

impl Progress {
    /// Adds `amount` units of work. Parallel jobs of one stage add up to one bar.
    pub fn begin(&self, stage: &str, amount: u64) {
        let mut current = locked(&self.0.stage);
        if *current != stage {
            stage.clone_into(&mut current);
            self.0.done.store(0, Relaxed);
            self.0.total.store(0, Relaxed);
        }
        self.0.total.fetch_add(amount, Relaxed);
    }

    /// Records finished units, and fails if the work should stop.
    pub fn advance(&self, amount: u64) -> Result<()> {
        self.0.done.fetch_add(amount, Relaxed);
        self.check()
    }

    pub fn check(&self) -> Result<()> {
        if self.is_cancelled() { Err(Error::cancelled()) } else { Ok(()) }
    }

    pub fn cancel(&self) {
        self.0.cancelled.store(true, Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.0.cancelled.load(Relaxed)
    }

    /// A word such as "Reading"; empty before any work has begun.
    pub fn stage(&self) -> String {
        locked(&self.0.stage).clone()
    }

    /// From 0 to 1, or `None` when the amount of work is unknown.
    pub fn fraction(&self) -> Option<f64> {
        let total = self.0.total.load(Relaxed);
        (total > 0).then(|| (self.0.done.load(Relaxed) as f64 / total as f64).min(1.0))
    }
}
