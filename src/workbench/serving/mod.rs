//! Work that a server takes on and finishes after it has answered.

mod intake;
mod judging;
mod launches;

use std::{sync::Arc, thread::JoinHandle};

use intake::{Intake, Receipt};
use launches::Launches;

use super::{Workbench, compare::Comparison, online::arrival::Arrival, running::RunRequest};
use crate::{Error, Progress, Result, locked, model::Label, runner::Budget};

/// Hears of faults in the background, which no request is waiting for.
pub type Log = Arc<dyn Fn(&Error) + Send + Sync>;

/// Is told of each run that ends.
pub type AfterRun = Arc<dyn Fn(&Comparison) + Send + Sync>;

pub struct Server {
    pub workbench: Arc<Workbench>,
    intake: Intake,
    launches: Launches,
    labelling: std::sync::Mutex<()>,
    stopping: Progress,
    threads: std::sync::Mutex<Vec<JoinHandle<()>>>,
}

impl Server {
    /// `queue` is how many traces may wait to be stored or judged. All runs and judging share `budget`.
    pub fn start(
        workbench: Arc<Workbench>,
        queue: usize,
        budget: Budget,
        log: Log,
        after_run: AfterRun,
    ) -> Result<Self> {
        // A workspace that cannot be written should stop the server now, and not each request later.
        workbench.store.write(|_| Ok(()))?;
        let stopping = Progress::default();
        let (intake, threads) = Intake::start(&workbench, queue, &budget, &stopping, &log)?;
        let launches = Launches::new(budget, log, after_run);
        Ok(Self {
            workbench,
            intake,
            launches,
            labelling: Default::default(),
            stopping,
            threads: threads.into(),
        })
    }

    /// Takes all of the traces or none. The receipt arrives once they are on disk.
    pub fn post_traces(&self, mut traces: Vec<Arrival>) -> Result<Receipt> {
        self.workbench.check_posted(&mut traces)?;
        self.intake.submit(traces)
    }

    /// Gives the run's id once the run is on record. With a `key`, a repeat gives the same run for good;
    /// without, for as long as the run lasts.
    pub fn launch(&self, request: RunRequest, key: Option<&str>) -> Result<String> {
        self.launches.launch(&self.workbench, request, key)
    }

    /// A label that only repeats its labeller's standing one is not stored again.
    pub fn label(&self, app: Option<&str>, label: Label) -> Result<Label> {
        let (app, target_id) = self.workbench.target(app, &label.target_id)?;
        let _one_at_a_time = locked(&self.labelling);
        let labels = self.workbench.labels(Some(&*app).filter(|app| !app.is_empty()))?;
        let note = label.note.as_deref().map(|note| self.workbench.config.masking.text(note.trim()));
        let own = labels.of(&target_id, &app).for_rubric(label.rubric_version).standing();
        let says_the_same = |known: &&Label| {
            (known.labeller, known.label, known.cause, known.rubric_version)
                == (label.labeller, label.label, label.cause, label.rubric_version)
                && known.note == note.clone().filter(|note| !note.is_empty())
        };
        match own.into_iter().find(says_the_same) {
            Some(known) => Ok(known.clone()),
            None => self.workbench.label(Label { app, target_id, ..label }),
        }
    }

    /// Runs stop where they are and can be resumed. Traces that wait for a judge wait for the next server.
    pub fn stop(&self) {
        self.stopping.cancel();
        self.launches.stop();
        locked(&self.threads).drain(..).for_each(|thread| drop(thread.join()));
    }
}
