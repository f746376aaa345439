//! Kills, crowds and full disks, against the real binary.

use std::{
    fs,
    os::unix::fs::PermissionsExt,
    process::{Command, Stdio},
    sync::atomic::{AtomicBool, Ordering},
    time::Instant,
};

use flipside::Progress;
use serde_json::json;

use super::{contents, run_ids};
use crate::support::{
    Output, Project,
    results::{cases, run, with},
};

/// Seven runs, so that the next import also compacts.
fn about_to_compact() -> Project {
    let project = Project::new();
    (1..=7).for_each(|day| drop(project.import(run(&format!("r{day}"), day, cases("PFP")))));
    project.write_jsonl("next.jsonl", run("r8", 8, cases("PFP")));
    project
}

fn copy_of(project: &Project) -> Project {
    let copy = Project::new();
    for file in project.files("") {
        copy.write(file.strip_prefix(project.path("")).unwrap().to_str().unwrap(), fs::read(&file).unwrap());
    }
    copy
}

#[test]
fn a_kill_at_any_moment_leaves_the_old_state_or_the_new() {
    const MOMENTS: u32 = 40;
    let original = about_to_compact();
    let (timed, start) = (copy_of(&original), Instant::now());
    timed.text(&["import", "next.jsonl"]);
    let duration = start.elapsed();
    assert_eq!(timed.files(".flipside/data").len(), 3, "the import should compact");

    for moment in 0..MOMENTS {
        let project = copy_of(&original);
        let mut import = project
            .command(&["import", "next.jsonl"])
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        std::thread::sleep(duration * moment / MOMENTS);
        import.kill().unwrap();
        import.wait().unwrap();

        let (workbench, ids) = (project.workbench(), run_ids(&project));
        assert!(ids == run_ids(&original) || ids == run_ids(&timed), "{ids:?}");
        assert!(ids.iter().all(|id| workbench.load(id).unwrap().cases.len() == 3));
        project.text(&["import", "next.jsonl"]);
        assert_eq!((run_ids(&project), project.files(".flipside/data").len()), (run_ids(&timed), 3));
    }
}

#[test]
fn a_dozen_writers_and_a_reader_lose_and_double_nothing() {
    const WRITERS: usize = 12;
    const RUNS_EACH: usize = 4;
    let (project, is_done) = (Project::new(), AtomicBool::new(false));
    project.write_jsonl("rows.jsonl", with(cases("PFP"), json!({ "app": "qa" })));
    let write = |writer: usize| {
        // Every writer also brings the same run.
        for id in (0..RUNS_EACH).map(|number| format!("w{writer}-{number}")).chain(["shared".into()]) {
            project.text(&["import", "rows.jsonl", "--run-id", &id]);
        }
    };
    let read = || {
        let (workbench, mut seen) = (project.workbench(), 0);
        while !is_done.load(Ordering::Relaxed) {
            let list = workbench.runs(None, usize::MAX).unwrap();
            assert!(
                list.damage.is_empty()
                    && list.runs.len() >= seen
                    && list.runs.iter().all(|run| run.gate.is_ok())
            );
            seen = list.runs.len();
            for listed in list.runs.iter().step_by(9) {
                let run = workbench.load(&listed.meta.run_id).unwrap();
                assert_eq!(
                    workbench.attempts(&run, &run.cases[1]).unwrap()[0]
                        .text
                        .output
                        .as_ref()
                        .unwrap()
                        .as_str(),
                    "answer F"
                );
            }
            let doubled = workbench.sql(
                "FROM results QUALIFY count(*) OVER (PARTITION BY run_id) <> 3",
                1,
                &Progress::default(),
            );
            assert_eq!(doubled.unwrap().table.rows.len(), 0);
        }
    };
    std::thread::scope(|threads| {
        threads.spawn(read);
        let writers: Vec<_> = (0..WRITERS).map(|writer| threads.spawn(move || write(writer))).collect();
        let results: Vec<_> = writers.into_iter().map(|writer| writer.join()).collect();
        is_done.store(true, Ordering::Relaxed);
        assert!(results.iter().all(Result::is_ok));
    });

    let mut ids = run_ids(&project);
    ids.dedup();
    assert_eq!((ids.len(), run_ids(&project).len()), (WRITERS * RUNS_EACH + 1, WRITERS * RUNS_EACH + 1));
    assert_eq!(project.json(&["doctor"])["findings"], json!([]));
    assert!(project.files(".flipside/data").len() < ids.len(), "nothing was compacted");
}

#[test]
fn a_write_that_finds_no_room_changes_nothing() {
    let project = about_to_compact();
    let before = contents(&project);
    // A limit on file size fails a write midway, as a full disk does, and needs no privileges.
    let script = "trap '' XFSZ; ulimit -f 4; exec \"$0\" import next.jsonl";
    let mut shell = Command::new("sh");
    let output = Output::from(
        shell
            .args(["-c", script, env!("CARGO_BIN_EXE_flipside")])
            .current_dir(project.path(""))
            .output()
            .unwrap(),
    );
    assert!(
        output.code == 2
            && output.stderr.contains(".parquet")
            && output.stderr.contains("Free some disk space"),
        "{}",
        output.stderr
    );
    assert!(contents(&project) == before);
}

#[test]
fn a_read_only_workspace_opens_and_refuses_writes() {
    let project = about_to_compact();
    let set_modes = |folders, files| {
        for entry in walkdir::WalkDir::new(project.path("")).into_iter().flatten() {
            fs::set_permissions(
                entry.path(),
                fs::Permissions::from_mode(if entry.file_type().is_dir() { folders } else { files }),
            )
            .unwrap();
        }
    };
    let before = contents(&project);
    set_modes(0o555, 0o444);
    let run = |args: &[&str]| Output::from(without_privileges(&project, args).output().unwrap());
    let (read, write) = (run(&["gate", "latest"]), run(&["import", "next.jsonl"]));
    set_modes(0o755, 0o644);
    assert_eq!(read.code, 0, "{}", read.stderr);
    assert!(
        write.code == 2 && write.stderr.contains(".flipside") && write.stderr.contains("permissions"),
        "{}",
        write.stderr
    );
    assert!(contents(&project) == before);
}

/// Root ignores file modes, so as root the command runs with that ability dropped.
fn without_privileges(project: &Project, args: &[&str]) -> Command {
    if !rustix::process::geteuid().is_root() {
        return project.command(args);
    }
    let mut command = Command::new("setpriv");
    command
        .args(["--bounding-set=-dac_override", env!("CARGO_BIN_EXE_flipside")])
        .args(args)
        .current_dir(project.path(""));
    command
}

#[test]
fn a_newer_format_is_refused_untouched() {
    let project = about_to_compact();
    project.write(".flipside/format", "3\n");
    let before = contents(&project);
    for args in [
        &["runs"][..],
        &["import", "next.jsonl"],
        &["doctor"],
        &["purge", "r1", "--yes"],
        &["sql", "FROM runs"],
    ] {
        assert!(project.error(args).contains("Upgrade Flipside"), "{args:?}");
    }
    assert!(contents(&project) == before);
}
