//! Finds where JSON values start and end, without building them.
//!
//! serde_json cannot do this job: Python tools write bare `NaN`, and a log's one array of samples
//! must be cut into pieces as it streams.

mod document;
mod scan;
mod text;

pub use document::Document;
pub use scan::{Children, Fault, is_number, is_valid, object_end, skip_space, value_end};
pub use text::{from_python, push_string, standard, unescape};
