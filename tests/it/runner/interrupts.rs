//! Ctrl-C and kill -9 lose no finished case.

use std::{
    io::Write,
    process::{Child, Stdio},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::SeqCst},
    },
    time::Duration,
};

use itertools::Itertools;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::{Server, assert_says, cases, configure, output, shop};
use crate::support::{Project, assert_has, wait_until};

/// An app that answers the cases up to a number, and hangs on the others.
pub fn gated(first: u64) -> (Server, Arc<AtomicU64>) {
    let limit = Arc::new(AtomicU64::new(first));
    let open = limit.clone();
    let app = Server::new(move |request| {
        let number: u64 = request["case_id"].as_str().unwrap()[1..].parse().unwrap();
        output(&request["input"]).set_delay(Duration::from_secs(if number > open.load(SeqCst) {
            600
        } else {
            0
        }))
    });
    (app, limit)
}

fn start(project: &Project, flags: &[&str], done: usize) -> Child {
    let child = project
        .command(&[&["run"], flags].concat())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let workbench = project.workbench();
    wait_until("the cases are done", || workbench.load("slow").is_ok_and(|run| run.cases.len() == done));
    child
}

#[test]
fn a_run_survives_an_interrupt_and_a_kill_and_is_completed() {
    let (app, limit) = gated(4);
    let project = shop(&app.target(), cases(10));
    let mut first = start(&project, &["--run-id", "slow"], 4);
    assert_has(&project.json(&["runs"]), json!([{ "run_id": "slow", "status": "running", "cases": 4 }]));
    assert_says(project.error(&["run", "--resume", "slow"]), "running in another process");
    wait_until("every case was sent", || app.calls() == 10);
    kill_process(Pid::from_child(&first), Signal::INT).unwrap();
    assert_eq!(first.wait().unwrap().code(), Some(130));
    assert_has(&project.json(&["report", "latest"]), json!({ "status": "partial", "cases": 4, "passed": 4 }));
    assert_has(
        &project.json(&["gate", "slow"]),
        json!({ "gate": "fail", "reasons": [{ "kind": "incomplete" }] }),
    );
    assert_has(&project.json(&["run", "--case", "c1", "--run-id", "other"]), json!({ "vs_baseline": null }));

    limit.store(7, SeqCst);
    let mut second = start(&project, &["--resume", "slow"], 7);
    wait_until("the rest were sent", || app.calls() == 17);
    second.kill().and_then(|()| second.wait()).unwrap();
    let journal = &project.files(".flipside/journal")[0];
    std::fs::File::options()
        .append(true)
        .open(journal)
        .unwrap()
        .write_all(br#"{"case_id":"c8","rep"#)
        .unwrap();
    assert_has(&project.json(&["report", "slow"]), json!({ "status": "partial", "cases": 7 }));

    configure(&project, &(app.target() + "model = 'other'"));
    assert_says(project.error(&["run", "--resume", "slow"]), "have changed since");
    configure(&project, &app.target());
    limit.store(10, SeqCst);
    let whole =
        json!({ "run_id": "slow", "status": "finished", "gate": "pass", "attempts": 10, "passed": 10 });
    assert_has(&project.json(&["run", "--resume", "slow"]), whole);
    let calls = app.bodies().iter().counts_by(|body| body["case_id"].to_string());
    assert_eq!([calls["\"c2\""], calls["\"c5\""], calls["\"c8\""]], [1, 2, 3]);
    assert_eq!(super::attempt(&project, "c2")["output"], "q2");
    assert!(project.files(".flipside/journal").is_empty());
    assert_says(project.error(&["run", "--resume", "slow"]), "nothing to resume");
}

#[test]
fn a_purge_removes_a_stopped_run() {
    let (app, _) = gated(1);
    let project = shop(&app.target(), cases(2));
    let mut running = start(&project, &["--run-id", "slow"], 1);
    running.kill().and_then(|()| running.wait()).unwrap();
    project.json(&["purge", "slow", "--yes"]);
    assert_eq!(project.json(&["runs"]), json!([]));
    assert!(project.files(".flipside/journal").is_empty());
}

/// Its one call starts a grandchild, and answers once the file `go` exists.
fn waiting_program() -> Project {
    let project = shop("target = { command = ['sh', 'app.sh'] }", cases(1));
    project.write(
        "app.sh",
        r#"sleep 600 & echo $$ $! > draft; mv draft pids
        until [ -e go ]; do sleep 0.02; done; echo '{"output": "q1"}'"#,
    );
    project
}

#[test]
fn programs_do_not_outlive_a_kill() {
    let project = waiting_program();
    let mut run = start(&project, &["--run-id", "slow"], 0);
    wait_until("the app has started", || project.path("pids").exists());
    run.kill().and_then(|()| run.wait()).unwrap();
    let pids = std::fs::read_to_string(project.path("pids")).unwrap();
    wait_until("the app and its child have ended", || pids.split_whitespace().all(super::has_ended));
}

#[test]
fn a_run_under_nohup_outlives_its_terminal() {
    let project = waiting_program();
    let mut nohup = std::process::Command::new("nohup");
    nohup.args([env!("CARGO_BIN_EXE_flipside"), "run", "--json"]).current_dir(project.path(""));
    let run =
        nohup.env_remove("FLIPSIDE_WORKSPACE").stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    wait_until("the app has started", || project.path("pids").exists());
    kill_process(Pid::from_child(&run), Signal::HUP).unwrap();
    // Long enough for a cancel to be noticed, had there been one.
    std::thread::sleep(Duration::from_millis(200));
    project.write("go", "");
    let ran = crate::support::Output::from(run.wait_with_output().unwrap());
    assert_has(&ran.json(), json!({ "status": "finished", "passed": 1 }));
}

#[test]
fn a_changed_byte_in_a_journal_is_not_taken_for_an_answer() {
    let (app, _) = gated(3);
    let project = shop(&(app.target() + "concurrency = 1"), cases(4));
    let mut running = start(&project, &["--run-id", "slow"], 3);
    running.kill().and_then(|()| running.wait()).unwrap();
    let journal = &project.files(".flipside/journal")[0];
    let text = std::fs::read_to_string(journal).unwrap();
    std::fs::write(journal, text.replace(r#""output":"q1""#, r#""output":"q3""#)).unwrap();
    assert_says(project.error(&["run", "--resume", "slow"]), "does not match its checksum");
}
