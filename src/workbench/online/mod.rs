//! Production: taking its traces in, scoring them, and setting them beside offline results.

pub mod arrival;
mod deltas;
mod harness;
pub(super) mod ids;
mod imported_scores;
pub mod ingest;
mod outcomes;
mod releases;
mod report;
pub mod score;
pub mod trials;

pub use harness::SPEND_DAYS;
