//! A rate that was measured by an imperfect judge, corrected for the judge's known errors.

use super::{Estimate, Rate, Z_95};

/// Rogan and Gladen's estimate of the true pass rate, with Lang and Reiczigel's interval, which
/// counts the doubt in the calibration as well as in the sample. `on_passes` and `on_failures` are
/// how often the judge agrees with people on each. `None` for a judge that is no better than chance.
pub fn corrected_rate(judged: Rate, on_passes: Rate, on_failures: Rate) -> Option<Estimate> {
    let solve = |seen: f64, passes: f64, failures: f64| {
        let skill = passes + failures - 1.0;
        (skill > 0.0).then(|| ((seen + failures - 1.0) / skill, skill))
    };
    if [judged, on_passes, on_failures].iter().any(|rate| rate.total == 0) {
        return None;
    }
    let (value, _) = solve(judged.fraction(), on_passes.fraction(), on_failures.fraction())?;

    let z2 = Z_95 * Z_95;
    let padded = |rate: Rate, extra: f64| {
        let total = rate.total as f64 + extra;
        let fraction = (rate.passed as f64 + extra / 2.0) / total;
        (fraction, fraction * (1.0 - fraction) / total)
    };
    let (seen, seen_variance) = padded(judged, z2);
    let (passes, passes_variance) = padded(on_passes, 2.0);
    let (failures, failures_variance) = padded(on_failures, 2.0);
    let (centre, skill) = solve(seen, passes, failures)?;
    let variance =
        seen_variance + centre.powi(2) * passes_variance + (1.0 - centre).powi(2) * failures_variance;
    let shift = 2.0 * z2 * (centre * passes_variance - (1.0 - centre) * failures_variance);
    let margin = Z_95 * variance.sqrt() / skill;
    let value = value.clamp(0.0, 1.0);
    let interval = [(centre + shift - margin).clamp(0.0, value), (centre + shift + margin).clamp(value, 1.0)];
    Some(Estimate { value, interval })
}
