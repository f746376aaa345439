//! Runs that a server has started, each on a thread of its own.

use std::{
    sync::{Arc, Mutex},
    thread::{self, JoinHandle},
    time::Duration,
};

use itertools::Itertools;
use xxhash_rust::xxh3::xxh3_64;

use super::{AfterRun, Log};
use crate::{
    Error, Progress, Result,
    error::ErrorKind,
    locked,
    runner::Budget,
    workbench::{Workbench, running::RunRequest},
};

const MOST_AT_ONCE: usize = 4;

pub(super) struct Launches {
    running: Mutex<Vec<Launch>>,
    budget: Budget,
    log: Log,
    after_run: AfterRun,
}

struct Launch {
    request: RunRequest,
    run_id: String,
    progress: Progress,
    thread: JoinHandle<Result<()>>,
}

impl Launches {
    pub fn new(budget: Budget, log: Log, after_run: AfterRun) -> Self {
        Self { running: Mutex::default(), budget, log, after_run }
    }

    pub fn launch(
        &self,
        workbench: &Arc<Workbench>,
        mut request: RunRequest,
        key: Option<&str>,
    ) -> Result<String> {
        let (app, apps) = (request.app.clone().unwrap_or_default(), &workbench.config.apps);
        if !apps.contains_key(&app) {
            return Err(Error::not_found(format!("this server's configuration has no app `{app}`"))
                .hint(format!("It can run: {}.", apps.keys().join(", "))));
        }
        if self.budget.has_limit() && request.max_cost_usd.is_some() {
            return Err(Error::new("this server has one cost limit for all of its work")
                .hint("Leave out max_cost_usd."));
        }
        if let Some(key) = key {
            let asked = serde_json::to_vec(&(key, &request)).unwrap_or_default();
            request.run_id = Some(format!("api-{:016x}", xxh3_64(&asked)));
        }
        let mut running = locked(&self.running);
        running.retain(|launch| !launch.thread.is_finished());
        let under_way =
            running.iter().find(|launch| launch.request == request).map(|launch| launch.run_id.clone());
        if let Some(run_id) =
            under_way.or_else(|| request.run_id.clone().filter(|id| workbench.locate(id).is_ok()))
        {
            return Ok(run_id);
        }
        if running.len() >= MOST_AT_ONCE {
            return Err(Error::of(ErrorKind::Busy, format!("{MOST_AT_ONCE} runs are under way"))
                .hint("Try again when one has finished."));
        }

        let (plan, progress) = (workbench.plan_run(&request)?, Progress::default());
        let run_id = plan.run_id().to_owned();
        let thread = thread::spawn({
            let (workbench, progress, log, run_id) =
                (workbench.clone(), progress.clone(), self.log.clone(), run_id.clone());
            let after_run = self.after_run.clone();
            let budget = if self.budget.has_limit() { self.budget.clone() } else { plan.budget() };
            move || {
                let ran = workbench
                    .run_within(plan, &budget, &progress)
                    .inspect_err(|error| log(&error.clone().at(run_id)))?;
                after_run(&ran.comparison);
                Ok(())
            }
        });
        while !workbench.store.has_journal(&run_id) {
            if thread.is_finished() {
                return thread.join().unwrap_or_else(|_| Err(Error::cancelled())).map(|()| run_id);
            }
            thread::sleep(Duration::from_millis(1));
        }
        running.push(Launch { request, run_id: run_id.clone(), progress, thread });
        Ok(run_id)
    }

    pub fn stop(&self) {
        let mut running = locked(&self.running);
        running.iter().for_each(|launch| launch.progress.cancel());
        running.drain(..).for_each(|launch| drop(launch.thread.join()));
    }
}
