use std::{fs, path::PathBuf};

use serde_json::json;

use super::{contents, run_ids};
use crate::support::{
    Project, assert_has,
    results::{cases, run, with},
};

fn three_runs() -> Project {
    let project = Project::new();
    (1..=3).for_each(|day| drop(project.import(run(&format!("r{day}"), day, cases("PFP")))));
    project
}

/// Files are named in order of time, so the second of a kind belongs to `r2`.
fn second(project: &Project, ending: &str) -> PathBuf {
    project
        .files(".flipside")
        .into_iter()
        .filter(|path| path.to_str().unwrap().ends_with(ending))
        .nth(1)
        .unwrap()
}

fn record(project: &Project, index: usize) -> PathBuf {
    project.files(".flipside/commits").remove(index)
}

fn name(path: &std::path::Path) -> &str {
    path.file_name().unwrap().to_str().unwrap()
}

#[test]
fn the_doctor_only_reads_a_sound_workspace() {
    let project = three_runs();
    let before = contents(&project);
    assert_eq!(project.json(&["doctor"]), json!({ "files": 9, "runs": 3, "findings": [] }));
    assert!(contents(&project) == before);
}

#[test]
fn a_damaged_file_is_named_and_the_other_runs_still_open() {
    let project = three_runs();
    let file = second(&project, ".results.parquet");
    fs::write(&file, "not parquet").unwrap();
    assert!(project.error(&["report", "r2"]).contains(name(&file)));
    assert!(project.error(&["gate", "r3"]).contains(name(&file)), "an older baseline must not stand in");
    assert_eq!(project.json(&["gate", "r3", "--baseline", "r1"])["gate"], "pass");

    let doctor = project.run(&["doctor", "--json"]);
    assert_eq!(doctor.code, 2);
    assert_has(&doctor.json()["findings"], json!([{ "remedy": "none", "lost_runs": ["r2"] }]));
    project.text(&["doctor", "--set-aside"]);
    assert_eq!(run_ids(&project), ["r1", "r3"]);
    assert!(project.path(".flipside/damaged").join(name(&file)).exists());
    assert_eq!(project.json(&["sql", "SELECT count(*) AS n FROM results"]), json!([{ "n": 6 }]));
}

#[test]
fn a_flipped_bit_never_becomes_a_wrong_figure() {
    let project = three_runs();
    let expected = project.workbench().load("r2").unwrap();
    for file in
        [".runs.parquet", ".results.parquet", ".scores.parquet"].map(|ending| second(&project, ending))
    {
        let (whole, mut rng) = (fs::read(&file).unwrap(), fastrand::Rng::with_seed(3));
        for _ in 0..120 {
            let mut bytes = whole.clone();
            bytes[rng.usize(..whole.len())] ^= 1 << rng.u8(..8);
            fs::write(&file, bytes).unwrap();
            match project.workbench().load("r2") {
                Ok(run) => assert_eq!(run, expected),
                Err(error) => assert!(error.message.contains(name(&file)), "{error}"),
            }
        }
        fs::write(&file, whole).unwrap();
    }
}

#[test]
fn summaries_records_and_checkpoints_are_rebuilt_with_nothing_lost() {
    type Harm = fn(&Project);
    let harms: [Harm; 5] = [
        |project| fs::write(second(project, ".runs.parquet"), "x").unwrap(),
        |project| fs::remove_file(second(project, ".runs.parquet")).unwrap(),
        |project| fs::write(record(project, 1), "{").unwrap(),
        |project| fs::remove_file(record(project, 1)).unwrap(),
        |project| drop(project.write(".flipside/checkpoint.json", "[")),
    ];
    for harm in harms {
        let project = three_runs();
        let before = (project.json(&["runs"]), project.json(&["case", "c001"]));
        harm(&project);
        assert_eq!(project.json(&["report", "r1"])["passed"], 2);
        assert_eq!(project.json(&["doctor"])["findings"][0]["remedy"], "rebuilt");
        assert_eq!((project.json(&["runs"]), project.json(&["case", "c001"])), before);
        assert_eq!(project.json(&["doctor"])["findings"], json!([]));
    }
}

#[test]
fn compaction_leaves_a_damaged_file_alone() {
    let project = three_runs();
    let file = second(&project, ".scores.parquet");
    fs::write(&file, "x").unwrap();
    (4..=9).for_each(|day| drop(project.import(run(&format!("r{day}"), day, cases("PFP")))));
    assert_eq!((fs::read(&file).unwrap(), project.files(".flipside/data").len()), (b"x".to_vec(), 6));
}

/// The baseline `r2` passes all 20 cases, and `r1` and the candidate `r3` fail them.
fn a_regression() -> Project {
    let project = Project::new();
    for (day, letter) in [(1, "F"), (2, "P"), (3, "F")] {
        project.import(run(&format!("r{day}"), day, cases(&letter.repeat(20))));
    }
    project
}

#[test]
fn a_gate_never_passes_for_want_of_a_commit_record() {
    let failed = json!({ "gate": "fail", "vs_baseline": { "run_id": "r2", "broken": 20 } });
    let project = a_regression();
    let lost = record(&project, 1);
    fs::remove_file(&lost).unwrap();
    assert_has(&project.json(&["gate", "r3"]), failed.clone());

    // Format 1 kept no copy of its newest records.
    fs::remove_file(project.path(".flipside/checkpoint.log")).unwrap();
    project.write_jsonl("r4.jsonl", run("r4", 4, cases("P")));
    for command in [&["gate", "r3"][..], &["runs"], &["sql", "FROM runs"], &["import", "r4.jsonl"]] {
        let message = project.error(command);
        assert!(message.contains(name(&lost)) && message.contains("flipside doctor"), "{message}");
    }
    project.text(&["doctor"]);
    assert_has(&project.json(&["gate", "r3"]), failed);
}

#[test]
fn a_lost_record_of_a_merge_loses_no_run() {
    // The first record outlives the merge for the other app's sake, and names a segment that is gone.
    let project = Project::new();
    project.import(
        [run("r1", 1, cases("PFP")), with(run("other", 1, cases("P")), json!({ "app": "b" }))].concat(),
    );
    (2..=8).for_each(|day| drop(project.import(run(&format!("r{day}"), day, cases("PFP")))));
    let before = run_ids(&project);
    assert_eq!(project.files(".flipside/commits").len(), 2);
    fs::remove_file(record(&project, 1)).unwrap();
    fs::remove_file(project.path(".flipside/checkpoint.log")).unwrap();
    project.text(&["doctor"]);
    assert_eq!(run_ids(&project), before);
    assert_eq!(project.json(&["report", "r1"])["passed"], 2);
}

#[test]
fn a_lost_record_is_no_way_for_damage_to_get_a_good_checksum() {
    let project = Project::new();
    project.write("flipside.toml", "[apps.qa]\n");
    project.write("prompt.md", "Refunds take 30 days.");
    project.text(&["prompt", "push", "prompt.md", "--app", "qa"]);
    let file =
        project.files(".flipside/data").into_iter().find(|path| name(path).contains(".prompts.")).unwrap();
    let mut bytes = fs::read(&file).unwrap();
    let at = bytes.windows(7).position(|text| text == b"30 days").unwrap();
    bytes[at] = b'7';
    fs::write(&file, bytes).unwrap();
    fs::remove_file(record(&project, 0)).unwrap();
    assert_eq!(project.run(&["doctor"]).code, 2);
    assert!(project.error(&["prompt", "show", "latest"]).contains(name(&file)));
}

#[test]
fn litter_anywhere_in_a_workspace_changes_nothing() {
    let project = three_runs();
    let before = project.json(&["runs"]);
    for file in project.files(".flipside") {
        let (stem, ending) = name(&file).rsplit_once('.').unwrap_or((name(&file), ""));
        fs::copy(&file, file.with_file_name(format!("{stem} (conflicted copy).{ending}"))).unwrap();
        for litter in [&format!("._{}", name(&file)), ".DS_Store", "Thumbs.db", "notes.json"] {
            fs::write(file.with_file_name(litter), b"\0\x05\x16\x07").unwrap();
        }
    }
    assert_eq!(project.json(&["runs"]), before);
    (4..=8).for_each(|day| drop(project.import(run(&format!("r{day}"), day, cases("PFP")))));
    assert_eq!(project.json(&["doctor"]), json!({ "files": 3, "runs": 8, "findings": [] }));
}

#[test]
fn a_write_whose_compaction_fails_is_stored_and_says_so() {
    let project = three_runs();
    let file = second(&project, ".scores.parquet");
    fs::write(&file, "x").unwrap();
    (4..=7).for_each(|day| drop(project.import(run(&format!("r{day}"), day, cases("PFP")))));
    project.write_jsonl("r8.jsonl", run("r8", 8, cases("PFP")));
    let import = project.run(&["import", "r8.jsonl"]);
    assert!(import.code == 0 && import.stderr.contains(name(&file)), "{}", import.stderr);
    assert_eq!(project.json(&["report", "r8"])["passed"], 2);
}
