//! Flipside: a terminal workbench for the results of LLM evals. ARCHITECTURE.md maps the modules.

pub mod analysis;
pub mod cli;
pub mod config;
pub mod demo;
pub mod error;
pub mod export;
pub mod http;
pub mod import;
pub mod langfuse;
pub mod mcp;
pub mod model;
pub mod net;
pub mod present;
pub mod progress;
pub mod remote;
pub mod runner;
pub mod stats;
pub mod store;
pub mod tui;
pub mod workbench;

pub use error::{Error, Result};
pub use progress::Progress;

/// What Flipside keeps behind a lock is still valid after a panic elsewhere, so that is no reason to stop.
fn locked<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
