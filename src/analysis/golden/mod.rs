//! Questions about a golden set.

pub mod coverage;
pub mod diff;
pub mod fields;
pub mod groups;
pub mod health;
pub mod merge;
pub mod quotes;
pub mod smoke;
pub mod standing;
pub mod trends;
