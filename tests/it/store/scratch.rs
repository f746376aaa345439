//! Copies of files that are only being looked at.

use std::{fs, io::Read, os::unix::fs::PermissionsExt, process::Stdio};

use flipside::{Progress, store::disk::private_folder, workbench::opening::Opening};
use portable_pty::{CommandBuilder, PtySize, native_pty_system};
use rustix::process::{Pid, Signal, kill_process};

use crate::support::{Project, results::cases, wait_until};

#[test]
fn a_temporary_folder_is_for_its_user_alone() {
    let project = Project::new();
    let folder = private_folder(&project.path("")).unwrap();
    assert_eq!(folder.path().metadata().unwrap().permissions().mode() & 0o777, 0o700);
}

#[test]
fn the_next_command_clears_what_a_kill_left_and_nothing_else() {
    let project = Project::new();
    let (temp, own) = (project.path("tmp"), project.write("tmp/flipside-notes/mine", "Mine."));
    let in_use = private_folder(&temp).unwrap();
    fs::write(in_use.path().join("rows"), "In use.").unwrap();
    let before = project.files("tmp");

    let mut demo =
        project.command(&["demo", "--no-ui"]).env("TMPDIR", &temp).stdout(Stdio::null()).spawn().unwrap();
    wait_until("the demo has written a file", || project.files("tmp").len() > before.len());
    demo.kill().unwrap();
    demo.wait().unwrap();
    assert!(project.command(&["sql", "SELECT 1"]).env("TMPDIR", &temp).output().unwrap().status.success());
    assert!(project.files("tmp") == before && own.exists());
}

fn two_files() -> Project {
    let project = Project::new();
    project.write_jsonl("a.jsonl", cases("PPPPPPPP"));
    project.write_jsonl("b.jsonl", cases("FFFFFFFF"));
    project
}

#[test]
fn files_that_were_open_leave_nothing_behind_after_a_kill() {
    let (project, pty) = (two_files(), native_pty_system().openpty(PtySize::default()).unwrap());
    fs::create_dir(project.path("tmp")).unwrap();
    let mut command = CommandBuilder::new(env!("CARGO_BIN_EXE_flipside"));
    command.args(["open", "a.jsonl", "b.jsonl"]);
    command.cwd(project.path(""));
    command.env("TMPDIR", project.path("tmp"));
    command.env("TERM", "xterm-256color");
    command.env("FLIPSIDE_THEME", "dark");
    let mut child = pty.slave.spawn_command(command).unwrap();
    drop(pty.slave);
    let (mut output, mut screen) = (pty.master.try_clone_reader().unwrap(), vt100::Parser::default());
    while !screen.screen().contents().contains("answer F") {
        let mut bytes = [0; 4096];
        let count = output.read(&mut bytes).unwrap();
        assert!(count > 0, "{}", screen.screen().contents());
        screen.process(&bytes[..count]);
    }
    kill_process(Pid::from_raw(child.process_id().unwrap().cast_signed()).unwrap(), Signal::KILL).unwrap();
    child.wait().unwrap();
    assert_eq!(fs::read_dir(project.path("tmp")).unwrap().count(), 0);
}

#[test]
fn files_that_are_open_can_be_queried() {
    let (project, progress) = (two_files(), Progress::default());
    let (workbench, names) = (project.workbench(), ["a.jsonl", "b.jsonl"].map(|name| project.path(name)));
    let names = names.iter().map(|path| path.to_str().unwrap().into()).collect();
    workbench.open_named(&Opening { names, selection: Default::default() }, &progress).unwrap();
    let failures = workbench.sql("FROM results WHERE output = 'answer F'", 100, &progress).unwrap();
    assert_eq!(failures.table.rows.len(), 8);
}
