//! The one loop that makes many calls at a time: for runs, for scoring, and for anything else that spends.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use futures_util::{StreamExt, future::join_all, stream::FuturesUnordered};

use super::Caller;
use crate::{
    Error, Progress, Result,
    error::{ErrorKind, Stop},
    net,
    store::disk::allow_many_open_files,
};

/// A program holds four files open, and a task may have an app, a check and two judges.
const FILES_A_TASK: u64 = 16;
const OTHER_FILES: u64 = 48;

/// At most this much paid work is lost when the process is killed.
const SAVE_EVERY: Duration = Duration::from_secs(2);

pub struct Driver<'a> {
    pub concurrency: usize,
    /// The programs that the tasks call.
    pub callers: Vec<&'a Caller>,
    pub progress: &'a Progress,
}

pub struct Tried<R> {
    pub result: R,
    /// It ended in a time-out or a lost connection, and is tried once more at the end.
    pub is_worth_repeating: bool,
}

pub enum Step<R> {
    /// The task of this number has its result.
    Done(usize, R),
    /// The results so far are final. It comes every few seconds, and at the end.
    Save,
    /// A worker gave more replies than it had requests, so any result that is not final may be another
    /// task's. Those are to be dropped, and every task comes again.
    StartOver,
}

impl<R> Step<R> {
    /// For work that keeps its results in memory until it ends.
    pub fn gather<T>(self, kept: &mut Vec<T>, keep: impl FnOnce(R) -> T) {
        match self {
            Self::Done(_, result) => kept.push(keep(result)),
            Self::StartOver => kept.clear(),
            Self::Save => {}
        }
    }
}

/// Why tasks were left undone.
#[derive(Debug, Clone)]
pub struct Halt {
    pub stop: Stop,
    pub cause: Error,
}

impl Halt {
    pub fn note(&self) -> String {
        format!("It stopped early: {}.", self.cause.message)
    }

    /// Any other error is handed back.
    fn of(cause: Error) -> Result<Self> {
        match cause.kind {
            ErrorKind::Halt(stop) => Ok(Self { stop, cause }),
            ErrorKind::Cancelled => Ok(Self { stop: Stop::Cancelled, cause }),
            _ => Err(cause),
        }
    }
}

impl Driver<'_> {
    /// Does the tasks `0..count`, and gives `keep` each result as it comes. After an error of the kind
    /// [`ErrorKind::Halt`], from a task or from `keep`, no task starts and those under way may finish.
    pub fn run<R, F: Future<Output = Result<Tried<R>>>>(
        &self,
        count: usize,
        task: impl Fn(usize) -> F,
        mut keep: impl FnMut(Step<R>) -> Result<()>,
    ) -> Result<Option<Halt>> {
        loop {
            let halt = match net::block_on(self.progress, self.go_through(count, &task, &mut keep)) {
                Ok(halt) => halt,
                Err(error) => Some(Halt::of(error)?),
            };
            let close =
                async { Ok(join_all(self.callers.iter().map(|caller| caller.close_workers())).await) };
            if !net::block_on(&Progress::default(), close)?.contains(&false) {
                return keep(Step::Save).map(|()| halt);
            }
            keep(Step::StartOver)?;
            if halt.is_some() {
                return Ok(halt);
            }
        }
    }

    async fn go_through<R, F: Future<Output = Result<Tried<R>>>>(
        &self,
        count: usize,
        task: &impl Fn(usize) -> F,
        keep: &mut impl FnMut(Step<R>) -> Result<()>,
    ) -> Result<Option<Halt>> {
        let at_once = self.concurrency.min(tasks_that_fit());
        let (mut untried, mut to_repeat) = (0..count, VecDeque::new());
        let (mut running, mut halt) = (FuturesUnordered::new(), None);
        // A worker's replies are final only once it has ended and they are counted.
        let saves_early = !self.callers.iter().any(|caller| caller.reuses_workers());
        let mut saved_at = Instant::now();
        loop {
            while halt.is_none() && running.len() < at_once {
                let (number, is_repeat) = match untried.next() {
                    Some(number) => (number, false),
                    None if let Some(number) = to_repeat.pop_front() => (number, true),
                    None => break,
                };
                let tried = task(number);
                running.push(async move { (number, is_repeat, tried.await) });
            }
            let Some((number, is_repeat, tried)) = running.next().await else { return Ok(halt) };
            if self.callers.iter().any(|caller| caller.is_out_of_step()) {
                return Ok(halt);
            }
            let kept = match tried {
                Ok(tried) if tried.is_worth_repeating && !is_repeat => {
                    to_repeat.push_back(number);
                    continue;
                }
                Ok(tried) => keep(Step::Done(number, tried.result)),
                Err(error) => Err(error),
            };
            match kept {
                Ok(()) => self.progress.advance(1)?,
                Err(error) => halt = halt.or(Some(Halt::of(error)?)),
            }
            if saves_early && saved_at.elapsed() > SAVE_EVERY {
                keep(Step::Save)?;
                saved_at = Instant::now();
            }
        }
    }
}

/// How many tasks can have their files open at once, after raising the limit as far as is allowed.
fn tasks_that_fit() -> usize {
    let Some(allowed) = allow_many_open_files() else { return usize::MAX };
    (allowed.saturating_sub(OTHER_FILES) / FILES_A_TASK).max(1) as usize
}
