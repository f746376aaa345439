//! Every test, in one binary so that it links once.

mod confidence;
mod golden;
mod gate;
mod import;
mod masking;
mod store;
pub mod support;
mod sync;
mod tui;
