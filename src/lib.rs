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
