use flipside::workbench::prompts::NewPrompt;
use serde_json::json;

use super::*;
use crate::support::assert_has;

#[test]
fn a_push_moves_latest_and_leaves_production() {
    let project = bare();
    push(&project, LIVE, &["--production"]);
    assert_has(&push(&project, GOOD, &["-m", "Lifts"]).json(), json!({ "version": "v2", "parent": "v1" }));
    let listed = json!([{ "version": "v2", "labels": ["latest"], "note": "Lifts" }, { "version": "v1", "labels": ["production"] }]);
    assert_has(&project.json(&["prompt", "list"]), listed.clone());
    assert_eq!(project.text(&["prompt", "show", "production"]), LIVE);
    let diff = "--- v1\n+++ v2\n@@ -1 +1,2 @@\n Mark transport and pay as GOOD or BAD.\n+A lift is BAD.\n";
    assert_eq!(project.text(&["prompt", "diff"]), diff);

    push(&project, &format!("\u{feff}{}", GOOD.replace('\n', "\r\n")), &[]);
    assert_has(&project.json(&["prompt", "list"]), listed);
}

#[test]
fn what_cannot_be_a_version_is_refused() {
    let project = bare();
    push(&project, LIVE, &["--production"]);
    for (text, flags, words) in [
        (GOOD, &["--name", "v1"][..], "already has a v1"),
        (GOOD, &["--name", "production"], "cannot name a version"),
        (GOOD, &["--production"], "v1 is in production already"),
        (" \n", &[], "is empty"),
        ("a\0b", &[], "edit.md: this is not UTF-8"),
        (&"long ".repeat(300_000), &[], "longer than 1 MiB"),
    ] {
        assert_says(&push(&project, text, flags).stderr, &[words]);
    }
    assert_has(&project.json(&["prompt", "list"]), json!([{ "version": "v1" }]));
}

#[test]
fn an_edit_that_memorises_a_case_is_refused_with_the_passage() {
    let project = bare();
    push(&project, LIVE, &["--production"]);
    for (line, words) in [
        (
            "If they say MY COUSIN can drive me, from town number 3 on most mornings: BAD.",
            "line 2 quotes case call-03",
        ),
        ("Reject \"can drive me from town number 3 on\" always.", "\"can drive me from town number 3 on\""),
        ("Mark Call-07 as BAD.", "line 2 names case call-07"),
    ] {
        let refused = push(&project, &format!("{LIVE}{line}"), &[]);
        assert_eq!(refused.code, 2);
        assert_says(&refused.stderr, &[words]);
    }
    assert_eq!(labelled(&project, "latest"), "v1");
    let rule =
        "A cousin who can drive is a lift. Reply as {\"transport\": \"GOOD\", \"pay\": \"GOOD\"} on call 7.";
    assert_eq!(push(&project, rule, &[]).code, 0);
}

#[test]
fn a_quote_that_production_has_does_not_count() {
    let project = bare();
    push(&project, &format!("{LIVE}Example: {}\n", said(3)), &["--production"]);
    assert_eq!(push(&project, &format!("Example: {}\n{GOOD}", said(3)), &[]).code, 0);
    assert_says(
        &push(&project, &format!("{GOOD}{}\n{}", said(3), said(24)), &[]).stderr,
        &["line 4 quotes case call-24"],
    );
}

#[test]
fn a_script_that_most_cases_share_is_no_quote_and_plain_ids_are_words() {
    let project = Project::new();
    let script = "Hello and thank you for applying to work with us this season.";
    let answer = |number| if number < 2 { "My sister lends me her car." } else { "Yes." };
    let cases = (0..8).map(|number| json!({ "case_id": number.to_string(), "input": format!("{script}\n{}\n{number}", answer(number)) }));
    project.write_jsonl("cases.jsonl", cases);
    project.json(&["import", "cases.jsonl", "--kind", "cases", "--app", "vetting"]);
    assert_eq!(push(&project, &format!("Calls begin \"{script}\" Give 3 marks."), &[]).code, 0);
    assert_says(&push(&project, "Case 3 is BAD.", &[]).stderr, &["names case 3"]);
    assert_says(&push(&project, "BAD: my sister lends me her car", &[]).stderr, &["quotes case 0"]);
}

#[test]
fn two_workspaces_that_each_made_a_v2_keep_both_and_agree() {
    let [here, there] = [Project::new(), Project::new()];
    let remote = here.path("remote");
    std::fs::create_dir(&remote).unwrap();
    let sync = |project: &Project| project.json(&["sync", remote.to_str().unwrap()]);
    let record = |project: &Project, text: &str, at: Option<&str>| {
        let at = at.map(|at| at.parse().unwrap());
        let new = NewPrompt { app: "vetting".into(), text: text.into(), at, ..NewPrompt::default() };
        project.workbench().record_prompt(new).unwrap()
    };
    for project in [&here, &there] {
        record(project, LIVE, None);
    }
    let mine = record(&here, GOOD, None);
    let theirs = record(&there, STRICT, Some("2100-01-01"));
    for project in [&here, &there, &here] {
        sync(project);
    }
    let names = [&theirs, &mine].map(|one| format!("v2-{}", &one.hash[..8]));
    let listed = here.json(&["prompt", "list"]);
    assert_has(
        &listed,
        json!([{ "version": names[0], "labels": ["latest"] }, { "version": names[1] }, { "version": "v1" }]),
    );
    assert_eq!(there.json(&["prompt", "list"]), listed);

    // The other machine's clock is far ahead, and a later push still wins.
    record(&here, "A third.", None);
    assert_eq!(labelled(&here, "latest"), "v3");
}
