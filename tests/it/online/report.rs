use serde_json::{Value, json};

use super::{import, scores};
use crate::support::{Project, assert_close, assert_has};

const REPORT: &[&str] = &["online", "report"];

fn counts(project: &Project) -> (Value, Value) {
    let report = project.json(REPORT);
    (report["passed"].clone(), report["scored"].clone())
}

#[test]
fn the_rate_counts_traces_of_the_random_sample_alone() {
    let project = Project::new();
    let rows = [
        scores(1, 90, 100, json!({ "prompt_version": "v1", "model": "m", "criterion": "correct" })),
        scores(1, 100, 100, json!({ "prompt_version": "v1", "model": "m", "criterion": "polite" })),
        scores(2, 80, 100, json!({ "prompt_version": "v2", "model": "m", "criterion": "correct" })),
        scores(3, 0, 40, json!({ "prompt_version": "v2", "model": "m", "sample_reason": "thumbs_down" })),
    ];
    import(&project, "online", rows.concat());
    let report = project.json(REPORT);
    let groups = json!([
        { "prompt_version": "v2", "model": "m", "scored": 100, "pass_rate": 0.8 },
        { "prompt_version": "v1", "model": "m", "scored": 100, "pass_rate": 0.9 },
    ]);
    assert_has(
        &report,
        json!({ "scored": 200, "pass_rate": 0.85, "flagged": 40, "corrected": null, "groups": groups }),
    );
    // statsmodels: proportion_confint(170, 200, method="wilson").
    assert_close(&report["interval"][0], 0.793_944_207_158, 1e-9);
    assert_close(&report["interval"][1], 0.892_864_064_378, 1e-9);
    assert_has(
        &project.json(&["online", "report", "--since", "2026-03-02"]),
        json!({ "scored": 100, "passed": 80 }),
    );
    assert_has(
        &project.json(&["online", "report", "--until", "2026-03-01"]),
        json!({ "scored": 100, "passed": 90 }),
    );
    let failed = project.json(&["online", "traces", "--failed", "--prompt", "v1", "--limit", "0"]);
    assert_eq!(failed.as_array().unwrap().len(), 10);
    insta::assert_snapshot!("online_report", project.text(REPORT));
}

#[test]
fn a_scorer_error_stays_in_the_denominator_until_a_later_score_replaces_it() {
    let project = Project::new();
    import(
        &project,
        "online",
        [scores(1, 2, 2, json!({})), scores(2, 0, 8, json!({ "verdict": "ERROR" }))].concat(),
    );
    assert_has(&project.json(REPORT), json!({ "scored": 10, "pass_rate": 0.2, "errors": 8 }));
    import(&project, "online", scores(2, 5, 8, json!({ "scored_at": "2026-03-04" })));
    assert_has(&project.json(REPORT), json!({ "scored": 10, "passed": 7, "failed": 3, "errors": 0 }));
}

#[test]
fn importing_scores_again_changes_nothing() {
    let project = Project::new();
    import(&project, "online", scores(1, 9, 10, json!({})));
    assert_has(&import(&project, "online", scores(1, 9, 12, json!({}))), json!({ "rows": 12, "stored": 2 }));
    assert_eq!(counts(&project), (json!(9), json!(12)));
}

#[test]
fn a_purge_takes_traces_out_of_every_figure() {
    let project = Project::new();
    let tagged = json!({ "tags": ["refunds"] });
    import(&project, "online", [scores(1, 5, 10, tagged.clone()), scores(5, 9, 10, tagged.clone())].concat());
    project.text(&["purge", "--trace", "t5-9", "--yes"]);
    assert_eq!(counts(&project), (json!(14), json!(19)));
    project.text(&["purge", "--before", "2026-03-03", "--yes"]);
    assert_has(
        &project.json(REPORT),
        json!({ "scored": 9, "passed": 9, "days": [{ "scored": 9 }], "by_tag": [{ "scored": 9 }] }),
    );
    // As many rows as before the purges, so a summary that was only marked with its size would mislead.
    import(&project, "online", scores(6, 0, 11, tagged));
    assert_eq!(counts(&project), (json!(9), json!(20)));
    project.text(&["purge", "--before", "2026-04-01", "--yes"]);
    assert_has(&project.json(REPORT), json!({ "scored": 0, "pass_rate": null, "groups": [] }));
}

#[test]
fn a_calibrated_judge_gets_its_rate_corrected() {
    let project = Project::new();
    let judge = json!({ "judge_id": "quality", "judge_version": "1" });
    import(&project, "online", scores(1, 170, 200, judge));
    assert!(project.text(REPORT).contains("not corrected"));
    // People fail 20 of 100, and the judge agrees on 76 passes and 14 failures.
    let word = |passes| if passes { "PASS" } else { "FAIL" };
    import(
        &project,
        "labels",
        (0..100).map(|n| json!({ "target_id": format!("x{n}"), "label": word(n < 80), "labeller": "model" })),
    );
    let verdict = |n| json!({ "target_id": format!("x{n}"), "judge_id": "quality", "judge_version": "1", "verdict": word(!(76..94).contains(&n)) });
    import(&project, "verdicts", (0..100).map(verdict));
    let report = project.json(REPORT);
    // Rogan and Gladen: (0.85 + 0.70 - 1) / (0.95 + 0.70 - 1).
    assert_close(&report["corrected"]["value"], 0.55 / 0.65, 1e-9);
    assert_close(&report["groups"][0]["corrected"]["value"], 0.55 / 0.65, 1e-9);

    import(&project, "online", scores(2, 5, 10, json!({ "judge_id": "quality", "judge_version": "2" })));
    assert_has(
        &project.json(REPORT),
        json!({ "corrected": null, "groups": [{ "corrected": null }, { "judge_version": "1" }] }),
    );
}

#[test]
fn a_bad_row_names_its_place_and_stores_nothing() {
    let project = Project::new();
    import(&project, "online", scores(1, 1, 1, json!({})));
    project.write(
        "bad.csv",
        "trace_id,sample_reason,verdict,scored_at\na,random,PASS,2026-03-02\nb,lucky,PASS,2026-03-02\n",
    );
    let error = project.error(&["import", "bad.csv", "--kind", "online"]);
    assert!(["bad.csv", "3", "lucky", "thumbs_down"].iter().all(|part| error.contains(part)), "{error}");
    assert_eq!(counts(&project), (json!(1), json!(1)));
}

#[test]
fn figures_are_right_after_two_workspaces_are_merged() {
    let (ours, theirs, remote) = (Project::new(), Project::new(), Project::new());
    let folder = remote.path("shared").display().to_string();
    // Both hold the 1st. On the 2nd, each scored the same traces on another criterion.
    import(
        &ours,
        "online",
        [scores(1, 5, 10, json!({})), scores(2, 10, 10, json!({ "criterion": "a" }))].concat(),
    );
    import(
        &theirs,
        "online",
        [scores(1, 5, 10, json!({})), scores(2, 7, 12, json!({ "criterion": "b" }))].concat(),
    );
    std::fs::create_dir_all(&folder).unwrap();
    for project in [&ours, &theirs, &ours] {
        project.text(&["sync", &folder]);
    }
    assert_eq!([counts(&ours), counts(&theirs)], [(json!(12), json!(22)), (json!(12), json!(22))]);
}

#[test]
fn failures_that_were_scored_again_do_not_hide_older_ones() {
    let project = Project::new();
    let rows = [
        scores(1, 0, 3, json!({})),
        scores(2, 0, 9, json!({})),
        scores(2, 9, 9, json!({ "scored_at": "2026-03-03" })),
    ];
    import(&project, "online", rows.concat());
    let failed = project.json(&["online", "traces", "--failed", "--limit", "2"]);
    assert_has(&failed, json!([{ "trace_id": "t1-0" }, { "trace_id": "t1-1" }]));
}

#[test]
fn a_score_with_no_answer_takes_its_confidence_from_its_stored_trace() {
    let project = Project::new();
    let trace =
        |id, hedged| json!({ "trace_id": id, "app": "qa", "input": "q", "output": "a", "hedged": hedged });
    import(&project, "traces", [trace("t1-0", false), trace("t1-1", true)]);
    import(&project, "online", scores(1, 3, 3, json!({})));
    let rows = project.json(&["sql", "SELECT confident FROM online_scores ORDER BY trace_id"]);
    assert_eq!(rows, json!([{ "confident": true }, { "confident": false }, { "confident": null }]));
}
