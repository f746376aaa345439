//! The runs that this server has started. Each goes on between calls, on a thread of its own.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard},
    thread::{self, JoinHandle},
};

use tokio::sync::watch;

use crate::{
    Error, Progress, Result, locked,
    workbench::{
        agent::{Agent, Launch, Launched},
        running::Live,
    },
};

#[derive(Clone)]
pub struct Started {
    pub live: Live,
    pub progress: Progress,
    /// `None` while it runs.
    pub end: watch::Receiver<Option<Result<Launched>>>,
}

#[derive(Default)]
pub struct Launches(Mutex<HashMap<String, (Started, JoinHandle<()>)>>);

impl Launches {
    fn all(&self) -> MutexGuard<'_, HashMap<String, (Started, JoinHandle<()>)>> {
        locked(&self.0)
    }

    /// Gives the run's id.
    pub fn start(&self, agent: Arc<Agent>, launch: Launch) -> String {
        let (ended, end) = watch::channel(None);
        let started = Started { live: launch.live(), progress: Progress::default(), end };
        let (run_id, progress) = (started.live.status().run_id, started.progress.clone());
        let thread = thread::spawn(move || drop(ended.send(Some(agent.run(launch, &progress)))));
        self.all().insert(run_id.clone(), (started, thread));
        run_id
    }

    pub fn find(&self, run_id: &str) -> Result<Started> {
        self.all().get(run_id).map(|(started, _)| started.clone()).ok_or_else(|| {
            Error::not_found(format!("this server has not started a run `{run_id}`"))
                .hint("list_runs has every run, and compare_runs its result.")
        })
    }

    /// Waits until their programs have ended.
    pub fn stop(&self) {
        for (_, (started, thread)) in std::mem::take(&mut *self.all()) {
            started.progress.cancel();
            thread.join().ok();
        }
    }
}
