//! From a file's bytes to blocks of records, whatever the format, compression or encoding.

mod block;
mod csv;
mod detect;
mod drive;
mod header;
mod lines;
mod parquet;
mod stream;
mod xlsx;
mod zip;

pub use block::{BLOCK_BYTES, Block, Job, Record, Unit};
pub use detect::{Format, Opened, Peer};
pub use drive::{Jobs, drive};
pub use header::unnumbered;
pub use stream::{Stream, display_name, not_utf8};
pub use zip::{Archive, Entry};
