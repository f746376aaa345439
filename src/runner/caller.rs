//! A program that answers JSON with JSON: started for each request, or kept alive as a worker.
//!
//! Only their order ties a worker's replies to its requests, so the replies are counted. If there is one
//! too many, the [`Driver`](super::Driver) starts over, and each request then gets a worker of its own.

use std::{
    path::Path,
    sync::{
        Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use futures_util::future::join_all;
use serde::de::DeserializeOwned;
use tokio::sync::Notify;

use super::{
    process::{Program, readable},
    within,
    worker::{Asked, Line, Worker},
};
use crate::{Error, Result, locked, net};

const LONGEST_QUOTE: usize = 200;
/// Until a program has given a reply, a line that is none may be its idea of one. It is given this long
/// to do better, and not the whole time-out.
const TIME_AFTER_NOISE: Duration = Duration::from_secs(5);

pub struct Caller {
    program: Program,
    is_worker: bool,
    /// There are as many as there have been requests at once.
    idle: Mutex<Vec<Worker>>,
    has_replied: AtomicBool,
    is_out_of_step: AtomicBool,
    reuses_workers: AtomicBool,
}

impl Caller {
    pub fn new(program: Program, is_worker: bool) -> Self {
        Self {
            program,
            is_worker,
            idle: Mutex::default(),
            has_replied: false.into(),
            is_out_of_step: false.into(),
            reuses_workers: true.into(),
        }
    }

    pub fn program(&self) -> &Program {
        &self.program
    }

    pub(super) fn reuses_workers(&self) -> bool {
        self.is_worker && self.reuses_workers.load(Relaxed)
    }

    pub(super) fn is_out_of_step(&self) -> bool {
        self.is_out_of_step.load(Relaxed)
    }

    /// False if any worker gave more replies than it had requests. None is reused after that.
    pub(super) async fn close_workers(&self) -> bool {
        let idle = std::mem::take(&mut *locked(&self.idle));
        let last_words = join_all(idle.into_iter().map(Worker::close)).await;
        let kept_step = !self.is_out_of_step.swap(false, Relaxed) && last_words.iter().all(Vec::is_empty);
        self.reuses_workers.fetch_and(kept_step, Relaxed);
        kept_step
    }

    /// `subject` names it in a time-out, as in "the app".
    pub(super) async fn call<T: DeserializeOwned>(
        &self,
        line: &[u8],
        sandbox: Option<&Path>,
        (subject, timeout): (&str, Duration),
    ) -> Result<T> {
        if !self.is_worker {
            let exited = within(timeout, subject, self.program.run(line, sandbox)).await?;
            if !exited.status.success() {
                return Err(with_its_kind(exited.failure(&self.name())));
            }
            return self.parse(&exited.stdout);
        }
        let (worker, reply) = within(timeout, subject, self.ask_or_give_up(line)).await?;
        self.has_replied.store(true, Relaxed);
        if self.reuses_workers() {
            locked(&self.idle).push(worker);
            return self.parse(&reply);
        }
        let differs = |(kind, other): &(Line, Vec<u8>)| {
            *kind == Line::Answer && other.trim_ascii() != reply.trim_ascii()
        };
        match worker.close().await.into_iter().find(differs) {
            Some((_, other)) => Err(self.misspoke(" (it gave two answers)", &[reply, other].concat())),
            None => self.parse(&reply),
        }
    }

    async fn ask_or_give_up(&self, line: &[u8]) -> Result<(Worker, Vec<u8>)> {
        let (last_noise, heard_noise) = (Mutex::new(Vec::new()), Notify::new());
        let on_noise = |noise: &[u8]| {
            noise.clone_into(&mut locked(&last_noise));
            heard_noise.notify_one();
        };
        let never_replies = async {
            heard_noise.notified().await;
            tokio::time::sleep(TIME_AFTER_NOISE).await;
            if self.has_replied.load(Relaxed) {
                std::future::pending::<()>().await;
            }
        };
        tokio::select! {
            asked = self.ask(line, on_noise) => asked,
            () = never_replies => Err(self.misspoke(" (this has no `output`)", &locked(&last_noise))),
        }
    }

    async fn ask(&self, line: &[u8], on_noise: impl Fn(&[u8])) -> Result<(Worker, Vec<u8>)> {
        loop {
            let idle = locked(&self.idle).pop();
            let Some(mut worker) = idle else { break };
            if worker.has_spoken_out_of_turn().await {
                return Err(self.lose_step());
            }
            if worker.is_alive() {
                match worker.ask(line, &on_noise).await? {
                    Asked::Replied { is_early: true, .. } => return Err(self.lose_step()),
                    Asked::Replied { worker, reply, .. } => return Ok((*worker, reply)),
                    Asked::Ended { had_finished: true, .. } => break,
                    Asked::Ended { error, .. } => return Err(with_its_kind(error)),
                }
            }
        }
        match Worker::new(self.program.spawn(None)?).ask(line, &on_noise).await? {
            Asked::Replied { worker, reply, .. } => Ok((*worker, reply)),
            Asked::Ended { error, .. } => Err(with_its_kind(error)),
        }
    }

    fn lose_step(&self) -> Error {
        self.is_out_of_step.store(true, Relaxed);
        Error::new(format!("{} answered out of turn", self.name()))
    }

    fn name(&self) -> String {
        format!("`{}`", self.program.name())
    }

    fn parse<T: DeserializeOwned>(&self, bytes: &[u8]) -> Result<T> {
        match bytes.trim_ascii() {
            [] => Err(Error::new(format!("{} wrote nothing to standard output", self.name()))),
            [b'{', ..] => {
                serde_json::from_slice(bytes).map_err(|cause| self.misspoke(&format!(" ({cause})"), bytes))
            }
            _ => Err(self.misspoke("", bytes)),
        }
    }

    fn misspoke(&self, how: &str, bytes: &[u8]) -> Error {
        let (name, quote) = (self.name(), readable(bytes));
        let quote = &quote[..quote.floor_char_boundary(LONGEST_QUOTE)];
        Error::new(format!(
            "{name} must write one JSON object to standard output, and logs to standard error{how}. It wrote: {quote}"
        ))
    }
}

/// A program that dies of its provider's rate limit, or of a bad key, says so in its log.
fn with_its_kind(crash: Error) -> Error {
    Error { kind: net::kind_of_message(&crash.message), ..crash }
}
