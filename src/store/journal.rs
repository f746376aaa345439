//! Runs that have not finished. Each has a file that its process holds locked: a line of JSON that
//! describes the run, and then a line for each attempt, with its facts and its text a tab apart.
//! A line that starts with `$` has the run's spend so far. Every line ends in a checksum.

mod folder;
pub(super) mod line;

use std::{
    fs::File,
    io::{BufRead, BufReader, ErrorKind, Write},
    ops::Range,
    os::unix::fs::FileExt,
    path::PathBuf,
    time::Duration,
};

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use self::line::{Entry, checked, with_checksum};
use super::folder::{damaged, remove};
use crate::{
    Error, Result,
    error::OrCannot,
    model::{Attempt, AttemptText, Run, RunMeta, RunStatus, ScoreText, TextSource, json_line},
};

/// A reader holds the lock for a moment, to see whether the run is alive.
const LOCK_TRIES: usize = 20;
const REMOVE_IT: &str = "It holds a run that did not finish. Remove the file.";

#[derive(Serialize, Deserialize)]
struct Header {
    meta: RunMeta,
    recipe: Box<RawValue>,
    /// Format 1 had none.
    #[serde(skip)]
    has_checksums: bool,
}

pub struct Journal {
    path: PathBuf,
    file: File,
    header: Header,
    attempts: Vec<Attempt>,
    /// Where each attempt's text lies.
    texts: Vec<Range<u64>>,
    end: u64,
    spent_usd: Option<f64>,
}

/// A point in a journal to which it can be taken back.
#[derive(Clone, Copy)]
pub struct Mark {
    attempts: usize,
    end: u64,
    spent_usd: Option<f64>,
}

fn is_held(file: &File) -> bool {
    file.try_lock_shared().map(|()| file.unlock()).is_err()
}

impl Journal {
    fn look_at(path: PathBuf) -> Result<Option<Self>> {
        let file = match File::open(&path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(None),
            other => other.or_cannot("read", &path)?,
        };
        let status = if is_held(&file) { RunStatus::Running } else { RunStatus::Partial };
        Self::read(path, file, status).map(Some)
    }

    fn take(path: PathBuf) -> Result<Self> {
        let file = File::options().read(true).append(true).open(&path).or_cannot("write to", &path)?;
        let lock = |_| file.try_lock().inspect_err(|_| std::thread::sleep(Duration::from_millis(5))).is_ok();
        if !(0..LOCK_TRIES).any(lock) || !path.exists() {
            return Err(Error::new("it is running in another process").hint("Wait for it, or stop it there."));
        }
        let journal = Self::read(path, file, RunStatus::Partial)?;
        journal.file.set_len(journal.end).or_cannot("write", &journal.path)?;
        Ok(journal)
    }

    /// Up to the first line that is torn, as the last one may be after a kill or a power cut.
    fn read(path: PathBuf, file: File, status: RunStatus) -> Result<Self> {
        let (mut lines, mut line) = (BufReader::with_capacity(1 << 16, &file), Vec::new());
        let mut end = lines.read_until(b'\n', &mut line).or_cannot("read", &path)? as u64;
        let has_checksums = !line.ends_with(b"}\n");
        let content = if has_checksums { checked(&line) } else { Some(&line[..]) };
        let header: Option<Header> = content.and_then(|json| serde_json::from_slice(json).ok());
        let header = header.ok_or_else(|| damaged(&path, "its first line has changed").hint(REMOVE_IT))?;
        let mut header = Header { has_checksums, ..header };
        header.meta.status = status;
        let (mut attempts, mut texts, mut spent_usd) = (Vec::new(), Vec::new(), None);
        loop {
            line.clear();
            lines.read_until(b'\n', &mut line).or_cannot("read", &path)?;
            // A power cut can leave a stretch of zeros, and whole lines after it.
            if !line.ends_with(b"\n") || memchr::memchr(0, &line).is_some() {
                break;
            }
            let content = if header.has_checksums { checked(&line) } else { Some(&line[..]) };
            match content.and_then(Entry::read) {
                Some(Entry::Spend(usd)) => spent_usd = Some(usd),
                Some(Entry::Attempt(attempt, text)) => {
                    attempts.push(Attempt { row: attempts.len() as u32, ..attempt });
                    texts.push(end + text.start as u64..end + text.end as u64);
                }
                None if lines.fill_buf().or_cannot("read", &path)?.is_empty() => break,
                None => return Err(damaged(&path, "an attempt does not match its checksum").hint(REMOVE_IT)),
            }
            end += line.len() as u64;
        }
        Ok(Self { path, file, header, attempts, texts, end, spent_usd })
    }

    pub fn meta(&self) -> &RunMeta {
        &self.header.meta
    }

    pub fn recipe<'a, T: Deserialize<'a>>(&'a self) -> Result<T> {
        serde_json::from_str(self.header.recipe.get()).map_err(|cause| damaged(&self.path, cause))
    }

    /// In the order in which they finished.
    pub fn attempts(&self) -> &[Attempt] {
        &self.attempts
    }

    pub fn run(&self) -> Run {
        let mut meta = self.meta().clone();
        meta.provenance.spent_usd = self.spent_usd;
        Run::new(meta, self.attempts.clone())
    }

    pub fn append(&mut self, attempt: Attempt, text: &AttemptText) -> Result<()> {
        let mut line = json_line(&attempt)?;
        let tab = line.len() - 1;
        line[tab] = b'\t';
        line.extend(json_line(&(text, &text.scores))?);
        line.pop();
        let text = self.end + tab as u64..self.end + line.len() as u64;
        self.write_line(line)?;
        self.attempts.push(Attempt { row: self.attempts.len() as u32, ..attempt });
        self.texts.push(text);
        Ok(())
    }

    /// On the app and the judges, by every process that has worked on the run.
    pub fn spent_usd(&self) -> Option<f64> {
        self.spent_usd
    }

    pub fn note_spend(&mut self, usd: Option<f64>) -> Result<()> {
        if let Some(usd) = usd.filter(|_| usd != self.spent_usd) {
            self.write_line(format!("${usd}").into_bytes())?;
            self.spent_usd = Some(usd);
        }
        Ok(())
    }

    fn write_line(&mut self, content: Vec<u8>) -> Result<()> {
        let line =
            if self.header.has_checksums { with_checksum(content) } else { [&content[..], b"\n"].concat() };
        self.file.write_all(&line).or_cannot("write", &self.path)?;
        self.end += line.len() as u64;
        Ok(())
    }

    pub fn mark(&self) -> Mark {
        Mark { attempts: self.attempts.len(), end: self.end, spent_usd: self.spent_usd }
    }

    /// Takes back what was added since the mark.
    pub fn rewind(&mut self, mark: Mark) -> Result<()> {
        self.attempts.truncate(mark.attempts);
        self.texts.truncate(mark.attempts);
        (self.end, self.spent_usd) = (mark.end, mark.spent_usd);
        self.file.set_len(self.end).or_cannot("write", &self.path)
    }

    pub fn remove(&self) -> Result<()> {
        remove(&self.path)
    }
}

impl TextSource for Journal {
    fn text(&self, row: u32) -> Result<AttemptText> {
        let place = self.texts.get(row as usize).ok_or_else(|| damaged(&self.path, "it was cut short"))?;
        let mut bytes = vec![0; (place.end - place.start) as usize];
        self.file.read_exact_at(&mut bytes, place.start).or_cannot("read", &self.path)?;
        let (text, scores): (AttemptText, Vec<ScoreText>) =
            serde_json::from_slice(&bytes).map_err(|cause| damaged(&self.path, cause))?;
        Ok(AttemptText { scores, ..text })
    }
}
