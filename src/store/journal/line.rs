//! A line of a journal.

use std::ops::Range;

use xxhash_rust::xxh3::xxh3_64;

use crate::model::Attempt;

pub enum Entry {
    /// With the place of its text in the line.
    Attempt(Attempt, Range<usize>),
    Spend(f64),
}

impl Entry {
    pub fn read(line: &[u8]) -> Option<Self> {
        if let Some(usd) = line.strip_prefix(b"$") {
            return serde_json::from_slice(usd).ok().map(Self::Spend);
        }
        let tab = memchr::memchr(b'\t', line)?;
        Some(Self::Attempt(serde_json::from_slice(&line[..tab]).ok()?, tab..line.len()))
    }
}

pub fn with_checksum(mut content: Vec<u8>) -> Vec<u8> {
    content.extend(ending(&content).bytes());
    content
}

/// What was given to [`with_checksum`], if no byte has changed since.
pub fn checked(line: &[u8]) -> Option<&[u8]> {
    let (content, rest) = line.split_at(memchr::memrchr(b'\t', line)?);
    (rest == ending(content).as_bytes()).then_some(content)
}

fn ending(content: &[u8]) -> String {
    format!("\t{:016x}\n", xxh3_64(content))
}
