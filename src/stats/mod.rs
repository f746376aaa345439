//! Statistics on plain numbers. Nothing here knows about runs or files.

mod agreement;
mod difference;
mod means;
mod misclassified;
mod paired;
mod proportion;

pub use agreement::Confusion;
pub use difference::{ClusteredRatio, Estimate, binomial_p};
pub use means::higher_mean_p;
pub use misclassified::corrected_rate;
pub use paired::{PairedTest, holm};
pub use proportion::{Rate, cases_to_detect, pass_hat_k, unpaired_detectable_drop};

/// The normal quantile behind every 95% interval.
pub const Z_95: f64 = 1.959_963_984_540_054;

/// The nearest-rank quantile, so the result is always one of the values.
pub fn quantile(mut values: Vec<f64>, fraction: f64) -> Option<f64> {
    let last = values.len().checked_sub(1)?;
    let rank = (fraction * values.len() as f64).ceil() as usize;
    Some(*values.select_nth_unstable_by(rank.saturating_sub(1).min(last), f64::total_cmp).1)
}
