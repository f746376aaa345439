//! Figures that others have published, from their own result files and with no flags.

use serde_json::json;

use crate::support::{Project, assert_close, assert_has, corpus};

#[test]
#[ignore = "needs FLIPSIDE_CORPUS"]
fn gpt_4o_mini_regresses_on_ifeval() {
    let project = Project::new();
    let [large, mini] = ["4o-2024-08-06", "4o-mini-2024-07-18"]
        .map(|model| corpus(&format!("public/ifeval/en_gpt-{model}/eval_results_strict.jsonl")));
    let gate = project.json(&["open", &large, &mini]);
    assert_has(&gate, json!({ "gate": "fail", "vs_baseline": { "paired": 541, "broken": 40, "fixed": 20 } }));
    assert_close(&gate["vs_baseline"]["z"], 2.582, 5e-4);
    assert!(project.text(&["report", &large]).contains("739 of 834 checks pass (88.6%)"));
}

#[test]
#[ignore = "needs FLIPSIDE_CORPUS"]
fn tau_bench_has_its_published_pass_hat_k() {
    let report = Project::new().json(&["report", &corpus("public/tau-bench/gpt-4o-airline.json")]);
    assert_has(&report, json!({ "cases": 50, "flaky": 26 }));
    for (index, published) in [0.420, 0.273, 0.220, 0.200].into_iter().enumerate() {
        assert_close(&report["pass_hat_k"][index], published, 5e-4);
    }
}

#[test]
#[ignore = "needs FLIPSIDE_CORPUS"]
fn inspect_and_promptfoo_agree_on_the_same_cases() {
    for (tool, extension) in [("inspect", "eval"), ("promptfoo", "json")] {
        let [baseline, candidate] =
            ["baseline", "candidate"].map(|side| corpus(&format!("peers/{tool}/{side}.{extension}")));
        let gate = Project::new().json(&["gate", &candidate, "--baseline", &baseline]);
        assert_has(
            &gate["vs_baseline"],
            json!({ "broken": 12, "broken_by_errors": 2, "fixed": 2, "unpairable": 1 }),
        );
    }
}
