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
    model::{SampleReason, Time, Trace},
    store::tables::ScoreRequest,
    workbench::{Workbench, files::check_name, online::ingest::MaskedTrace},
};

/// Of text that waits to be written.
const MOST_BYTES: usize = 256 << 20;
pub(super) const STOP_POLL: Duration = Duration::from_millis(50);

pub type Receipt = oneshot::Receiver<Result<()>>;

/// With neither input nor output, it names a stored trace.
pub struct Posted {
    pub trace: Trace,
    pub hedged: Option<bool>,
}

struct Batch {
    traces: Vec<MaskedTrace>,
    bytes: usize,
    receipt: oneshot::Sender<Result<()>>,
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
        stopping: &Progress,
        log: &Log,
    ) -> Result<(Self, Vec<JoinHandle<()>>)> {
        let ((batches, arrivals), (stored, to_judge)) = (mpsc::channel(), mpsc::channel());
        let load = Arc::<Load>::default();
        let backlog = Backlog::resume(workbench.clone(), load.clone(), log.clone())?;
        let writer = Writer { workbench: workbench.clone(), load: load.clone(), stored };
        let (stop_writing, stop_judging) = (stopping.clone(), stopping.clone());
        let threads = vec![
            thread::spawn(move || writer.run(&arrivals, &stop_writing)),
            thread::spawn(move || backlog.run(&to_judge, &stop_judging)),
        ];
        Ok((Self { batches, most_traces, load }, threads))
    }

    pub fn submit(&self, traces: Vec<MaskedTrace>) -> Result<Receipt> {
        if traces.len() > self.most_traces {
            return Err(Error::new(format!(
                "the queue holds {} traces, and these are more",
                self.most_traces
            ))
            .hint("Send smaller batches."));
        }
        let texts = traces.iter().flat_map(|trace| [&trace.input, &trace.output, &trace.context]);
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
        let traces = batches
            .iter_mut()
            .flat_map(|batch| batch.traces.drain(..))
            .map(|masked| (*masked).clone())
            .collect_vec();
        let at = Time::now();
        let request =
            |trace: &Trace| ScoreRequest { trace_id: trace.trace_id.clone(), app: trace.app.clone(), at };
        let requests = traces.iter().map(request).collect_vec();
        let written = self.workbench.store.write(|transaction| {
            transaction.append(&traces)?;
            transaction.append(&requests).map(drop)
        });
        if written.is_ok() {
            self.stored.send(requests).ok();
        } else {
            self.load.traces.fetch_sub(requests.len(), Relaxed);
        }
        for batch in batches {
            self.load.bytes.fetch_sub(batch.bytes, Relaxed);
            batch.receipt.send(written.clone()).ok();
        }
    }
}

impl Workbench {
    pub(super) fn traces_to_store(&self, posted: Vec<Posted>) -> Result<Vec<MaskedTrace>> {
        let mut traces = Vec::new();
        for (app, posted) in posted.into_iter().into_group_map_by(|posted| posted.trace.app.clone()) {
            // A misspelt app would take traces that no screen shows and no judge sees.
            if !self.config.apps.contains_key(&app) {
                self.app(Some(&app))?;
            }
            let is_named = |trace: &Trace| trace.input.is_none() && trace.output.is_none();
            let named = posted
                .iter()
                .filter(|one| is_named(&one.trace))
                .map(|one| &*one.trace.trace_id)
                .collect_vec();
            let stored = if named.is_empty() {
                Vec::new()
            } else {
                self.store.snapshot()?.traces(Some(&app), &named)?
            };
            let stored: foldhash::HashMap<_, _> =
                stored.iter().map(|found| (&found.trace.trace_id, &found.trace)).collect();
            for Posted { mut trace, mut hedged } in posted {
                check_name("trace id", &trace.trace_id)?;
                trace.thumbs_down |= trace.sample_reason == Some(SampleReason::ThumbsDown);
                trace.escalated |= trace.sample_reason == Some(SampleReason::Escalated);
                trace.corrected |=
                    trace.sample_reason == Some(SampleReason::Corrected) || trace.correction.is_some();
                if is_named(&trace) {
                    let known = *stored.get(&trace.trace_id).ok_or_else(|| {
                        Error::not_found(format!("{app} has no stored trace `{}`", trace.trace_id))
                            .hint("Send its input and output too.")
                    })?;
                    (trace, hedged) =
                        (known.clone().merge(Trace { at: known.at, ..trace }), Some(!known.confident));
                }
                traces.push(self.mask_trace(trace, hedged));
            }
        }
        Ok(traces)
    }
}
