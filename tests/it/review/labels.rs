//! The review queue, and labels.

use serde_json::json;

use super::{column, import, label, scored};
use crate::support::{Project, assert_has};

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
