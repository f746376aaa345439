//! Every test, in one binary so that it links once.

mod confidence;
mod demo;
mod docs;
mod export;
mod gate;
mod golden;
mod http;
mod import;
mod langfuse;
mod masking;
mod online;
mod prompts;
mod review;
mod runner;
mod store;
pub mod support;
mod sync;
mod tui;
