use flipside::{
    analysis::structure::{Difference, differences},
    present::cases::difference,
    stats::{PairedTest, Rate, cases_to_detect, holm, pass_hat_k, quantile, unpaired_detectable_drop},
};
use proptest::{
    collection::vec,
    prelude::*,
    test_runner::{Config, RngSeed},
};
use serde_json::json;

fn close(actual: f64, expected: f64) -> bool {
    (actual - expected).abs() < 1e-9
}

#[test]
fn wilson_intervals_agree_with_scipy() {
    // scipy.stats.binomtest(k, n).proportion_ci(method="wilson")
    for (passed, total, low, high) in
        [(340, 400, 0.811_686_389_269, 0.881_655_004_697), (2, 10, 0.056_682_151_454, 0.509_837_528_463)]
    {
        let interval = Rate { passed, total }.interval();
        assert!(close(interval[0], low) && close(interval[1], high), "{interval:?}");
    }
}

#[test]
fn unpaired_runs_of_400_see_about_five_points() {
    assert_eq!(format!("{:.1}", 100.0 * unpaired_detectable_drop(0.85, 400, 1.96)), "4.9");
    assert_eq!(cases_to_detect(0.85, 0.02, 1.96), 2450);
}

#[test]
fn holm_steps_down_and_never_falls() {
    let adjusted = holm(&[0.04, 0.01, 0.03, 0.6]);
    assert!(
        adjusted.iter().zip([0.09, 0.04, 0.09, 0.6]).all(|(&found, expected)| close(found, expected)),
        "{adjusted:?}"
    );
}

#[test]
fn the_95th_percentile_of_twenty_is_the_nineteenth() {
    assert_eq!(quantile((1..=20).rev().map(f64::from).collect(), 0.95), Some(19.0));
    assert_eq!(quantile(Vec::new(), 0.95), None);
}

#[test]
fn a_schedule_differs_by_days_and_periods() {
    let day = |day, end| json!({ "day": day, "periods": [{ "start": "09:00", "end": end }] });
    let expected =
        json!({ "pay": 18, "days": [day("mon", "17:00"), day("tue", "17:00"), day("wed", "17:00")] });
    let actual = json!({ "days": [day("tue", "17:00"), day("wed", "13:00"), { "day": "sun" }], "pay": 18.0 });
    assert_eq!(
        differences(&expected, &actual).iter().map(difference).collect::<Vec<_>>(),
        [
            r#"changed days[2].periods[0].end: expected "17:00", got "13:00""#,
            r#"missing days[0]: {"day":"mon","periods":[{"start":"09:00","end":"17:00"}]}"#,
            r#"extra days[2]: {"day":"sun"}"#,
        ]
    );
    assert!(matches!(differences(&json!([1, 2]), &json!([2, 1]))[..], [Difference::Changed { .. }]));
}

fn rate(most: usize) -> impl Strategy<Value = Rate> {
    (1..=most).prop_flat_map(|total| (0..=total).prop_map(move |passed| Rate { passed, total }))
}

fn choose(n: usize, k: usize) -> f64 {
    if k > n { 0.0 } else { (0..k).map(|i| (n - i) as f64 / (i + 1) as f64).product() }
}

fn flips(broken: usize, fixed: usize) -> PairedTest {
    let (pass, fail, mut test) =
        (Rate { passed: 1, total: 1 }, Rate { passed: 0, total: 1 }, PairedTest::default());
    (0..broken).for_each(|_| test.add(pass, fail));
    (0..fixed).for_each(|_| test.add(fail, pass));
    (0..200).for_each(|_| test.add(pass, pass));
    test
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn p_is_the_binomial_tail(broken in 0..30_usize, fixed in 0..30_usize) {
        let moved = broken + fixed;
        let tail: f64 = (broken..=moved).map(|drops| choose(moved, drops)).sum::<f64>() / 2_f64.powi(moved as i32);
        prop_assert!(close(flips(broken, fixed).p(), tail));
    }

    #[test]
    fn the_detectable_drop_is_the_first_that_blocks(noise in 0..40_usize) {
        let test = flips(noise, noise);
        let cases = (test.detectable_points(1.96).unwrap() * test.paired as f64 / 100.0).round() as usize;
        prop_assert!(flips(noise + cases, noise).z() > 1.96 && flips(noise + cases - 1, noise).z() <= 1.96);
    }

    #[test]
    fn swapping_the_runs_mirrors_the_test(pairs in vec((rate(5), rate(5)), 0..40)) {
        let (mut forward, mut back) = (PairedTest::default(), PairedTest::default());
        for (a, b) in pairs {
            forward.add(a, b);
            back.add(b, a);
        }
        prop_assert_eq!((forward.broken, forward.fixed), (back.fixed, back.broken));
        prop_assert!(close(forward.z(), -back.z()) && close(forward.deciding_z(), -back.deciding_z()));
    }

    #[test]
    fn pass_hat_k_is_a_ratio_of_combinations(cases in vec(rate(6), 1..20)) {
        for (k, found) in (1..).zip(pass_hat_k(&cases)) {
            let sum: f64 = cases.iter().map(|case| choose(case.passed, k) / choose(case.total, k)).sum();
            prop_assert!(close(found, sum / cases.len() as f64));
        }
    }

    #[test]
    fn an_interval_holds_its_rate(rate in rate(5000)) {
        let [low, high] = rate.interval();
        prop_assert!(0.0 <= low && low <= rate.fraction() && rate.fraction() <= high && high <= 1.0);
    }

    #[test]
    fn lists_differ_exactly_when_they_are_unequal(a in vec(0..4_u8, 0..5), b in vec(0..4_u8, 0..5)) {
        prop_assert_eq!(differences(&json!({ "x": a }), &json!({ "x": b })).is_empty(), a == b);
    }
}
