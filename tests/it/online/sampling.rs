use std::io::Write;

use serde_json::{Value, json};

use crate::support::{Project, assert_has};

/// Every 100th is thumbed down, and every 250th escalated.
fn traces(count: usize) -> impl DoubleEndedIterator<Item = Value> {
    (0..count).map(|n| json!({ "trace_id": format!("t{n}"), "input": "q", "output": "a", "at": "2026-03-01", "thumbs_down": n % 100 == 0, "escalated": n % 250 == 1 }))
}

fn kept(project: &Project, condition: &str) -> Vec<Value> {
    let query = format!("SELECT trace_id FROM traces WHERE {condition} ORDER BY 1");
    project.json(&["sql", &query]).as_array().unwrap().clone()
}

#[test]
fn it_keeps_one_in_a_hundred_and_every_flagged_trace() {
    let project = Project::new();
    project.write_jsonl("day.jsonl", traces(20_000));
    let first = project.json(&["online", "sample", "day.jsonl"]);
    // 200, with a standard error of 14.
    assert!((150..=250).contains(&first["random"].as_u64().unwrap()), "{first}");
    assert_eq!([kept(&project, "thumbs_down").len(), kept(&project, "escalated").len()], [200, 80]);
    assert!(kept(&project, "sample_reason <> 'random' AND NOT thumbs_down AND NOT escalated").is_empty());
    assert_has(
        &project.json(&["online", "sample", "day.jsonl"]),
        json!({ "rows": 20_000, "kept": first["kept"], "stored": 0 }),
    );
}

#[test]
fn the_sample_depends_on_ids_alone() {
    let (plain, packed) = (Project::new(), Project::new());
    plain.write_jsonl("day.jsonl", traces(2_000));
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    writeln!(gzip, "trace_id,input,output").unwrap();
    (0..2_000).rev().for_each(|n| writeln!(gzip, "t{n},other,words").unwrap());
    packed.write("day.csv.gz", gzip.finish().unwrap());
    plain.text(&["online", "sample", "day.jsonl", "--rate", "20%"]);
    packed.text(&["online", "sample", "day.csv.gz", "--rate", "0.2"]);
    assert_eq!(kept(&plain, "sample_reason = 'random'"), kept(&packed, "true"));
    // A flagged trace that the hash picks is random, and keeps its flag.
    assert!(!kept(&plain, "sample_reason = 'random' AND thumbs_down").is_empty());
}

#[test]
fn personal_data_is_masked_before_it_is_stored() {
    let project = Project::new();
    let trace = json!({ "trace_id": "t", "user_id": "kim@example.com", "input": "I am kim@example.com", "output": "Sent to kim@example.com", "escalated": true });
    project.write_jsonl("day.jsonl", [trace]);
    project.text(&["online", "sample", "day.jsonl"]);
    let stored = project.json(&["sql", "SELECT * FROM traces"]).to_string();
    assert!(stored.contains("Sent to") && !stored.contains("example.com"), "{stored}");
}

#[test]
fn a_file_with_no_outputs_is_refused_with_the_flag_that_mends_it() {
    let project = Project::new();
    project.write("day.csv", "trace_id,input,said\nt1,q,a\n");
    assert!(project.error(&["online", "sample", "day.csv"]).contains("--map output=COLUMN"));
    assert_has(
        &project.json(&["online", "sample", "day.csv", "--map", "output=said", "--rate", "1"]),
        json!({ "kept": 1 }),
    );
    assert!(project.error(&["online", "sample", "day.csv", "--rate", "5"]).contains("0.05 for 5%"));
}

#[test]
fn a_correction_is_kept_from_either_column() {
    let project = Project::new();
    project.write("day.csv", "trace_id,input,output,corrected,correction\nt1,q,a,true,yes\nt2,q,a,,b\nt3,q,a,see c,\nt4,q,a,false,\n");
    project.text(&["import", "day.csv", "--kind", "traces"]);
    let rows = project.json(&["sql", "SELECT correction FROM traces WHERE corrected ORDER BY trace_id"]);
    assert_eq!(rows, json!([{ "correction": "yes" }, { "correction": "b" }, { "correction": "see c" }]));
}
