//! Flipside: a terminal workbench for the results of LLM evals. ARCHITECTURE.md maps the modules.

pub mod analysis;
pub mod error;
pub mod import;
pub mod model;
pub mod progress;
pub mod stats;
pub mod tui;

pub use error::{Error, Result};
pub use progress::Progress;
