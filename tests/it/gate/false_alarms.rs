//! Seeded simulations: identical versions must be blocked under 5% of the time.

use flipside::{
    analysis::{Thresholds, cases::ScoredRun, gate::Gate, pairing::Pairing},
    model::{Attempt, Name, Run, RunMeta, Score, Verdict},
};

const TRIALS: usize = 400;

#[derive(Clone, Copy)]
struct App {
    cases: usize,
    criteria: usize,
    /// The chance that any one check fails.
    failure_rate: f64,
}

fn simulate(app: App, repeats: u32, rng: &mut fastrand::Rng) -> ScoredRun {
    let criteria: Vec<Name> = (0..app.criteria).map(|index| format!("k{index:02}").into()).collect();
    let mut attempts = Vec::new();
    for case_id in (0..app.cases).map(|case| Name::from(&case.to_string())) {
        for repeat in 0..repeats {
            let score = |&criterion| Score {
                criterion,
                verdict: Some(Verdict::of(rng.f64() >= app.failure_rate)),
                ..Score::default()
            };
            attempts.push(Attempt {
                case_id,
                repeat,
                scores: criteria.iter().map(score).collect(),
                ..Attempt::default()
            });
        }
    }
    ScoredRun::new(Run::new(RunMeta::default(), attempts))
}

fn share_blocked(baseline: App, candidate: App, repeats: [u32; 2], trials: usize) -> f64 {
    let (mut rng, thresholds) = (fastrand::Rng::with_seed(2026), Thresholds::default());
    let blocked = (0..trials).filter(|_| {
        let (before, after) =
            (simulate(baseline, repeats[0], &mut rng), simulate(candidate, repeats[1], &mut rng));
        let pairing = Pairing::of(&before, &after, &thresholds, &Default::default());
        !Gate::of(&after, Some((&before, &pairing)), &thresholds, &Default::default()).passed()
    });
    blocked.count() as f64 / trials as f64
}

#[track_caller]
fn assert_few_false_alarms(app: App, repeats: [u32; 2]) {
    let share = share_blocked(app, app, repeats, TRIALS);
    assert!(share < 0.05, "{share} of identical versions were blocked");
}

#[test]
fn with_one_criterion() {
    assert_few_false_alarms(App { cases: 400, criteria: 1, failure_rate: 0.15 }, [1, 1]);
}

#[test]
fn with_twelve_criteria() {
    assert_few_false_alarms(App { cases: 120, criteria: 12, failure_rate: 0.04 }, [1, 1]);
}

#[test]
fn with_more_repeats_in_the_baseline() {
    assert_few_false_alarms(App { cases: 150, criteria: 1, failure_rate: 0.15 }, [3, 1]);
}

/// The observed spread alone blocks about a sixth of these.
#[test]
fn with_more_repeats_in_the_candidate_and_twelve_criteria() {
    assert_few_false_alarms(App { cases: 50, criteria: 12, failure_rate: 0.03 }, [1, 3]);
}

#[test]
fn a_real_regression_is_still_caught_with_unequal_repeats() {
    let app = App { cases: 200, criteria: 1, failure_rate: 0.05 };
    assert!(share_blocked(app, App { failure_rate: 0.2, ..app }, [1, 3], 40) > 0.95);
}
