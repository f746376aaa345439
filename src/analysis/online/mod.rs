//! What production says: the judged rate, A/B tests, and releases' offline change against online.

pub mod ab;
pub mod days;
pub mod deltas;
pub mod overlap;
pub mod report;
pub mod sampling;
pub mod tags;
