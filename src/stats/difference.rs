//! Differences between two independent groups.

use serde::{Deserialize, Serialize};
use statrs::distribution::{Binomial, ContinuousCDF, DiscreteCDF, StudentsT};

use super::Rate;

/// An estimate with its 95% interval.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    pub value: f64,
    pub interval: [f64; 2],
}

impl Estimate {
    pub fn is_above_zero(self) -> bool {
        self.interval[0] > 0.0
    }

    pub fn is_below_zero(self) -> bool {
        self.interval[1] < 0.0
    }

    /// A weighted sum of independent estimates, whose margins on each side add in quadrature. For
    /// the difference of two Wilson intervals this is Newcombe's method.
    pub fn weighted_sum(terms: impl IntoIterator<Item = (f64, Self)>) -> Self {
        let (mut value, mut below, mut above) = (0.0, 0.0, 0.0);
        for (weight, term) in terms {
            let [low, high] = term.interval.map(|end| weight * (end - term.value));
            value += weight * term.value;
            below = low.min(high).hypot(below);
            above = low.max(high).hypot(above);
        }
        Self { value, interval: [value - below, value + above] }
    }

    /// `after` minus `before`.
    pub fn change(before: Rate, after: Rate) -> Self {
        Self::weighted_sum([(-1.0, before.into()), (1.0, after.into())])
    }
}

impl From<Rate> for Estimate {
    fn from(rate: Rate) -> Self {
        Self { value: rate.fraction(), interval: rate.interval() }
    }
}

/// A ratio of sums, such as successes over tasks, where each cluster is one independent draw.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct ClusteredRatio {
    pub clusters: usize,
    pub numerator: f64,
    pub denominator: f64,
    /// Of the ratio, by the delta method.
    pub variance: f64,
}

impl ClusteredRatio {
    /// From each cluster's numerator and denominator.
    pub fn of(clusters: impl Iterator<Item = (f64, f64)> + Clone) -> Self {
        let clusters = clusters.filter(|&cluster| cluster != (0.0, 0.0));
        let (count, numerator, denominator) =
            clusters.clone().fold((0, 0.0, 0.0), |(count, ys, xs), (y, x)| (count + 1, ys + y, xs + x));
        let mut ratio = Self { clusters: count, numerator, denominator, variance: 0.0 };
        if let Some(value) = ratio.value().filter(|_| count > 1) {
            let squares: f64 = clusters.map(|(y, x)| (y - value * x).powi(2)).sum();
            ratio.variance = squares / denominator.powi(2) * count as f64 / (count - 1) as f64;
        }
        ratio
    }

    /// As [`Self::of`], for events among trials. Twenty users who all succeeded do not prove a rate
    /// of exactly 1, so an arm with no spread gets Agresti and Coull's variance over its clusters.
    pub fn of_counts(clusters: impl Iterator<Item = (f64, f64)> + Clone) -> Self {
        let mut ratio = Self::of(clusters);
        if ratio.numerator == 0.0 || ratio.numerator == ratio.denominator {
            let padded = ratio.clusters as f64 + 4.0;
            ratio.variance = 2.0 * (padded - 2.0) / padded.powi(3);
        }
        ratio
    }

    pub fn value(self) -> Option<f64> {
        (self.denominator > 0.0).then(|| self.numerator / self.denominator)
    }

    /// `self` minus `other`, with Welch's interval. `None` unless each has two clusters.
    pub fn minus(self, other: Self) -> Option<Estimate> {
        let value = self.value()? - other.value()?;
        if self.clusters.min(other.clusters) < 2 {
            return None;
        }
        let variance = self.variance + other.variance;
        let part = |side: Self| (side.variance / variance).powi(2) / (side.clusters - 1) as f64;
        // Equal values that were summed in another order must not look like a change.
        let rounding = 1e-9 * other.value()?.abs();
        let margin = StudentsT::new(0.0, 1.0, 1.0 / (part(self) + part(other)))
            .map_or(0.0, |t| t.inverse_cdf(0.975) * variance.sqrt())
            .max(rounding);
        Some(Estimate { value, interval: [value - margin, value + margin] })
    }
}

/// The two-sided chance of a count this far from `share` of the total: twice the smaller tail.
pub fn binomial_p(count: usize, total: usize, share: f64) -> f64 {
    Binomial::new(share, total as u64).map_or(1.0, |binomial| {
        let at_least = (count as u64).checked_sub(1).map_or(1.0, |fewer| binomial.sf(fewer));
        (2.0 * binomial.cdf(count as u64).min(at_least)).min(1.0)
    })
}
