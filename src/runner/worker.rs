//! A program that stays alive, and answers each line with a line.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use memchr::memmem;
use rustix::io::ioctl_fionread;
use serde::de::IgnoredAny;
use tokio::io::{AsyncBufReadExt, AsyncReadExt};

use super::process::{LARGEST_OUTPUT, Running, feed, too_much};
use crate::{Error, Result};

/// The least time that a worker gets to say its last words once its input has ended.
const CLOSING_TIME: Duration = Duration::from_secs(1);

pub struct Worker {
    running: Running,
    /// The time that its slowest reply took.
    slowest: Duration,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Line {
    Answer,
    /// A reply that holds only an error.
    Failure,
    /// Anything else, such as a log that belongs on standard error.
    Noise,
}

impl Line {
    fn of(line: &[u8]) -> Self {
        if !line.trim_ascii_start().starts_with(b"{") {
            return Self::Noise;
        }
        match serde_json::from_slice::<HashMap<String, IgnoredAny>>(line) {
            Ok(fields) if fields.contains_key("output") || fields.contains_key("end_state") => Self::Answer,
            Ok(fields) if fields.contains_key("error") => Self::Failure,
            // An answer that is not valid JSON, as one with a NaN is not.
            Err(_) if memmem::find(line, br#""output""#).is_some() => Self::Answer,
            _ => Self::Noise,
        }
    }
}

pub enum Asked {
    /// `is_early` when it had not read the request, so that the reply cannot be to that.
    Replied { worker: Box<Worker>, reply: Vec<u8>, is_early: bool },
    /// It ended with no reply. `had_finished` when it was already on its way out, as a program that
    /// answers one request is.
    Ended { error: Error, had_finished: bool },
}

impl Worker {
    pub fn new(running: Running) -> Self {
        Self { running, slowest: Duration::ZERO }
    }

    pub fn is_alive(&mut self) -> bool {
        matches!(self.running.child.try_wait(), Ok(None))
    }

    /// Sends a line and reads up to a reply. `on_noise` is given each other line that is not blank.
    pub async fn ask(mut self, request: &[u8], on_noise: impl Fn(&[u8])) -> Result<Asked> {
        let started = Instant::now();
        let Running { stdin, stdout, name, .. } = &mut self.running;
        let (mut line, mut limited) = (Vec::new(), stdout.take(LARGEST_OUTPUT));
        let read = async {
            while let Ok(1..) = limited.read_until(b'\n', &mut line).await {
                if Line::of(&line) != Line::Noise {
                    return true;
                }
                if !line.trim_ascii().is_empty() {
                    on_noise(&line);
                }
                line.clear();
                // A flood of lines must leave the time-out and the other workers their turn.
                tokio::task::yield_now().await;
            }
            false
        };
        let (was_sent, has_replied) = tokio::join!(feed(stdin.as_mut(), request), read);
        if limited.limit() == 0 {
            return Err(too_much(name));
        }
        // A JSON reader may leave the line break behind.
        let is_unread = !was_sent || stdin.as_ref().is_some_and(|pipe| ioctl_fionread(pipe).unwrap_or(0) > 1);
        if has_replied {
            self.slowest = self.slowest.max(started.elapsed());
            return Ok(Asked::Replied { worker: Box::new(self), reply: line, is_early: is_unread });
        }
        let subject = format!("the worker `{name}` did not answer, and");
        let exited = self.running.finish(&[]).await?;
        Ok(Asked::Ended {
            error: exited.failure(&subject),
            had_finished: is_unread || exited.status.success(),
        })
    }

    /// Whether it has written a reply that nobody asked for. It does not wait for one.
    pub async fn has_spoken_out_of_turn(&mut self) -> bool {
        let stdout = &mut self.running.stdout;
        let waiting = stdout.buffer().len() as u64 + ioctl_fionread(stdout.get_ref()).unwrap_or(0);
        let mut said = Vec::new();
        stdout.take(waiting).read_to_end(&mut said).await.ok();
        said.split(|&byte| byte == b'\n').any(|line| Line::of(line) != Line::Noise)
    }

    /// Ends its input, and gives the replies that it writes after that. A worker that is a reply
    /// behind still owes one, which takes about as long as the others took.
    pub async fn close(mut self) -> Vec<(Line, Vec<u8>)> {
        drop(self.running.stdin.take());
        let (mut said, mut limited) = (Vec::new(), (&mut self.running.stdout).take(LARGEST_OUTPUT));
        let to_the_end = async {
            limited.read_to_end(&mut said).await.ok();
            self.running.child.wait().await.is_ok_and(|status| status.success())
        };
        let ended_well =
            tokio::time::timeout(CLOSING_TIME.max(self.slowest * 2), to_the_end).await == Ok(true);
        let mut replies = Vec::new();
        for line in said.split(|&byte| byte == b'\n') {
            match Line::of(line) {
                Line::Noise => {}
                // A worker that does not expect its input to end may complain of that.
                Line::Failure if !ended_well => {}
                kind => replies.push((kind, line.to_vec())),
            }
        }
        replies
    }
}
