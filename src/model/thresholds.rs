//! The limits behind verdicts, which an app's configuration can change.

use serde::{Deserialize, Serialize};

use super::{Name, Score};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Thresholds {
    /// The gate fails above this z.
    pub z: f64,
    /// A criterion has regressed below this Holm-adjusted p.
    pub criterion_p: f64,
    /// Criteria with fewer flips are not tested.
    pub criterion_flips: usize,
    /// The largest share of a run that may be unscored or scorer errors.
    pub max_unscored: f64,
    /// The largest share of the baseline that may be missing, changed or unpairable.
    pub max_left_out: f64,
    pub healthy: f64,
    pub warning: f64,
    /// Criteria that are hard checks even where the results do not say so.
    pub hard: Vec<Name>,
    /// A judge is uncalibrated with fewer labelled targets, or fewer that people failed.
    pub judge_labels: usize,
    pub judge_failures: usize,
    /// A judge is trusted from this fail recall and this kappa.
    pub judge_recall: f64,
    pub judge_kappa: f64,
}

impl Default for Thresholds {
    fn default() -> Self {
        Self {
            z: 1.96,
            criterion_p: 0.02,
            criterion_flips: 6,
            max_unscored: 0.05,
            max_left_out: 0.05,
            healthy: 1.0,
            warning: 0.95,
            hard: Vec::new(),
            judge_labels: 100,
            judge_failures: 20,
            judge_recall: 0.8,
            judge_kappa: 0.6,
        }
    }
}

impl Thresholds {
    pub fn is_hard(&self, score: &Score) -> bool {
        score.hard || self.hard.contains(&score.criterion)
    }

    /// The first setting that is out of range, and what it should be.
    pub fn problem(&self) -> Option<String> {
        let fractions = [
            ("criterion_p", self.criterion_p),
            ("max_unscored", self.max_unscored),
            ("max_left_out", self.max_left_out),
            ("healthy", self.healthy),
            ("warning", self.warning),
            ("judge_recall", self.judge_recall),
            ("judge_kappa", self.judge_kappa),
        ];
        if let Some((name, value)) = fractions.into_iter().find(|(_, value)| !(0.0..=1.0).contains(value)) {
            return Some(format!("{name} is {value}, and must be a fraction from 0 to 1"));
        }
        (!(self.z.is_finite() && self.z > 0.0)).then(|| format!("z is {}, and must be above 0", self.z))
    }
}
