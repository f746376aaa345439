//! Production: taking its traces in, scoring them, and setting them beside offline results.

mod deltas;
mod harness;
pub mod ingest;
mod releases;
mod report;
pub mod score;
pub mod trials;

pub use harness::SPEND_DAYS;
