//! A program that answers JSON with JSON: started for each request, or kept alive as a worker.

use std::{
    path::Path,
    sync::{Mutex, MutexGuard, PoisonError},
};

use serde::de::DeserializeOwned;

use super::process::{Program, Running, readable};
use crate::{Error, Result};

const LONGEST_QUOTE: usize = 200;

pub struct Caller {
    program: Program,
    /// Idle workers. There are as many as there have been requests at once.
    workers: Option<Mutex<Vec<Running>>>,
}

impl Caller {
    pub fn new(program: Program, worker: bool) -> Self {
        Self { program, workers: worker.then(Mutex::default) }
    }

    pub fn program(&self) -> &Program {
        &self.program
    }

    /// A worker whose reply is not `is_sound` may be out of step, and would give its next case this
    /// one's answer, so it is replaced.
    pub async fn call<T: DeserializeOwned>(
        &self,
        line: &[u8],
        sandbox: Option<&Path>,
        is_sound: impl FnOnce(&T) -> Result<()>,
    ) -> Result<T> {
        let name = format!("`{}`", self.program.name());
        let read = |bytes: &[u8]| parse(&name, bytes).and_then(|reply| is_sound(&reply).map(|()| reply));
        let Some(workers) = &self.workers else {
            let exited = self.program.run(line, sandbox).await?;
            return if exited.status.success() { read(&exited.stdout) } else { Err(exited.failure(&name)) };
        };
        let idle =
            std::iter::from_fn(|| locked(workers).pop()).find_map(|mut idle| idle.is_ready().then_some(idle));
        let (worker, reply) = idle.map_or_else(|| self.program.spawn(None), Ok)?.ask(line).await?;
        read(&reply).inspect(|_| locked(workers).push(worker))
    }
}

fn locked(workers: &Mutex<Vec<Running>>) -> MutexGuard<'_, Vec<Running>> {
    workers.lock().unwrap_or_else(PoisonError::into_inner)
}

fn parse<T: DeserializeOwned>(name: &str, bytes: &[u8]) -> Result<T> {
    let bytes = bytes.trim_ascii();
    if bytes.is_empty() {
        return Err(Error::new(format!("{name} wrote nothing to standard output")));
    }
    let parsed = if bytes.starts_with(b"{") {
        serde_json::from_slice(bytes).map_err(|cause| format!(" ({cause})"))
    } else {
        Err(String::new())
    };
    parsed.map_err(|cause| {
        let quote = readable(bytes);
        let quote = &quote[..quote.floor_char_boundary(LONGEST_QUOTE)];
        Error::new(format!("{name} must write one JSON object to standard output, and logs to standard error{cause}. It wrote: {quote}"))
    })
}
