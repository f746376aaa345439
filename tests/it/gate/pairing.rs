use serde_json::json;

use super::{gate, gate_in, kinds};
use crate::support::{
    Project, assert_close, assert_has,
    results::{attempt, cases, flipping, repeated, with},
};

#[test]
fn the_worked_values_hold() {
    for (broken, fixed, points, z, p, verdict) in
        [(22, 8, -3.5, 2.556, 0.00806, "fail"), (12, 9, -0.75, 0.655, 0.3318, "pass")]
    {
        let [baseline, candidate] = flipping(broken, fixed, 400);
        let gate = gate(baseline, candidate);
        assert_has(
            &gate,
            json!({ "gate": verdict, "vs_baseline": { "paired": 400, "broken": broken, "fixed": fixed, "net_points": points } }),
        );
        assert_close(&gate["vs_baseline"]["z"], z, 5e-4);
        assert_close(&gate["vs_baseline"]["p_exact"], p, 5e-5);
    }
}

#[test]
fn no_flips_is_a_z_of_zero() {
    assert_has(
        &gate(cases("PF"), cases("PF")),
        json!({ "gate": "pass", "vs_baseline": { "z": 0, "p_exact": 1, "net_points": 0 } }),
    );
}

#[test]
fn cases_with_no_id_pair_by_content_in_any_order() {
    let rows = [("two", true), ("three", false), ("five", true)]
        .map(|(input, passed)| json!({ "input": input, "passed": passed }));
    let gate = gate(rows.to_vec(), rows.into_iter().rev().collect());
    assert_has(&gate["vs_baseline"], json!({ "paired": 3, "broken": 0, "fixed": 0 }));
}

#[test]
fn cases_that_cannot_pair_are_listed_and_left_out() {
    let baseline = vec![
        attempt("same", 'P'),
        attempt("gone", 'P'),
        attempt("edited", 'P'),
        attempt("outage", 'E'),
        attempt("unjudged", 'U'),
    ];
    let mut candidate =
        vec![attempt("unjudged", 'P'), attempt("outage", 'P'), attempt("new", 'F'), attempt("same", 'E')];
    candidate.extend(with(vec![attempt("edited", 'F')], json!({ "input": "another question" })));
    let gate = gate(baseline, candidate);
    let counts = json!({ "paired": 1, "broken": 1, "broken_by_errors": 1, "fixed": 0, "missing": 1, "added": 1, "changed": 1, "unpairable": 2 });
    assert_has(&gate["vs_baseline"], counts);
    let why = ["changed", "missing", "added", "unpairable", "unpairable"];
    assert_eq!(
        gate["left_out"]
            .as_array()
            .unwrap()
            .iter()
            .map(|case| case["why"].as_str().unwrap())
            .collect::<Vec<_>>(),
        why
    );
}

#[test]
fn a_new_expected_value_changes_a_case_and_a_new_context_does_not() {
    let side = |expected, context| with(cases("P"), json!({ "expected": expected, "context": context }));
    assert_eq!(gate(side("4", "a"), side("5", "a"))["vs_baseline"]["changed"], 1);
    assert_eq!(gate(side("4", "a"), side("4", "b"))["vs_baseline"]["paired"], 1);
}

#[test]
fn unequal_repeats_compare_pass_fractions() {
    let gate = gate(repeated("P P P F"), repeated("FFF PFF PPF PFF"));
    // The drops are 1, 2/3, 1/3 and -1/3.
    assert_close(&gate["vs_baseline"]["z"], (5.0 / 3.0) / (15.0_f64 / 9.0).sqrt(), 1e-12);
    // scipy.stats.norm.sf(1.2909944)
    assert_close(&gate["vs_baseline"]["p_exact"], 0.098_35, 1e-5);
    assert_has(
        &gate,
        json!({ "vs_baseline": { "broken": 2, "fixed": 0 }, "warnings": [{ "kind": "unequal_repeats" }] }),
    );
}

#[test]
fn swapping_the_runs_swaps_broken_and_fixed() {
    let (one, three) = ("P P F P", "FFP PPF PPP FFF");
    assert_has(&gate(repeated(one), repeated(three))["vs_baseline"], json!({ "broken": 2, "fixed": 1 }));
    assert_has(&gate(repeated(three), repeated(one))["vs_baseline"], json!({ "broken": 1, "fixed": 2 }));
}

#[test]
fn tags_are_broken_down_and_do_not_block() {
    let [mut baseline, mut candidate] = flipping(8, 8, 100);
    for rows in [&mut baseline, &mut candidate] {
        rows.iter_mut().take(8).for_each(|row| row["tags"] = json!(["spanish"]));
    }
    let gate = gate(baseline, candidate);
    assert_has(
        &gate,
        json!({ "gate": "pass", "vs_baseline": { "by_tag": [{ "name": "spanish", "broken": 8, "regressed": true }] } }),
    );
}

#[test]
fn a_case_that_another_judge_scored_is_changed() {
    let side = |version, more: &[&str]| {
        let judged = json!({ "criterion": "tone", "verdict": "PASS", "scorer_version": version });
        let scores: Vec<_> =
            more.iter().map(|name| json!({ "criterion": name, "verdict": "PASS" })).chain([judged]).collect();
        vec![json!({ "case_id": "a", "scores": scores })]
    };
    let warnings = json!([{ "kind": "judge_changed", "criterion": "tone" }, { "kind": "criterion_vanished", "criterion": "cites" }, { "kind": "judge_not_trusted" }]);
    assert_has(
        &gate(side("j1", &["cites"]), side("j2", &[])),
        json!({ "gate": "fail", "vs_baseline": { "changed": 1 }, "warnings": warnings }),
    );
}

#[test]
fn thresholds_come_from_the_configuration() {
    let project = Project::new();
    let [baseline, candidate] = flipping(12, 9, 400);
    project.write("flipside.toml", "[apps.qa.thresholds]\nz = 0.5\n");
    assert_eq!(kinds(&gate_in(&project, baseline, candidate)), ["regression"]);

    project.write("flipside.toml", "[apps.qa.thresholds]\n\nzed = 0.5\n");
    assert!(project.error(&["runs"]).contains("flipside.toml, line 3: unknown field `zed`"));
    project.write("flipside.toml", "[apps.qa.thresholds]\nwarning = 95\n");
    assert!(project.error(&["runs"]).contains("must be a fraction"));
}

#[test]
fn an_error_that_went_away_cancels_an_error_that_came_and_nothing_else() {
    let letters = |start: &str| cases(&(start.to_owned() + &"P".repeat(400 - start.len())));
    let same = gate(letters("EEEEPPPP"), letters("PPPPEEEE"));
    let counts =
        json!({ "broken": 4, "fixed": 0, "unpairable": 4, "cancelled_errors": 4, "z": 0, "net_points": 0 });
    assert_has(&same, json!({ "gate": "pass", "vs_baseline": counts }));
    // 4 broken and none fixed give z 2.
    assert_has(
        &gate(letters("EEEEPPPP"), letters("PPPPFFFF")),
        json!({ "gate": "fail", "vs_baseline": { "z": 2 } }),
    );
    let many = gate(letters(&"E".repeat(12)), letters(&("P".repeat(12) + &"E".repeat(12))));
    assert_has(
        &many,
        json!({ "gate": "pass", "vs_baseline": { "by_criterion": [{ "broken": 12, "z": 0 }] } }),
    );
}

#[test]
fn a_check_that_was_dropped_or_added_breaks_and_fixes_nothing() {
    let row = |number: usize, checks: &[(&str, bool)]| {
        let score = |&(name, passes): &(&str, bool)| json!({ "criterion": name, "verdict": if passes { "PASS" } else { "FAIL" } });
        json!({ "case_id": format!("c{number}"), "scores": checks.iter().map(score).collect::<Vec<_>>() })
    };
    let before =
        || (0..100).map(|number| row(number, &[("correct", true), ("cites", number >= 30)])).collect();
    let hides = |number| match number {
        0..30 => row(number, &[("correct", true)]),
        _ => row(number, &[("correct", number >= 35), ("cites", true)]),
    };
    let hidden = gate(before(), (0..100).map(hides).collect());
    assert_has(&hidden, json!({ "gate": "fail", "vs_baseline": { "broken": 5, "fixed": 0, "held": 0 } }));
    assert_has(
        &hidden["warnings"],
        json!([{ "kind": "criterion_vanished", "criterion": "cites", "cases": 30 }]),
    );

    let everywhere = gate(before(), (0..100).map(|number| row(number, &[("correct", true)])).collect());
    assert_has(
        &everywhere,
        json!({ "reasons": [{ "cause": "left_out", "cases": 70 }], "vs_baseline": { "held": 70 } }),
    );

    let stricter =
        (0..100).map(|number| row(number, &[("correct", true), ("cites", number >= 30), ("brief", false)]));
    assert_has(
        &gate(before(), stricter.collect()),
        json!({ "gate": "pass", "vs_baseline": { "paired": 100, "broken": 0 } }),
    );
}
