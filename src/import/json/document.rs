//! A cursor over one JSON document of any size, which holds only the value it stands on.

use super::{
    Fault,
    scan::{self, skip_space, value_end},
    unescape,
};
use crate::{
    Error, Result,
    import::{
        limits,
        source::{BLOCK_BYTES, Block, Job, Stream, Unit, not_utf8},
    },
};

pub struct Document {
    stream: Stream,
    buffer: Vec<u8>,
    at: usize,
    ended: bool,
    /// Nothing has been read yet from the innermost open object or array.
    fresh: bool,
}

impl Document {
    pub fn new(stream: Stream) -> Self {
        Self { stream, buffer: Vec::new(), at: 0, ended: false, fresh: true }
    }

    /// Reads at least as much again as is held, so that rescanning a long value stays linear.
    fn fill(&mut self) -> Result<()> {
        self.buffer.drain(..std::mem::take(&mut self.at));
        self.ended = !self.stream.extend(&mut self.buffer)?;
        Ok(())
    }

    /// The next byte that is not space.
    pub fn peek(&mut self) -> Result<Option<u8>> {
        loop {
            self.at = skip_space(&self.buffer, self.at);
            if self.at < self.buffer.len() || self.ended {
                return Ok(self.buffer.get(self.at).copied());
            }
            self.fill()?;
        }
    }

    /// Moves past what `scan` accepts, and gives those bytes.
    fn take(&mut self, mut scan: impl FnMut(&[u8]) -> Result<usize, Fault>) -> Result<&[u8]> {
        self.peek()?;
        loop {
            let rest = &self.buffer[self.at..];
            match scan(rest) {
                Ok(length) if length < rest.len() || self.ended => {
                    self.at += length;
                    return Ok(&self.buffer[self.at - length..self.at]);
                }
                Ok(_) | Err(Fault::Truncated) if !self.ended => self.fill()?,
                other => return Err(other.err().unwrap_or(Fault::Truncated).explain(rest)),
            }
        }
    }

    fn expect(&mut self, wanted: u8) -> Result<()> {
        let scan = |bytes: &[u8]| match bytes.first() {
            Some(&byte) if byte == wanted => Ok(1),
            Some(_) => Err(Fault::InvalidAt(0)),
            None => Err(Fault::Truncated),
        };
        self.take(scan).map(drop)
    }

    /// Steps inside the next value if it starts with `opener`.
    pub fn enter(&mut self, opener: u8) -> Result<bool> {
        let entered = self.peek()? == Some(opener);
        if entered {
            self.at += 1;
            self.fresh = true;
        }
        Ok(entered)
    }

    /// Moves to the next child, or past `closer` if there is none.
    fn has_child(&mut self, closer: u8) -> Result<bool> {
        let fresh = std::mem::take(&mut self.fresh);
        if self.peek()? == Some(closer) {
            self.at += 1;
            return Ok(false);
        }
        if !fresh {
            self.expect(b',')?;
        }
        Ok(true)
    }

    /// The caller then reads, enters or skips the key's value.
    pub fn next_key(&mut self) -> Result<Option<String>> {
        if !self.has_child(b'}')? {
            return Ok(None);
        }
        let mut end = 0;
        let bytes = self.take(|bytes| scan::key(bytes, 0).map(|(key, value)| (end = key.end, value).1))?;
        Ok(Some(unescape(&String::from_utf8_lossy(&bytes[..end])).into_owned()))
    }

    pub fn value(&mut self) -> Result<String> {
        let bytes = self.take(|bytes| value_end(bytes, 0))?;
        String::from_utf8(bytes.to_vec()).map_err(|_| not_utf8())
    }

    pub fn skip(&mut self) -> Result<()> {
        self.skip_at(0)
    }

    /// A value that runs past the buffer is skipped child by child, so its size does not matter.
    fn skip_at(&mut self, depth: usize) -> Result<()> {
        let first = self.peek()?;
        match value_end(&self.buffer, self.at) {
            Ok(end) if end < self.buffer.len() => self.at = end,
            Err(Fault::Truncated) if depth > limits::DEPTH => return Err(limits::too_deep()),
            Err(Fault::Truncated) if first == Some(b'{') && self.enter(b'{')? => {
                while self.next_key()?.is_some() {
                    self.skip_at(depth + 1)?;
                }
            }
            Err(Fault::Truncated) if self.enter(b'[')? => {
                while self.has_child(b']')? {
                    self.skip_at(depth + 1)?;
                }
            }
            _ => drop(self.take(|bytes| value_end(bytes, 0))?),
        }
        Ok(())
    }

    /// Skips the remaining keys of the object that the cursor is in.
    pub fn leave(&mut self) -> Result<()> {
        while self.next_key()?.is_some() {
            self.skip()?;
        }
        Ok(())
    }

    pub fn end(&mut self) -> Result<()> {
        match self.peek()? {
            None => Ok(()),
            Some(_) => Err(Error::new("more text follows the end of the JSON document")
                .hint("Save each document as a file of its own.")),
        }
    }

    /// The objects of the array that was just entered, a block at a time.
    pub fn items(&mut self) -> impl Iterator<Item = Result<Job>> + Send {
        let mut count = Some(0);
        std::iter::from_fn(move || self.next_items(&mut count, true).transpose())
    }

    /// `count` is the objects so far, and `None` after the last. Outside an array they follow each
    /// other with no commas, as `jq` prints them.
    pub fn next_items(&mut self, count: &mut Option<usize>, in_array: bool) -> Result<Option<Job>> {
        let Some(mut number) = count.take() else { return Ok(None) };
        let mut block = Block::builder(Unit::Item);
        while block.len() < BLOCK_BYTES {
            number += 1;
            let mut read = || {
                let more = if in_array { self.has_child(b']')? } else { self.peek()?.is_some() };
                if more {
                    let mut members = Vec::new();
                    let object = self.take(|bytes| Block::scan_object(bytes, 0, &mut members))?;
                    block.push_object(number, object, &members)?;
                }
                Ok(more)
            };
            if !read().map_err(|error: Error| error.at(Unit::Item.place(number)))? {
                return Ok(Some(block.into_job()));
            }
        }
        *count = Some(number);
        Ok(Some(block.into_job()))
    }
}
