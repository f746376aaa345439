//! The most that a reader accepts. Each limit is far above real use, and docs/formats.md states it.

use crate::Error;

const MB: usize = 1 << 20;

/// One line, sheet row, array item or log sample.
pub const RECORD_BYTES: usize = 256 * MB;
/// Lists and objects inside each other.
pub const DEPTH: usize = 100;
/// Of a sheet's row or a JSON record. This is also Excel's limit.
pub const COLUMNS: usize = 16_384;
/// An id, a criterion or a tag.
pub const NAME_BYTES: usize = 4096;

const ALWAYS_UNPACKED: u64 = 512 * MB as u64;
const EXPANSION: u64 = 200;

pub fn record_too_large() -> Error {
    Error::new(format!("one record is over the limit of {} MB", RECORD_BYTES / MB))
        .hint("Shorten its longest text, or check that the file has one record on each line.")
}

pub fn too_deep() -> Error {
    Error::new(format!("values are nested deeper than the limit of {DEPTH} levels"))
        .hint("Flatten that value, or write it as a string.")
}

pub fn too_many_columns() -> Error {
    Error::new(format!("a record has more than the limit of {COLUMNS} columns"))
        .hint("Write a row for each case, and put long lists inside one column.")
}

pub fn check_expansion(packed: u64, unpacked: u64) -> Result<(), Error> {
    if unpacked <= ALWAYS_UNPACKED.max(packed.saturating_mul(EXPANSION)) {
        return Ok(());
    }
    let size = ALWAYS_UNPACKED / MB as u64;
    Err(Error::new(format!("it unpacks past the limit of {size} MB and {EXPANSION} times its own size"))
        .hint("If you trust the file, unpack it yourself and read the result."))
}
