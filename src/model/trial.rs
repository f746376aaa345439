//! A test of the gate itself.

use serde::{Deserialize, Serialize};

use super::{Name, Time};

/// The gate's answer to two runs whose true relation is known.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Trial {
    pub app: String,
    /// The name of the seeded break, or `None` for two runs of one version.
    pub seeded: Option<String>,
    pub run_id: String,
    pub baseline_run_id: String,
    /// When the second run was made.
    pub at: Time,
    pub blocked: bool,
    /// The gate blocked it for a difference between the two runs, and not merely because a run was
    /// incomplete or because both fail a hard check.
    pub saw_regression: bool,
    /// The `kind` of each of the gate's reasons.
    pub reasons: Vec<Name>,
    pub net_points: Option<f64>,
    pub recorded_at: Time,
}

impl Trial {
    pub fn went_right(&self) -> bool {
        if self.seeded.is_some() { self.saw_regression } else { !self.blocked }
    }
}
