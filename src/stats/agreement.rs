//! How far two raters agree on pass and fail.

use serde::{Deserialize, Serialize};

use super::Rate;

/// A rater's verdicts against a reference's. FAIL is the class that matters.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Confusion {
    pub both_pass: usize,
    pub both_fail: usize,
    /// The reference failed it and the rater passed it.
    pub missed: usize,
    /// The reference passed it and the rater failed it.
    pub false_alarms: usize,
}

impl Confusion {
    pub fn add(&mut self, reference_passed: bool, rater_passed: bool) {
        *match (reference_passed, rater_passed) {
            (true, true) => &mut self.both_pass,
            (false, false) => &mut self.both_fail,
            (false, true) => &mut self.missed,
            (true, false) => &mut self.false_alarms,
        } += 1;
    }

    pub fn total(self) -> usize {
        self.both_pass + self.both_fail + self.missed + self.false_alarms
    }

    pub fn agreement(self) -> Rate {
        Rate { passed: self.both_pass + self.both_fail, total: self.total() }
    }

    /// The reference's failures that the rater found.
    pub fn fail_recall(self) -> Rate {
        Rate { passed: self.both_fail, total: self.both_fail + self.missed }
    }

    pub fn pass_recall(self) -> Rate {
        Rate { passed: self.both_pass, total: self.both_pass + self.false_alarms }
    }

    /// Cohen's kappa, which is undefined when both only ever gave the same one verdict. It is one
    /// division of whole numbers, so a kappa that is exactly at a threshold meets it.
    pub fn kappa(self) -> Option<f64> {
        let [a, b, c, d] = [self.both_pass, self.false_alarms, self.missed, self.both_fail].map(|n| n as f64);
        let chance_disagreement = (a + b) * (b + d) + (a + c) * (c + d);
        (chance_disagreement > 0.0).then(|| 2.0 * (a * d - b * c) / chance_disagreement)
    }
}
