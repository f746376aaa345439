//! A module for each question. Figures are computed here and nowhere else, and never formatted.

pub mod baseline;
pub mod cases;
pub mod confidence;
pub mod gate;
pub mod golden;
pub mod harness;
pub mod history;
mod json_text;
pub mod judges;
pub mod labels;
pub mod masking;
pub mod memorising;
pub mod online;
pub mod pairing;
pub mod promotion;
pub mod prompts;
pub mod report;
pub mod structure;
pub mod summary;
pub mod wrong;

pub use crate::model::Thresholds;
