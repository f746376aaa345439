use std::fs;

use serde_json::json;

use super::*;
use crate::support::assert_has;

fn status(project: &Project) -> Value {
    project.json(&["prompt", "status"])
}

#[test]
fn three_clean_runs_and_a_person_promote_a_version_and_a_rollback_undoes_it() {
    let project = vetting();
    push(&project, GOOD, &[]);
    for streak in 0..3 {
        let blockers = json!([{ "kind": "too_few_clean_runs" }]);
        assert_has(
            &status(&project),
            json!({ "streak": streak, "criterion": "transport", "blockers": blockers }),
        );
        assert_says(&project.error(&["prompt", "promote", "--yes"]), &["v2 was not promoted"]);
        run(&project, &["--prompt", "v2"]);
    }
    let change = json!({ "criterion": "transport", "before": { "passed": 30 }, "after": { "passed": 40 }, "fixed": 10 });
    assert_has(
        &status(&project),
        json!({ "promotable": true, "criteria": [change, { "criterion": "pay", "fixed": 0 }] }),
    );
    assert_says(&project.error(&["prompt", "promote"]), &["+A lift is BAD.", "a person must approve"]);
    assert_eq!(labelled(&project, "production"), "v1");

    assert_has(
        &project.json(&["prompt", "promote", "--yes"]),
        json!({ "production": "v2", "replaced": "v1" }),
    );
    assert_has(&project.json(&["prompt", "rollback"]), json!({ "production": "v1", "replaced": "v2" }));
    assert_says(&project.error(&["prompt", "rollback"]), &["no earlier prompt"]);
    push(&project, STRICT, &[]);
    assert_says(&project.error(&["prompt", "rollback", "v3"]), &["never in production"]);
}

#[test]
fn a_gain_on_the_target_does_not_excuse_another_criterion() {
    let project = vetting();
    push(&project, STRICT, &[]);
    (0..3).for_each(|_| drop(run(&project, &["--prompt", "v2"])));
    let status = status(&project);
    assert_has(&status, json!({ "streak": 0, "promotable": false }));
    assert_has(
        &status["runs"][0],
        json!({ "finding": "gate_failed", "accuracy": { "passed": 40, "total": 40 } }),
    );
    assert_says(
        status["blockers"][0]["message"].as_str().unwrap(),
        &["`pay` regressed: 12 newly failed it, 0 newly passed"],
    );
}

#[test]
fn a_run_below_the_bar_or_one_that_stopped_ends_the_streak() {
    let project = vetting();
    earn_promotion(&project);
    let off_day = project.write("off-day", "");
    run(&project, &["--prompt", "v2"]);
    assert_says(
        &project.text(&["prompt", "status"]),
        &["0 of 3", "75.0% (30 of 40), below its bar of 95.0%"],
    );
    fs::remove_file(off_day).unwrap();
    run(&project, &["--prompt", "v2"]);
    assert_eq!(status(&project)["streak"], 1);
    run(&project, &["--prompt", "v2", "--max-cost", "0.05"]);
    assert_eq!(status(&project)["streak"], 0);
}

#[test]
fn only_fresh_full_runs_of_exactly_that_version_count() {
    let project = vetting();
    push(&project, GOOD, &[]);
    let counted = run(&project, &["--prompt", "v2"])["run_id"].as_str().unwrap().to_owned();
    run(&project, &["--prompt", "v2", "--model", "next"]);
    run(&project, &["--prompt", "v2", "--set", "temperature=0"]);
    run(&project, &["--prompt", "v2", "--case", "call-01"]);
    project.json(&["run", "--mode", "smoke", "--prompt", "v2"]);
    project.json(&["rescore", &counted]);
    let claimed = (0..40).map(|number| json!({ "case_id": format!("call-{number:02}"), "app": "vetting", "prompt_version": "v2", "transport": "pass" }));
    project.import(claimed);
    assert_has(
        &status(&project),
        json!({ "streak": 1, "runs": [{ "finding": "not_fresh" }, { "run_id": counted }] }),
    );

    push(&project, &format!("{GOOD} "), &[]);
    assert_has(&status(&project), json!({ "version": "v3", "streak": 0 }));
    project.json(&["golden", "retire", "call-39"]);
    assert_eq!(project.json(&["prompt", "status", "v2"])["streak"], 0);
}

#[test]
fn nothing_is_promoted_without_production_to_compare_with() {
    let project = bare();
    earn_promotion(&project);
    assert_has(&status(&project), json!({ "blockers": [{ "kind": "no_production" }] }));
    push(&project, LIVE, &["--production"]);
    assert_has(
        &project.json(&["prompt", "status", "v1"]),
        json!({ "streak": 0, "blockers": [{ "kind": "no_baseline" }, {}] }),
    );
    run(&project, &["--prompt", "production"]);
    assert_eq!(project.json(&["prompt", "status", "v1"])["promotable"], true);
    assert_says(
        &project.error(&["prompt", "status", "v1", "--criterion", "transprt"]),
        &["no criterion `transprt`"],
    );
}

#[test]
fn an_approval_is_checked_again_when_it_is_given() {
    let project = vetting();
    earn_promotion(&project);
    let workbench = project.workbench();
    let reviewed = workbench.prompt_status("vetting", None, None).unwrap();
    project.write("off-day", "");
    run(&project, &["--prompt", "v2"]);
    assert_says(&workbench.approve_promotion(&reviewed, "ann").unwrap_err().message, &["cannot be promoted"]);
    assert_eq!(labelled(&project, "production"), "v1");
}

#[test]
fn a_prompt_file_starts_as_production_and_follows_it() {
    let project = bare();
    let settings = "prompt = \"prompt.md\"\npromotion = { clean_runs = 1 }\nconcurrency = 1";
    project.write("flipside.toml", CONFIG.replace("concurrency = 1", settings));
    let file = project.write("prompt.md", LIVE);
    run(&project, &[]);
    push(&project, GOOD, &[]);
    run(&project, &["--prompt", "latest"]);
    project.json(&["prompt", "promote", "--yes"]);
    assert_eq!(fs::read_to_string(&file).unwrap(), GOOD);

    // Running a file stores its text with no push, so the quote is caught at promotion.
    project.write("prompt.md", format!("{GOOD}{}", said(3)));
    run(&project, &[]);
    assert_has(
        &project.json(&["prompt", "status", "file"]),
        json!({ "streak": 1, "blockers": [{ "kind": "quotes_a_case" }] }),
    );

    project.write("prompt.md", "Unsaved work");
    assert_says(&project.text(&["prompt", "rollback"]), &["was left as it is"]);
    assert_eq!(fs::read_to_string(&file).unwrap(), "Unsaved work");
    assert_eq!(project.text(&["prompt", "show", "production"]), LIVE);
}

#[test]
fn a_poor_run_of_production_does_not_clear_runs_that_failed() {
    let project = vetting();
    push(&project, STRICT, &[]);
    let failed: Vec<_> = (0..3).map(|_| run(&project, &["--prompt", "v2"])).collect();
    // As poor on `pay` as the candidate, and good enough to be production's baseline.
    let row = |number: usize| {
        let scores = json!([{ "criterion": "transport", "verdict": true }, { "criterion": "pay", "verdict": !(10..22).contains(&number) }]);
        json!({ "run_id": "unlucky", "prompt_version": "v1", "baseline_run_id": failed[0]["run_id"], "case_id": format!("call-{number:02}"), "scores": scores })
    };
    project.import((0..40).map(row));
    let status = project.json(&["prompt", "status", "--criterion", "transport"]);
    assert_has(&status, json!({ "baseline_run_id": "unlucky", "streak": 0, "promotable": false }));
}

#[test]
fn three_lucky_runs_do_not_lift_a_version_that_is_below_the_bar_overall() {
    let project = vetting();
    push(&project, GOOD, &[]);
    let off_day = project.write("off-day", "");
    run(&project, &["--prompt", "v2"]);
    fs::remove_file(off_day).unwrap();
    (0..3).for_each(|_| drop(run(&project, &["--prompt", "v2"])));
    // 30 of 40, then 40 of 40 three times, is 93.75%.
    let blocked = json!({ "streak": 3, "overall": { "passed": 150, "total": 160 }, "blockers": [{ "kind": "below_bar_overall" }] });
    assert_has(&status(&project), blocked);
}
