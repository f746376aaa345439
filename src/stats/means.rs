//! Comparing the means of two samples.

use statrs::function::beta::beta_reg;

/// The one-sided p of Student's t test that `high` has the higher mean. The variance is pooled,
/// because a small sample in which nothing moved would otherwise claim to have no noise.
pub fn higher_mean_p(high: &[f64], low: &[f64]) -> f64 {
    let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
    let squares = |values: &[f64], mean: f64| values.iter().map(|value| (value - mean).powi(2)).sum::<f64>();
    let (a, b, freedom) = (mean(high), mean(low), (high.len() + low.len()) as f64 - 2.0);
    let variance = (squares(high, a) + squares(low, b)) / freedom;
    let t = (a - b) / (variance * (1.0 / high.len() as f64 + 1.0 / low.len() as f64)).sqrt();
    if t.is_nan() {
        return 1.0;
    }
    let tail = beta_reg(freedom / 2.0, 0.5, freedom / (freedom + t * t)) / 2.0;
    if t > 0.0 { tail } else { 1.0 - tail }
}
