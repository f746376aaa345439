use std::fs;

use super::*;

#[test]
fn a_name_moves_to_a_model_with_clean_runs_and_the_rest_of_the_file_stays() {
    let project = vetting();
    let promote = |candidate| project.run(&["model", "promote", "assessor", candidate, "--yes"]);
    assert_says(&promote("next").stderr, &["Clean runs in a row: 0 of 3", "was not changed"]);
    for model in ["next", "weak"].repeat(3) {
        run(&project, &["--model", model]);
    }
    assert_says(&promote("weak").stderr, &["`pay` regressed", "was not changed"]);
    assert_says(&project.error(&["model", "promote", "assessor", "next"]), &["a person must approve"]);
    assert_eq!(fs::read_to_string(project.path("flipside.toml")).unwrap(), CONFIG);

    assert_eq!(promote("next").code, 0);
    let (was, is) = (
        "\"large-1\"  # pinned\nmax_tokens = 100",
        "\"large-2\"  # pinned\nparameters = { temperature = 0 }",
    );
    assert_eq!(fs::read_to_string(project.path("flipside.toml")).unwrap(), CONFIG.replace(was, is));
    assert_says(&promote("next").stderr, &["already"]);
}

#[test]
fn every_app_on_the_name_needs_its_own_evidence() {
    let project = vetting();
    (0..3).for_each(|_| drop(run(&project, &["--model", "next"])));
    project
        .write("flipside.toml", format!("{CONFIG}\n[apps.helpdesk]\ntarget = {{ model = \"assessor\" }}\n"));
    let apps = json!([{ "app": "helpdesk", "promotable": false }, { "app": "vetting", "promotable": true }]);
    crate::support::assert_has(
        &project.json(&["model", "status", "assessor", "next"]),
        json!({ "promotable": false, "apps": apps }),
    );
    assert_says(&project.error(&["model", "status", "weak", "next"]), &["no app runs on `weak`"]);
}

#[test]
fn runs_do_not_vouch_for_settings_that_changed_after_them() {
    let project = vetting();
    (0..3).for_each(|_| drop(run(&project, &["--model", "next"])));
    let is_promotable = |config: String| {
        project.write("flipside.toml", config);
        project.json(&["model", "status", "assessor", "next"])["promotable"] == true
    };
    assert!(!is_promotable(CONFIG.replace("temperature = 0", "temperature = 2")));
    assert!(!is_promotable(CONFIG.replace("type = \"fields\"", "type = \"exact\"")));
    assert!(is_promotable(CONFIG.into()));
}
