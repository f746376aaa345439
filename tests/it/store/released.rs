//! Workspaces that earlier releases wrote.

use std::{collections::BTreeSet, fs, path::PathBuf};

use flipside::{
    model::{Incident, JudgeVerdict, Label, OnlineScore, PromptEvent, PromptVersion, Release, Trial},
    store::{
        Record, RunReader, Scope, Snapshot, Store,
        tables::{Pin, Purge},
    },
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::contents;
use crate::support::{
    Project, assert_has, repository,
    results::{cases, with},
};

fn fixture(format: u32) -> PathBuf {
    repository(&format!("tests/fixtures/workspaces/{format}"))
}

fn formats() -> impl Iterator<Item = u32> {
    (1..).take_while(|&format| fixture(format).exists())
}

pub(super) fn released(format: u32) -> Project {
    let project = Project::new();
    project.copy_in(&fixture(format).join("workspace"), ".flipside");
    project
}

#[track_caller]
fn assert_whole(project: &Project, format: u32) {
    let expected: Value =
        serde_json::from_slice(&fs::read(fixture(format).join("expected.json")).unwrap()).unwrap();
    for (view, rows) in expected["rows"].as_object().unwrap() {
        let counted = project.json(&["sql", &format!("SELECT count(*) AS n FROM {view}")]);
        assert_eq!(counted[0]["n"], *rows, "{view}");
    }
    for answer in expected["answers"].as_array().unwrap() {
        let command: Vec<_> =
            answer["command"].as_array().unwrap().iter().filter_map(Value::as_str).collect();
        assert_has(&project.json(&command), answer["has"].clone());
    }
}

#[test]
fn a_workspace_of_each_format_opens_whole_and_untouched() {
    for format in formats() {
        let project = released(format);
        let before = contents(&project);
        assert_eq!(project.json(&["doctor"])["findings"], json!([]));
        assert_whole(&project, format);
        assert!(contents(&project) == before);
    }
}

/// A sync decodes every run and every record, which SQL alone does not.
#[test]
fn a_workspace_of_each_format_syncs_whole() {
    for format in formats() {
        let (project, copy) = (released(format), Project::new());
        let remote = project.path("remote");
        fs::create_dir(&remote).unwrap();
        let sync = |side: &Project| side.json(&["sync", remote.to_str().unwrap()]);
        sync(&project);
        sync(&copy);
        let nothing = json!({ "runs": 0, "records": 0 });
        for side in [&copy, &project] {
            assert_has(&sync(side), json!({ "sent": nothing, "received": nothing }));
            assert_whole(side, format);
        }
    }
}

#[test]
fn a_write_raises_the_format_and_old_files_merge_with_new_ones() {
    let project = released(1);
    let old_rows = |view: &str| {
        project.json(&["sql", &format!("FROM {view} WHERE run_id NOT LIKE 'new%' ORDER BY ALL")])
    };
    let before = ["runs", "results", "scores"].map(old_rows);
    let app = &before[0][0]["app"];
    let old_file = project.path(".flipside/data/066440266f6f054e9b8400-1.results.parquet");
    let mut imports = 0;
    while old_file.exists() {
        let fields =
            json!({ "run_id": format!("new{imports}"), "app": app, "output": "long ".repeat(30_000) });
        project.import(with(cases("PFP"), fields));
        imports += 1;
        assert!(imports <= 8, "nothing was compacted");
        if imports == 1 {
            assert_eq!(fs::read_to_string(project.path(".flipside/format")).unwrap(), "2\n");
            assert!(["runs", "results", "scores"].map(old_rows) == before);
        }
    }
    assert!(["runs", "results", "scores"].map(old_rows) == before);
    assert_has(&project.json(&["report", "pr-480"]), json!({ "passed": 77, "cases": 90 }));
    assert_has(&project.json(&["report", "new0"]), json!({ "passed": 2, "cases": 3 }));
    assert_has(&project.json(&["doctor"]), json!({ "runs": 17 + imports, "findings": [] }));
}

/// Otherwise the same file, imported again, would be stored twice or refused.
#[test]
fn stored_hashes_are_still_what_their_rows_hash_to() {
    fn assert_keys<R: Record>(snapshot: &Snapshot) {
        #[derive(Deserialize)]
        struct Row {
            row_key: u64,
        }
        let stored = snapshot.columns_of::<R, Row>(&Scope::default(), Some(&["row_key"])).unwrap();
        let stored: BTreeSet<_> = stored.iter().map(|row| row.row_key).collect();
        let records = snapshot.records::<R>(&Scope::default()).unwrap();
        let worked_out: BTreeSet<_> = records.iter().map(|record| record.key().unwrap()).collect();
        assert!(!stored.is_empty() && stored == worked_out, "{}", R::TABLE);
    }
    let project = released(1);
    let snapshot = Store::at(project.path(".flipside")).snapshot().unwrap();
    let runs = snapshot.runs(Scope::default()).map(|run| RunReader::open(run.unwrap()).unwrap());
    assert_eq!(runs.filter(RunReader::is_intact).count(), 17);
    assert_keys::<Pin>(&snapshot);
    assert_keys::<Purge>(&snapshot);
    assert_keys::<PromptVersion>(&snapshot);
    assert_keys::<PromptEvent>(&snapshot);
    assert_keys::<OnlineScore>(&snapshot);
    assert_keys::<Release>(&snapshot);
    assert_keys::<Incident>(&snapshot);
    assert_keys::<Label>(&snapshot);
    assert_keys::<JudgeVerdict>(&snapshot);
    assert_keys::<Trial>(&snapshot);
}
