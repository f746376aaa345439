//! One flipped bit gives the right answer, or an error that names the file.

use std::{fs, path::Path};

use fastrand::Rng;
use serde_json::json;

use super::released::released;
use crate::{
    support::{
        Project,
        results::{attempt, merged, run},
    },
    tui,
};

/// Looks while one bit of the file is wrong. Its modification time does not tell.
fn with_a_flip<T>(file: &Path, rng: &mut Rng, look: impl FnOnce() -> T) -> T {
    let (whole, modified) = (fs::read(file).unwrap(), file.metadata().unwrap().modified().unwrap());
    let mut bytes = whole.clone();
    bytes[rng.usize(..whole.len())] ^= 1 << rng.u8(..8);
    fs::write(file, bytes).unwrap();
    fs::File::open(file).unwrap().set_modified(modified).unwrap();
    let seen = look();
    fs::write(file, whole).unwrap();
    seen
}

fn name(file: &Path) -> &str {
    file.file_name().unwrap().to_str().unwrap()
}

#[test]
fn no_flip_in_any_kind_of_file_changes_what_a_command_or_a_query_says() {
    let readers: [(&str, &[&str]); 18] = [
        (".runs.parquet", &["report", "pr-480"]),
        (".results.parquet", &["flips", "pr-480"]),
        (".scores.parquet", &["flips", "pr-480"]),
        (".golden_cases.parquet", &["golden", "health", "--as-of", "2027-01-01"]),
        (".golden_versions.parquet", &["golden", "versions"]),
        (".prompts.parquet", &["prompt", "show", "production"]),
        (".prompt_events.parquet", &["prompt", "list"]),
        (".pins.parquet", &["gate", "pr-480"]),
        (".traces.parquet", &["review"]),
        (".labels.parquet", &["review"]),
        (".online_scores.parquet", &["review"]),
        (".online_days.parquet", &["online", "report"]),
        (".online_facets.parquet", &["online", "report"]),
        (".releases.parquet", &["deltas"]),
        (".ab_tests.parquet", &["deltas"]),
        (".verdicts.parquet", &["judge", "list"]),
        ("8400.json", &["runs"]),
        ("checkpoint.json", &["runs"]),
    ];
    let (project, mut rng) = (released(1), Rng::with_seed(15));
    let file_of = |ending: &str| {
        project.files(".flipside").into_iter().find(|file| name(file).ends_with(ending)).unwrap()
    };
    for (ending, command) in readers {
        let (file, command) = (file_of(ending), [command, &["--json"]].concat());
        let right = project.text(&command);
        for _ in 0..2 {
            let output = with_a_flip(&file, &mut rng, || project.run(&command));
            let is_refused = output.code == 2 && output.stderr.contains(name(&file));
            assert!(is_refused || output.stdout == right, "{ending}, {command:?}: {}", output.stderr);
        }
    }
    for view in [
        "runs",
        "results",
        "scores",
        "golden_cases",
        "traces",
        "online_scores",
        "outcomes",
        "releases",
        "incidents",
        "labels",
        "trials",
    ] {
        let file = file_of(&format!(".{view}.parquet"));
        let message = with_a_flip(&file, &mut rng, || project.error(&["sql", &format!("FROM {view}")]));
        assert!(message.contains(name(&file)), "{message}");
    }
}

#[test]
fn a_large_file_that_was_checked_before_is_not_trusted_blindly() {
    let (project, mut rng) = (Project::new(), Rng::with_seed(4));
    let outputs: Vec<String> = (0..40).map(|_| (0..20_000).map(|_| rng.alphanumeric()).collect()).collect();
    let row = |(index, output)| merged(attempt(&format!("c{index:02}"), 'P'), &json!({ "output": output }));
    project.import(run("r1", 1, outputs.iter().enumerate().map(row).collect()));
    let query = ["sql", "SELECT sum(length(output)) AS n FROM results"];
    assert_eq!(project.json(&query), json!([{ "n": 800_000 }]));
    let proof = project.files(".flipside/checked").remove(0);
    let file = project.files(".flipside/data").remove(0);

    let read_outputs = || -> flipside::Result<Vec<String>> {
        let (workbench, mut read) = (project.workbench(), Vec::new());
        let run = workbench.load("r1")?;
        for case in &run.cases {
            read.push(workbench.attempts(&run, case)?[0].text.output.as_ref().unwrap().as_str().into());
        }
        Ok(read)
    };
    for _ in 0..25 {
        assert!(read_outputs().unwrap() == outputs && proof.exists());
        match with_a_flip(&file, &mut rng, read_outputs) {
            Ok(read) => assert!(read == outputs),
            Err(error) => assert!(error.message.contains(name(&file)), "{error}"),
        }
    }
    assert_eq!(project.json(&query), json!([{ "n": 800_000 }]));
    assert!(with_a_flip(&file, &mut rng, || project.error(&query)).contains(name(&file)));
    read_outputs().unwrap();
    assert!(with_a_flip(&proof, &mut rng, read_outputs).unwrap() == outputs);
}

#[test]
fn an_edit_gives_a_damaged_case_no_good_checksum() {
    let project = Project::new();
    let case = |id: &str| json!({ "case_id": id, "input": format!("Refund {id}?"), "expected": "30 days" });
    project.write_jsonl("cases.jsonl", [case("a"), case("b")]);
    project.text(&["import", "cases.jsonl", "--kind", "cases", "--app", "qa"]);
    let file =
        project.files(".flipside/data").into_iter().find(|file| name(file).contains("golden_cases")).unwrap();
    let before = project.files(".flipside/data");
    project.write_jsonl("cases.jsonl", [case("a"), case("b"), case("c")]);
    let edit = || project.error(&["import", "cases.jsonl", "--kind", "cases", "--app", "qa"]);
    assert!(with_a_flip(&file, &mut Rng::with_seed(1), edit).contains(name(&file)));
    assert_eq!(project.files(".flipside/data"), before);
}

#[test]
fn a_screen_says_that_a_file_is_damaged() {
    let project = tui::interviews();
    let file = project.files(".flipside/data").remove(0);
    with_a_flip(&file, &mut Rng::with_seed(2), || {
        let mut ui = tui::open(&project, 200, 30);
        tui::assert_shows(ui.press("enter"), &["results.parquet is damaged", "!Has a ride"]);
    });
}
