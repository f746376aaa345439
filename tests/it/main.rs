//! Every test, in one binary so that it links once.

mod import;
mod store;
pub mod support;
mod tui;
