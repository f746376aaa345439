//! Reads a pipe until it ends or the work is cancelled, however long its writer is silent.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Cursor, Read},
    path::Path,
    sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender},
    time::Duration,
};

use crate::Progress;

const POLL: Duration = Duration::from_millis(50);
const CHUNK_BYTES: usize = 64 << 10;
const CHUNKS_AHEAD: usize = 16;

pub fn is_pipe(path: &Path) -> bool {
    path == Path::new("-") || path.metadata().is_ok_and(|about| !about.is_file() && !about.is_dir())
}

/// A cancel ends it after its last whole line.
pub struct Pipe {
    chunks: Receiver<io::Result<Vec<u8>>>,
    progress: Progress,
    lines: Cursor<Vec<u8>>,
    unfinished: Vec<u8>,
    /// How many more chunks may be taken after a cancel: those that had come before it.
    grace: usize,
}

impl Pipe {
    pub fn open(path: &Path, progress: &Progress) -> Self {
        let ((sender, chunks), path) = (mpsc::sync_channel(CHUNKS_AHEAD), path.to_owned());
        // A read cannot be interrupted, so this thread may outlive the pipe's use.
        std::thread::spawn(move || forward(&path, &sender).or_else(|cause| sender.send(Err(cause))));
        let (lines, unfinished) = Default::default();
        Self { chunks, progress: progress.clone(), lines, unfinished, grace: CHUNKS_AHEAD + 2 }
    }

    /// Empty at the end.
    fn next_lines(&mut self) -> io::Result<Vec<u8>> {
        while self.grace > 0 {
            self.grace -= usize::from(self.progress.is_cancelled());
            match self.chunks.recv_timeout(POLL) {
                Ok(chunk) => {
                    let (chunk, held) = (chunk?, self.unfinished.len());
                    self.unfinished.extend(&chunk);
                    if let Some(end) = memchr::memrchr(b'\n', &chunk) {
                        let rest = self.unfinished.split_off(held + end + 1);
                        return Ok(std::mem::replace(&mut self.unfinished, rest));
                    }
                }
                Err(RecvTimeoutError::Timeout) if self.progress.is_cancelled() => self.grace = 0,
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => {
                    // Ctrl-C stops the writer too, perhaps in mid-line and just before it reaches us.
                    if !self.unfinished.is_empty() {
                        std::thread::sleep(POLL);
                    }
                    let last = std::mem::take(&mut self.unfinished);
                    return Ok(if self.progress.is_cancelled() { Vec::new() } else { last });
                }
            }
        }
        Ok(Vec::new())
    }
}

fn forward(path: &Path, sender: &SyncSender<io::Result<Vec<u8>>>) -> io::Result<()> {
    let source: Box<dyn Read> =
        if path == Path::new("-") { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let mut source = BufReader::with_capacity(CHUNK_BYTES, source);
    loop {
        let chunk = source.fill_buf()?.to_vec();
        source.consume(chunk.len());
        if chunk.is_empty() || sender.send(Ok(chunk)).is_err() {
            return Ok(());
        }
    }
}

impl Read for Pipe {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.lines.fill_buf()?.is_empty() {
            self.lines = Cursor::new(self.next_lines()?);
        }
        self.lines.read(buffer)
    }
}
