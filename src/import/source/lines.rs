//! JSON Lines. Only a line feed ends a record: U+2028 appears raw inside strings.

use super::{Block, Job, Stream, Unit};
use crate::{
    Result,
    import::json::{Fault, skip_space},
};

pub struct Lines {
    stream: Option<Stream>,
    /// The start of a line that the last block cut through.
    carried: Vec<u8>,
    next_line: usize,
}

impl Lines {
    pub fn new(stream: Stream) -> Self {
        Self { stream: Some(stream), carried: Vec::new(), next_line: 1 }
    }

    fn read(&mut self, mut stream: Stream) -> Result<Job> {
        let mut bytes = std::mem::take(&mut self.carried);
        while stream.extend(&mut bytes).map_err(|error| error.at(Unit::Line.place(self.next_line)))? {
            if let Some(end) = memchr::memrchr(b'\n', &bytes) {
                self.carried = bytes.split_off(end + 1);
                self.stream = Some(stream);
                break;
            }
        }
        let first_line = self.next_line;
        self.next_line += memchr::memchr_iter(b'\n', &bytes).count();
        Ok(Job::new(bytes.len(), move || parse(bytes, first_line)))
    }
}

impl Iterator for Lines {
    type Item = Result<Job>;

    fn next(&mut self) -> Option<Result<Job>> {
        self.stream.take().map(|stream| self.read(stream))
    }
}

fn parse(bytes: Vec<u8>, first_line: usize) -> Result<Block> {
    let mut block = Block::builder(Unit::Line);
    let mut members = Vec::new();
    let mut start = 0;
    for (number, end) in (first_line..).zip(memchr::memchr_iter(b'\n', &bytes).chain([bytes.len()])) {
        let line = &bytes[start..end];
        // Joining files leaves a byte-order mark in the middle.
        let mut at = skip_space(line, if line.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 });
        while at < line.len() {
            let scanned = match Block::scan_object(line, at, &mut members) {
                Ok(_) if at > 0 && line[at] != b'{' => Err(Fault::InvalidAt(at)),
                scanned => scanned,
            };
            let noted = scanned.map_err(|fault| fault.explain(line)).and_then(|end| {
                at = skip_space(line, end);
                block.note_object(number, start, &members)
            });
            noted.map_err(|error| error.at(Unit::Line.place(number)))?;
        }
        start = end + 1;
    }
    block.finish_with(bytes)
}
