//! Rates, their intervals, and how many cases it takes to see them move.

use serde::{Deserialize, Serialize};

use super::Z_95;

/// A rate that keeps its denominator.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rate {
    pub passed: usize,
    pub total: usize,
}

impl Rate {
    /// A tie is not one.
    pub fn is_majority(self) -> bool {
        2 * self.passed > self.total
    }

    pub fn add(&mut self, passed: bool) {
        self.passed += usize::from(passed);
        self.total += 1;
    }

    pub fn failed(self) -> usize {
        self.total - self.passed
    }

    /// 0 when there is nothing to count.
    pub fn fraction(self) -> f64 {
        self.passed as f64 / self.total.max(1) as f64
    }

    /// The Wilson interval at 95%.
    pub fn interval(self) -> [f64; 2] {
        let (p, n, z2) = (self.fraction(), self.total as f64, Z_95 * Z_95);
        let centre = p + z2 / (2.0 * n);
        let margin = Z_95 * (p * (1.0 - p) / n + z2 / (4.0 * n * n)).sqrt();
        let scale = 1.0 + z2 / n;
        [
            if self.passed == 0 { 0.0 } else { (centre - margin) / scale },
            if self.passed == self.total { 1.0 } else { (centre + margin) / scale },
        ]
    }
}

impl FromIterator<bool> for Rate {
    fn from_iter<I: IntoIterator<Item = bool>>(verdicts: I) -> Self {
        let mut rate = Self::default();
        verdicts.into_iter().for_each(|passed| rate.add(passed));
        rate
    }
}

/// pass^k from k = 1 to the fewest attempts of any case, beyond which it is undefined.
pub fn pass_hat_k(cases: &[Rate]) -> Vec<f64> {
    let mut sums = vec![0.0; cases.iter().map(|case| case.total).min().unwrap_or(0)];
    for case in cases {
        let mut all_pass = 1.0;
        for (drawn, sum) in sums.iter_mut().enumerate().take(case.passed) {
            all_pass *= (case.passed - drawn) as f64 / (case.total - drawn) as f64;
            *sum += all_pass;
        }
    }
    sums.into_iter().map(|sum| sum / cases.len() as f64).collect()
}

/// The smallest drop from `rate` that two unpaired runs of `cases` each tell from noise at `z`.
pub fn unpaired_detectable_drop(rate: f64, cases: usize, z: f64) -> f64 {
    z * (2.0 * rate * (1.0 - rate) / cases as f64).sqrt()
}

/// The inverse of [`unpaired_detectable_drop`].
pub fn cases_to_detect(rate: f64, drop: f64, z: f64) -> usize {
    (2.0 * rate * (1.0 - rate) * (z / drop).powi(2)).ceil() as usize
}
