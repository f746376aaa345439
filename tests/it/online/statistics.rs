//! Recorded values are from scipy 1.17.1 and statsmodels 0.15.0.

use flipside::{
    analysis::online::ab::AbTasks,
    model::{AbOutcome, Arm, Time},
    stats::{Estimate, Rate, binomial_p, corrected_rate},
};
use xxhash_rust::xxh3::xxh3_64;

/// Uniform on 0 to 1, and the same on every machine.
struct Draws(u64);

impl Draws {
    fn next(&mut self) -> f64 {
        self.0 += 1;
        (xxh3_64(&self.0.to_le_bytes()) >> 11) as f64 / (1u64 << 53) as f64
    }

    fn rate(&mut self, total: usize, chance: f64) -> Rate {
        (0..total).map(|_| self.next() < chance).collect()
    }
}

fn covers(estimate: Estimate, truth: f64) -> bool {
    (estimate.interval[0]..=estimate.interval[1]).contains(&truth)
}

#[test]
fn the_test_of_a_split_agrees_with_scipy() {
    // 2 * binom.sf(99, 1000, 0.05) and 2 * binom.cdf(40, 1000, 0.05).
    assert!((binomial_p(100, 1000, 0.05) / 1.682_050_216_975e-10 - 1.0).abs() < 1e-6);
    assert!((binomial_p(40, 1000, 0.05) - 0.161_273_146_513).abs() < 1e-9);
}

/// Users differ in how often they succeed (40% or 95% of the time, and 5 points less with the treatment) and have 1 to 12 tasks.
#[test]
fn the_clustered_interval_covers_95_percent_where_one_by_task_does_not() {
    let (mut draws, trials) = (Draws(0), 600);
    let (mut clustered, mut by_task) = (0, 0);
    for _ in 0..trials {
        let mut tasks = AbTasks::default();
        for user in 0..300 {
            let (arm, drop) = if user < 50 { (Arm::Treatment, 0.05) } else { (Arm::Control, 0.0) };
            let skill = if draws.next() < 0.3 { 0.4 } else { 0.95 } - drop;
            let mut task = AbOutcome {
                app: "qa".into(),
                release: "r1".into(),
                arm,
                user_id: user.to_string(),
                success: false,
                thumbs_down: None,
                escalated: None,
                latency_ms: None,
                cost_usd: None,
                at: None,
                occurrence: 0,
                imported_at: Time::default(),
                metadata: None,
            };
            for _ in 0..=(draws.next() * 12.0) as usize {
                task.success = draws.next() < skill;
                tasks.add(&task);
            }
        }
        let test = tasks.finish("r1".into());
        let [control, treatment] = [test.control, test.treatment]
            .map(|arm| Rate { passed: arm.success.numerator as usize, total: arm.tasks() });
        clustered += usize::from(covers(test.treatment.success.minus(test.control.success).unwrap(), -0.05));
        by_task += usize::from(covers(Estimate::change(control, treatment), -0.05));
    }
    println!("of {trials}: clustered {clustered}, by task {by_task}");
    // 95% of 600 is 570, with a standard error of 5.3.
    assert!((554..=586).contains(&clustered), "{clustered} of {trials}");
    assert!(by_task < 510, "{by_task} of {trials}");
}

#[test]
fn the_corrected_interval_covers_the_true_rate() {
    let (mut draws, truth, on_passes, on_failures) = (Draws(1 << 32), 0.8, 0.95, 0.7);
    let seen = truth * on_passes + (1.0 - truth) * (1.0 - on_failures);
    let covered = (0..600).filter(|_| {
        let corrected =
            corrected_rate(draws.rate(500, seen), draws.rate(160, on_passes), draws.rate(40, on_failures));
        covers(corrected.unwrap(), truth)
    });
    let covered = covered.count();
    println!("of 600: {covered}");
    assert!((554..=590).contains(&covered), "{covered} of 600");
}
