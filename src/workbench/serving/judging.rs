//! Judges the traces that were posted, and no others: sampled ones wait for `online score`, which
//! says first what they will cost.

use std::{
    collections::BTreeMap,
    sync::{Arc, atomic::Ordering::Relaxed, mpsc},
    time::{Duration, Instant},
};

use super::{
    Log,
    intake::{Load, STOP_POLL},
};
use crate::{
    Error, Progress, Result,
    runner::Budget,
    store::{Scope, tables::ScoreRequest},
    workbench::{Workbench, online::score::Stopped},
};

const TRACES_AT_ONCE: usize = 4096;
/// Traces are gathered for this long, since each round writes the app's summaries anew.
const BETWEEN_ROUNDS: Duration = Duration::from_millis(500);
const AFTER_A_FAULT: Duration = Duration::from_secs(30);

pub(super) struct Backlog {
    workbench: Arc<Workbench>,
    load: Arc<Load>,
    budget: Budget,
    log: Log,
    by_app: BTreeMap<String, Waiting>,
}

#[derive(Default)]
struct Waiting {
    trace_ids: Vec<String>,
    not_before: Option<Instant>,
    told_of_no_checks: bool,
}

impl Backlog {
    /// Starts with what an earlier server took in and did not judge.
    pub fn resume(workbench: Arc<Workbench>, load: Arc<Load>, budget: Budget, log: Log) -> Result<Self> {
        let (snapshot, mut by_app) = (workbench.store.snapshot()?, BTreeMap::new());
        for app in workbench.config.apps.keys() {
            if !workbench.scores_production(app)? {
                continue;
            }
            let requests = snapshot.records::<ScoreRequest>(&Scope::app(app))?;
            let requested: foldhash::HashSet<_> =
                requests.into_iter().map(|request| request.trace_id).collect();
            let mut trace_ids =
                if requested.is_empty() { Vec::new() } else { snapshot.pending_traces(app)? };
            trace_ids.retain(|id| requested.contains(id));
            load.traces.fetch_add(trace_ids.len(), Relaxed);
            by_app.insert(app.clone(), Waiting { trace_ids, ..Waiting::default() });
        }
        Ok(Self { workbench, load, budget, log, by_app })
    }

    pub fn run(mut self, stored: &mpsc::Receiver<Vec<ScoreRequest>>, stopping: &Progress) {
        while !stopping.is_cancelled() {
            for request in stored.recv_timeout(STOP_POLL).into_iter().chain(stored.try_iter()).flatten() {
                self.by_app.entry(request.app).or_default().trace_ids.push(request.trace_id);
            }
            let is_due = |waiting: &Waiting| {
                !waiting.trace_ids.is_empty() && waiting.not_before.is_none_or(|time| time <= Instant::now())
            };
            for (app, waiting) in self.by_app.iter_mut().filter(|(_, waiting)| is_due(waiting)) {
                let count = waiting.trace_ids.len().min(TRACES_AT_ONCE);
                let pause =
                    match waiting.judge(count, app, &self.workbench, &self.budget, &self.log, stopping) {
                        Ok(()) => {
                            waiting.trace_ids.drain(..count);
                            self.load.traces.fetch_sub(count, Relaxed);
                            if waiting.trace_ids.is_empty() { BETWEEN_ROUNDS } else { Duration::ZERO }
                        }
                        Err(_) if stopping.is_cancelled() => return,
                        Err(error) => {
                            (self.log)(&error.at(format!(
                                "judging {app}'s traces, to be tried again in {AFTER_A_FAULT:?}"
                            )));
                            AFTER_A_FAULT
                        }
                    };
                waiting.not_before = Some(Instant::now() + pause);
            }
        }
    }
}

impl Waiting {
    fn judge(
        &mut self,
        count: usize,
        app: &str,
        workbench: &Workbench,
        budget: &Budget,
        log: &Log,
        stopping: &Progress,
    ) -> Result<()> {
        if !workbench.scores_production(app)? {
            if !std::mem::replace(&mut self.told_of_no_checks, true) {
                log(&Error::new(format!(
                    "{app}'s traces are stored and not judged, since it has no check that fits production"
                ))
                .hint(format!(
                    "Add one under [apps.{app}.online] in flipside.toml, and start the server again."
                )));
            }
            return Ok(());
        }
        match workbench.score_stored_traces(app, &self.trace_ids[..count], budget, stopping)?.stopped {
            Some(Stopped::Outage { cause }) => Err(Error::new(cause)),
            Some(Stopped::MaxCost) => Err(Error::new("the server's cost limit is reached")
                .hint("The traces are kept. Start it again, or run `flipside online score`.")),
            Some(Stopped::Cancelled) => Err(Error::cancelled()),
            None => Ok(()),
        }
    }
}
