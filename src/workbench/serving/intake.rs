//! Stores posted traces. Those that arrive during one write share the next, so the cost of making a
//! write durable is paid once for many requests.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
        mpsc,
    },
    thread::{self, JoinHandle},
    time::Duration,
};

use itertools::Itertools;
use tokio::sync::oneshot;

use super::{Log, judging::Backlog};
use crate::{
    Error, Progress, Result,
    error::ErrorKind,
    model::{Conflict, SampleReason, Time},
    runner::Budget,
    store::tables::ScoreRequest,
    workbench::{Workbench, files::check_name, online::arrival::Arrival},
};

/// Of text that waits to be written.
const MOST_BYTES: usize = 256 << 20;
pub(super) const STOP_POLL: Duration = Duration::from_millis(50);

pub type Receipt = oneshot::Receiver<Result<Vec<Conflict>>>;

struct Batch {
    traces: Vec<Arrival>,
    bytes: usize,
    receipt: oneshot::Sender<Result<Vec<Conflict>>>,
}

pub(super) struct Intake {
    batches: mpsc::Sender<Batch>,
    most_traces: usize,
    load: Arc<Load>,
}

#[derive(Default)]
pub(super) struct Load {
    /// Taken in and not yet judged.
    pub traces: AtomicUsize,
    bytes: AtomicUsize,
}

impl Intake {
    pub fn start(
        workbench: &Arc<Workbench>,
        most_traces: usize,
        budget: &Budget,
        stopping: &Progress,
        log: &Log,
    ) -> Result<(Self, Vec<JoinHandle<()>>)> {
        let ((batches, arrivals), (stored, to_judge)) = (mpsc::channel(), mpsc::channel());
        let load = Arc::<Load>::default();
        let backlog = Backlog::resume(workbench.clone(), load.clone(), budget.clone(), log.clone())?;
        let writer = Writer { workbench: workbench.clone(), load: load.clone(), stored };
        let (stop_writing, stop_judging) = (stopping.clone(), stopping.clone());
        let threads = vec![
            thread::spawn(move || writer.run(&arrivals, &stop_writing)),
            thread::spawn(move || backlog.run(&to_judge, &stop_judging)),
        ];
        Ok((Self { batches, most_traces, load }, threads))
    }

    pub fn submit(&self, traces: Vec<Arrival>) -> Result<Receipt> {
        if traces.len() > self.most_traces {
            return Err(Error::new(format!(
                "the queue holds {} traces, and these are more",
                self.most_traces
            ))
            .hint("Send smaller batches."));
        }
        let texts =
            traces.iter().flat_map(|Arrival { trace, .. }| [&trace.input, &trace.output, &trace.context]);
        let bytes = texts.flatten().map(String::len).sum();
        let is_full = (self.load.traces.fetch_add(traces.len(), Relaxed) + traces.len() > self.most_traces)
            | (self.load.bytes.fetch_add(bytes, Relaxed) + bytes > MOST_BYTES);
        if is_full {
            self.load.traces.fetch_sub(traces.len(), Relaxed);
            self.load.bytes.fetch_sub(bytes, Relaxed);
            return Err(Error::of(ErrorKind::Busy, "the queue of traces is full")
                .hint("None of these was taken. Send them again later."));
        }
        let (receipt, answer) = oneshot::channel();
        self.batches.send(Batch { traces, bytes, receipt }).map_err(|_| Error::cancelled())?;
        Ok(answer)
    }
}

struct Writer {
    workbench: Arc<Workbench>,
    load: Arc<Load>,
    stored: mpsc::Sender<Vec<ScoreRequest>>,
}

impl Writer {
    fn run(self, arrivals: &mpsc::Receiver<Batch>, stopping: &Progress) {
        while !stopping.is_cancelled() {
            if let Ok(first) = arrivals.recv_timeout(STOP_POLL) {
                self.write([first].into_iter().chain(arrivals.try_iter()).collect());
            }
        }
    }

    fn write(&self, mut batches: Vec<Batch>) {
        let counts = batches.iter().map(|batch| batch.traces.len()).collect_vec();
        let traces = batches.iter_mut().flat_map(|batch| batch.traces.drain(..)).collect_vec();
        let (at, apps) = (Time::now(), traces.iter().map(|one| one.trace.app.clone()).collect_vec());
        let written = self.workbench.store.write(|transaction| {
            let taken = self.workbench.take_in(transaction, traces)?;
            let named = taken.iter().map(|one| one.trace_id.clone()).zip(apps);
            let requests = named.map(|(trace_id, app)| ScoreRequest { trace_id, app, at }).collect_vec();
            transaction.append(&requests)?;
            Ok((taken, requests))
        });
        let mut conflicts = match written {
            Ok((taken, requests)) => {
                self.stored.send(requests).ok();
                Ok(taken.into_iter().map(|one| one.conflict))
            }
            Err(error) => {
                self.load.traces.fetch_sub(counts.iter().sum(), Relaxed);
                Err(error)
            }
        };
        for (batch, count) in batches.into_iter().zip(counts) {
            self.load.bytes.fetch_sub(batch.bytes, Relaxed);
            let own = conflicts.as_mut().map(|all| all.take(count).flatten().collect());
            batch.receipt.send(own.map_err(|error| error.clone())).ok();
        }
    }
}

impl Workbench {
    /// One with neither input nor output must name a stored trace.
    pub(super) fn check_posted(&self, posted: &mut [Arrival]) -> Result<()> {
        for (app, traces) in
            posted.iter_mut().map(|one| &mut one.trace).into_group_map_by(|trace| trace.app.clone())
        {
            // A misspelt app would take traces that no screen shows and no judge sees.
            if !self.config.apps.contains_key(&app) {
                self.app(Some(&app))?;
            }
            let mut named = Vec::new();
            for trace in traces {
                check_name("trace id", &trace.trace_id)?;
                trace.thumbs_down |= trace.sample_reason == Some(SampleReason::ThumbsDown);
                trace.escalated |= trace.sample_reason == Some(SampleReason::Escalated);
                trace.corrected |=
                    trace.sample_reason == Some(SampleReason::Corrected) || trace.correction.is_some();
                if trace.input.is_none() && trace.output.is_none() {
                    named.push(self.stored_trace_id(&trace.trace_id)?);
                }
            }
            if named.is_empty() {
                continue;
            }
            let named = named.iter().map(String::as_str).collect_vec();
            let stored = self.store.snapshot()?.traces(Some(&app), &named)?;
            let stored: foldhash::HashSet<&str> = stored.iter().map(|found| &*found.trace.trace_id).collect();
            if let Some(absent) = named.iter().find(|id| !stored.contains(*id)) {
                return Err(Error::not_found(format!("{app} has no stored trace `{absent}`"))
                    .hint("Send its input and output too."));
            }
        }
        Ok(())
    }
}
