//! Questions about a golden set.

pub mod diff;
pub mod smoke;
