//! The paired test between two runs of the same cases.

use statrs::function::{beta::beta_reg, erf::erfc};

use super::Rate;

/// Accumulates each case's drop `d` from baseline to candidate.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct PairedTest {
    pub paired: usize,
    pub broken: usize,
    pub fixed: usize,
    /// Cases whose `d` is not zero.
    pub moved: usize,
    /// Broken cases where the app or a scorer gave an error.
    pub broken_by_errors: usize,
    /// Cases that were an error in the baseline and now pass.
    recovered: usize,
    /// Cases that are as they were accepted.
    accepted: usize,
    sum: f64,
    sum_of_squares: f64,
    /// The variance of `sum` if each case's attempts were dealt to the two sides at random.
    chance_variance: f64,
    has_fractions: bool,
}

impl PairedTest {
    /// Each side is one case's passes among its attempts.
    pub fn add(&mut self, baseline: Rate, candidate: Rate) {
        let (before, after) = (baseline.is_majority(), candidate.is_majority());
        self.paired += 1;
        self.broken += usize::from(before && !after);
        self.fixed += usize::from(!before && after);

        // A majority of three and a single attempt pass at different rates even for one version.
        let is_unequal = baseline.total != candidate.total;
        let d = if is_unequal {
            baseline.fraction() - candidate.fraction()
        } else {
            f64::from(before) - f64::from(after)
        };
        self.chance_variance += if is_unequal {
            let (passes, attempts) = (baseline.passed + candidate.passed, baseline.total + candidate.total);
            (passes * (attempts - passes)) as f64 / ((attempts - 1) * baseline.total * candidate.total) as f64
        } else {
            d * d
        };
        if d != 0.0 {
            self.moved += 1;
            self.sum += d;
            self.sum_of_squares += d * d;
            self.has_fractions |= is_unequal;
        }
    }

    pub fn add_recovered(&mut self) {
        self.recovered += 1;
    }

    pub fn add_accepted(&mut self) {
        self.accepted += 1;
    }

    /// How many errors that went away cancel errors that came.
    pub fn cancelled_errors(&self) -> usize {
        self.recovered.min(self.broken_by_errors)
    }

    /// Call once, after the last case. Each cancelled error then counts as a fix.
    #[must_use]
    pub fn cancelling_errors(mut self) -> Self {
        let cancelled = self.cancelled_errors();
        self.moved += cancelled;
        self.sum -= cancelled as f64;
        self.sum_of_squares += cancelled as f64;
        self.chance_variance += cancelled as f64;
        self
    }

    /// Positive for a regression.
    pub fn z(&self) -> f64 {
        if self.moved == 0 { 0.0 } else { self.sum / self.sum_of_squares.sqrt() }
    }

    /// What a decision rests on. It equals [`PairedTest::z`] unless repeats are unequal. Then a
    /// rare failure mostly shows on the side with more attempts, as many small drops and no gain,
    /// and the observed spread alone would call that a regression.
    pub fn deciding_z(&self) -> f64 {
        if self.moved == 0 { 0.0 } else { self.sum / self.sum_of_squares.max(self.chance_variance).sqrt() }
    }

    /// The one-sided chance of a drop this large between identical versions.
    pub fn p(&self) -> f64 {
        self.tail(self.z())
    }

    pub fn deciding_p(&self) -> f64 {
        self.tail(self.deciding_z())
    }

    /// Binomial where every `d` is whole, else normal from `z`.
    fn tail(&self, z: f64) -> f64 {
        if self.has_fractions {
            return erfc(z / std::f64::consts::SQRT_2) / 2.0;
        }
        let drops = ((self.moved as f64 + self.sum) / 2.0).round();
        if drops == 0.0 { 1.0 } else { beta_reg(drops, self.moved as f64 - drops + 1.0, 0.5) }
    }

    /// Negative for a regression.
    pub fn net_points(&self) -> f64 {
        (0.0 - self.sum) * 100.0 / (self.paired + self.accepted).max(1) as f64
    }

    /// Whether some case had a different number of attempts on each side, and moved.
    pub fn has_fractions(&self) -> bool {
        self.has_fractions
    }

    /// The smallest net drop, in points, that would pass `z` on top of the flips that cancelled out.
    pub fn detectable_points(&self, z: f64) -> Option<f64> {
        let noise =
            if self.has_fractions { self.chance_variance } else { self.sum_of_squares - self.sum.abs() };
        let cases = ((z * z + z * (z * z + 4.0 * noise).sqrt()) / 2.0).floor() + 1.0;
        (cases <= self.paired as f64).then(|| 100.0 * cases / self.paired as f64)
    }
}

/// Holm's step-down adjustment, in the order given.
pub fn holm(p_values: &[f64]) -> Vec<f64> {
    let mut order: Vec<usize> = (0..p_values.len()).collect();
    order.sort_by(|&a, &b| p_values[a].total_cmp(&p_values[b]));
    let mut adjusted = vec![0.0; p_values.len()];
    let mut highest: f64 = 0.0;
    for (rank, index) in order.into_iter().enumerate() {
        highest = highest.max(p_values[index] * (p_values.len() - rank) as f64);
        adjusted[index] = highest.min(1.0);
    }
    adjusted
}
