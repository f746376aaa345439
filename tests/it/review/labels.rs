//! The review queue, and labels.

use serde_json::json;

use super::{column, import, label, scored};
use crate::support::{Project, assert_has, results::merged};

fn queued() -> Project {
    let project = Project::new();
    #[rustfmt::skip]
    import(&project, "online", [
        scored("escalated", 1, "PASS", json!({ "sample_reason": "escalated" })),
        scored("wrong", 2, "FAIL", json!({})),
        scored("disliked", 3, "PASS", json!({ "sample_reason": "thumbs_down" })),
        scored("hedged", 4, "FAIL", json!({ "output": "Maybe." })),
        scored("fine", 5, "PASS", json!({})),
        scored("rescored", 6, "FAIL", json!({})),
        scored("rescored", 7, "PASS", json!({})),
    ]);
    project
}

#[test]
fn the_queue_is_in_order_of_urgency_and_its_view_agrees() {
    let project = queued();
    assert_eq!(column(&project.json(&["review"]), "target_id"), ["escalated", "wrong", "disliked"]);
    project.json(&["label", "escalated", "pass"]);
    project.json(&["label", "wrong", "SKIP"]);
    assert_eq!(column(&project.json(&["review"]), "target_id"), ["disliked"]);
    let expected = json!([
        { "target_id": "disliked", "reason": "thumbs_down", "status": "open" },
        { "target_id": "wrong", "reason": "confident_wrong", "status": "skipped" },
        { "target_id": "escalated", "reason": "escalated", "status": "labelled" },
    ]);
    assert_has(&project.json(&["review", "--all"]), expected.clone());
    assert_has(&project.json(&["sql", "FROM review_queue ORDER BY priority DESC"]), expected);
}

#[test]
fn an_old_escalation_leads_the_queue_however_much_came_after_it() {
    let project = queued();
    let first = || column(&project.json(&["review", "--limit", "1"]), "target_id")[0].to_owned();
    assert_eq!(first(), "escalated");
    project.json(&["purge", "--trace", "fine", "--yes"]);
    assert_eq!(first(), "escalated");
}

#[test]
fn undo_brings_back_the_label_before() {
    let project = queued();
    let standing =
        || project.json(&["sql", "SELECT label, note FROM labels WHERE latest AND labeller = 'first'"]);
    project.json(&["label", "wrong", "FAIL", "--labeller", "first", "--note", "Old policy."]);
    project.json(&["label", "wrong", "PASS", "--labeller", "first"]);
    project.json(&["label", "fine", "PASS", "--labeller", "second"]);
    assert_eq!(standing(), json!([{ "label": "PASS", "note": null }]));
    project.json(&["label", "--undo", "--labeller", "first"]);
    assert_eq!(standing(), json!([{ "label": "FAIL", "note": "Old policy." }]));
    project.json(&["label", "--undo", "--labeller", "first"]);
    assert_eq!(standing(), json!([]));
    assert!(
        project.error(&["label", "--undo", "--labeller", "first"]).contains("first has no label to undo")
    );
}

#[test]
fn a_label_needs_one_target_that_exists() {
    let project = queued();
    assert!(project.error(&["label", "wronng", "FAIL"]).contains("there is no trace or case `wronng`"));
    project.write_jsonl("other.jsonl", [scored("wrong", 2, "FAIL", json!({ "app": "shop" }))]);
    project.json(&["import", "other.jsonl", "--kind", "online"]);
    assert!(project.error(&["label", "wrong", "FAIL"]).contains("--app"));
    project.json(&["label", "wrong", "FAIL", "--app", "shop"]);
    assert_has(&project.json(&["review", "--app", "shop"]), json!([]));
    assert!(column(&project.json(&["review", "--app", "desk"]), "target_id").contains(&"wrong"));
}

#[test]
fn a_file_of_labels_is_stored_once_and_whole_or_not_at_all() {
    let project = queued();
    let rows = [label("wrong", "FAIL", "first"), label("fine", "PASS", "first")];
    assert_eq!(
        [import(&project, "labels", rows.clone()), import(&project, "labels", rows)]
            .map(|own| own["stored"].clone()),
        [2, 0]
    );
    project.write("labels.csv", "target_id,label,labeller\ndisliked,FAIL,first\nescalated,perhaps,first\n");
    let error = project.error(&["import", "labels.csv", "--kind", "labels"]);
    assert!(["labels.csv", "3", "perhaps"].iter().all(|part| error.contains(part)), "{error}");
    assert_eq!(project.json(&["sql", "SELECT count(*) AS n FROM labels"]), json!([{ "n": 2 }]));
}

fn standing(project: &Project) -> String {
    let query =
        "SELECT string_agg(target_id || ' ' || label, ', ' ORDER BY target_id) v FROM labels WHERE latest";
    project.json(&["sql", query])[0]["v"].as_str().unwrap().into()
}

#[test]
fn a_file_that_comes_again_never_undoes_a_newer_label() {
    let project = queued();
    let mut rows = vec![label("wrong", "FAIL", "first")];
    import(&project, "labels", rows.clone());
    project.json(&["label", "wrong", "PASS", "--labeller", "first"]);
    rows.push(label("fine", "PASS", "first"));
    let longer = import(&project, "labels", rows.clone());
    assert!(longer["stored"] == 1 && longer["notes"][0].as_str().unwrap().contains("wrong"), "{longer}");
    assert_eq!(standing(&project), "fine PASS, wrong PASS");
    // A second row is a second opinion.
    rows.push(label("wrong", "FAIL", "first"));
    import(&project, "labels", rows);
    assert_eq!(standing(&project), "fine PASS, wrong FAIL");
}

#[test]
fn what_is_said_last_counts_whatever_the_clocks_said() {
    let project = queued();
    let ahead = json!({ "at": "2972-01-01" });
    import(&project, "labels", [merged(label("wrong", "FAIL", "first"), &ahead)]);
    project.json(&["label", "wrong", "PASS", "--labeller", "first"]);
    assert_eq!(standing(&project), "wrong PASS");
    assert_has(&project.json(&["wrong"]), json!({ "items": [{ "target_id": "disliked" }] }));

    let old = json!({ "target_id": "wrong", "criterion": "answer", "corrected": "Old.", "reason": "wrong_assessment" });
    import(&project, "overrides", [merged(old.clone(), &ahead)]);
    project.json(&["override", "wrong", "answer", "New.", "--reason", "wrong_assessment"]);
    import(&project, "overrides", [old]);
    assert_has(&project.json(&["fix", "wrong"]), json!({ "cases": [{ "expected": "New." }] }));
}

#[test]
fn a_sheet_of_labels_comes_back_unchanged_and_an_edit_changes_only_its_row() {
    let project = queued();
    let notes = ["=1+1", "two\r\nlines \u{1b}[0m", "007", "for pat@example.org"];
    for ((id, verdict), note) in
        [("wrong", "PASS"), ("wrong", "FAIL"), ("fine", "PASS"), ("hedged", "FAIL")].iter().zip(notes)
    {
        project.json(&["label", id, verdict, "--labeller", "first", "--note", note]);
    }
    project.json(&["label", "disliked", "SKIP", "--labeller", "first"]);
    let all = || project.json(&["sql", "FROM labels ORDER BY \"at\""]);
    let before = all();
    for query in ["FROM labels", "SELECT target_id, label, labeller FROM labels ORDER BY label"] {
        for sheet in ["labels.xlsx", "labels.csv"] {
            project.text(&["sql", query, "--to", sheet]);
            assert_has(&project.json(&["import", sheet, "--kind", "labels"]), json!({ "stored": 0 }));
        }
    }
    assert_eq!(all(), before);

    let edited = "SELECT * REPLACE ('FAIL' AS label) FROM labels WHERE target_id = 'fine'";
    project.text(&["sql", edited, "--to", "part.xlsx"]);
    assert_has(&project.json(&["import", "part.xlsx", "--kind", "labels"]), json!({ "stored": 1 }));
    assert_eq!(standing(&project), "fine FAIL, hedged FAIL, wrong FAIL");
    project.json(&["label", "fine", "PASS", "--labeller", "first"]);
    project.json(&["import", "part.xlsx", "--kind", "labels"]);
    assert_eq!(standing(&project), "fine PASS, hedged FAIL, wrong FAIL");
}
