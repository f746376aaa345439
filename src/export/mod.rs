//! Tables and documents, written to files, Google Sheets and Slack. A file for each destination.
//! Nothing here computes a figure, and users' text never takes effect in what is written.

mod columns;
mod content;
mod delimited;
pub mod delivery;
mod destination;
mod html;
mod json;
mod junit;
mod listing;
mod markdown;
mod parquet;
pub mod report;
mod sheets;
mod slack;
mod spool;
mod text;
mod xlsx;

pub use content::{Content, Tab, streamed};
pub use destination::{Destination, Format, not_a_run};
pub use json::objects;
pub use listing::Listing;
pub use text::without_controls;
