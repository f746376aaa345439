use std::{fs, process::Stdio, time::Instant};

use serde_json::json;

use super::{Team, column, everything, run_ids};
use crate::support::{
    Project, assert_has,
    results::{cases, run, with},
};

#[test]
fn only_what_is_missing_travels_even_after_a_compaction() {
    let (team, ci, laptop) = (Team::new(), Project::new(), Project::new());
    for day in 1..=7 {
        ci.import(run(&format!("r{day}"), day, cases("PFP")));
    }
    assert_has(&team.sync(&ci), json!({ "sent": { "runs": 7 }, "received": { "bytes": 0 } }));
    assert_has(&team.sync(&laptop), json!({ "received": { "runs": 7 }, "sent": { "bytes": 0 } }));

    ci.import(run("r8", 8, cases("FFP")));
    assert_eq!(ci.files(".flipside/data").len(), 3, "the eighth run should compact");
    assert_has(&team.sync(&ci), json!({ "sent": { "runs": 1 }, "received": { "bytes": 0 } }));
    assert_has(&team.sync(&laptop), json!({ "received": { "runs": 1 }, "sent": { "bytes": 0 } }));
    assert_eq!(laptop.text(&["sync", &team.address]).trim(), "Received nothing. Sent nothing.");
    assert_eq!(everything(&laptop), everything(&ci));
    assert_eq!(laptop.json(&["flips", "r8"]), ci.json(&["flips", "r8"]));
}

#[test]
fn labels_from_two_laptops_both_survive() {
    let (team, first) = (Team::new(), Project::new());
    first.import(run("r1", 1, cases("PF")));
    team.sync(&first);
    let second = team.newcomer();
    first.text(&["label", "r1:c001", "FAIL", "--labeller", "first"]);
    second.text(&["label", "r1:c001", "PASS", "--labeller", "second"]);
    team.sync_in_turn([&first, &second, &first]);
    assert_eq!(column(&first, "SELECT labeller || ' ' || label FROM labels"), ["first FAIL", "second PASS"]);
    assert_eq!(everything(&first), everything(&second));
}

#[test]
fn three_machines_that_write_and_sync_at_once_end_up_identical_though_syncs_are_killed() {
    const DAYS: u32 = 10;
    let (team, machines) = (Team::new(), [(); 3].map(|()| Project::new()));
    let work = |number: usize, machine: &Project| {
        let (mut random, mut duration) = (fastrand::Rng::with_seed(number as u64), None);
        for day in 1..=DAYS {
            let id = format!("m{number}-{day}");
            machine.import(run(&id, day, cases("PFPE")));
            machine.text(&["label", &format!("{id}:c001"), "FAIL", "--labeller", "someone"]);
            if let Some(duration) = duration.filter(|_| day % 3 != 0) {
                let mut sync =
                    machine.command(&["sync", &team.address]).stdout(Stdio::null()).spawn().unwrap();
                std::thread::sleep(duration * random.u32(0..100) / 100);
                sync.kill().unwrap();
                sync.wait().unwrap();
            } else {
                let start = Instant::now();
                team.sync(machine);
                duration = Some(start.elapsed());
            }
        }
        team.sync(machine);
    };
    std::thread::scope(|threads| {
        for (number, machine) in machines.iter().enumerate() {
            threads.spawn(move || work(number, machine));
        }
    });
    let newcomer = team.newcomer();
    assert_eq!(run_ids(&newcomer).len(), 30);
    assert_eq!(column(&newcomer, "SELECT count(*) FROM results"), ["120"]);
    assert_eq!(column(&newcomer, "SELECT count(*) FROM labels"), ["30"]);
    for machine in &machines {
        team.sync(machine);
        assert_eq!(everything(machine), everything(&newcomer));
        assert_eq!(machine.json(&["doctor"])["findings"], json!([]));
    }
}

#[test]
fn a_file_imported_on_two_machines_is_one_run_with_one_time() {
    let (team, machines) = (Team::new(), [(); 2].map(|()| Project::new()));
    machines.iter().for_each(|machine| drop(machine.import(cases("PF"))));
    let first_import = everything(&machines[0]);
    team.sync_in_turn([&machines[1], &machines[0], &machines[1]]);
    machines.iter().for_each(|machine| assert_eq!(everything(machine), first_import));
}

#[test]
fn one_id_for_two_results_is_refused_and_the_rest_is_merged() {
    let (team, first, second) = (Team::new(), Project::new(), Project::new());
    first.import([run("nightly", 1, cases("PP")), run("a", 2, cases("P"))].concat());
    second.import([run("nightly", 1, cases("FF")), run("b", 3, cases("P"))].concat());
    team.sync(&first);
    for _ in 0..2 {
        assert!(second.error(&["sync", &team.address]).contains("other results under the id nightly"));
    }
    assert_eq!(
        (run_ids(&second), &second.json(&["report", "nightly"])["passed"]),
        (run_ids(&team.newcomer()), &json!(0))
    );
    assert_eq!(team.newcomer().json(&["report", "nightly"])["passed"], 2);
    second.text(&["purge", "nightly", "--yes"]);
    team.sync(&second);
    assert_eq!(run_ids(&team.newcomer()), ["a", "b"]);
}

/// Main ran on the 4th and the 5th, and only pull requests since.
fn a_month_of_two_apps(team: &Team) -> Project {
    let source = Project::new();
    source.write_jsonl(
        "cases.jsonl",
        [json!({ "case_id": "c000", "input": "hello", "added_at": "2020-01-01" })],
    );
    source.text(&["import", "cases.jsonl", "--kind", "cases", "--app", "qa"]);
    source.import(with(run("elsewhere", 28, cases("P")), json!({ "app": "other" })));
    for day in 1..=13 {
        let branch = if [4, 5].contains(&day) { "main" } else { "feature" };
        source.import(with(run(&format!("r{day:02}"), day, cases("P")), json!({ "branch": branch })));
        team.sync(&source);
    }
    source
}

#[test]
fn a_limited_pull_brings_the_golden_set_and_the_baseline_however_old() {
    let team = Team::new();
    let source = a_month_of_two_apps(&team);
    let baseline_of_a_job = |expected: &str| {
        let job = Project::new();
        team.sync_with(&job, &["--app", "qa", "--since", "2026-03-13"]);
        assert_eq!(column(&job, "SELECT input FROM golden_cases"), ["hello"]);
        assert_eq!(job.json(&["gate", "r13"])["vs_baseline"]["run_id"], expected);
        job
    };
    let job = baseline_of_a_job("r05");
    source.text(&["pin", "r01"]);
    team.sync(&source);
    baseline_of_a_job("r01");

    team.sync(&job);
    assert_eq!(everything(&job), everything(&source));
}

#[test]
fn a_limited_pull_brings_the_newest_forty_runs_of_main_and_the_pin_and_stops_there() {
    let (team, source) = (Team::new(), Project::new());
    let on = |branch: &str, id: String, year: u32| {
        let meta =
            json!({ "run_id": id, "app": "qa", "branch": branch, "created_at": format!("{year}-01-01") });
        with(cases("P"), meta)
    };
    for years in [1900..1901, 1901..1902, 1950..1970, 1970..1990] {
        source.import(years.flat_map(|year| on("main", format!("main-{year}"), year)));
        team.sync(&source);
    }
    source.import(on("feature", "pr".into(), 2000));
    team.sync(&source);
    let job = Project::new();
    team.sync_with(&job, &["--since", "1d"]);
    assert_eq!(column(&job, "SELECT count(*) FROM runs WHERE created_at >= '1950-01-01'"), ["41"]);

    let job = Project::new();
    team.sync_with(&job, &["--since", "1950-01-01"]);
    assert_eq!(run_ids(&job).len(), 41);
    source.text(&["pin", "main-1900"]);
    team.sync(&source);
    team.sync_with(&job, &["--since", "1950-01-01"]);
    assert!(run_ids(&job).contains(&"main-1900".into()));
}

#[test]
fn an_earlier_import_of_a_run_leaves_its_labels_in_place() {
    let (team, machines) = (Team::new(), [(); 2].map(|()| Project::new()));
    let rows = with(cases("PF"), json!({ "run_id": "r1", "app": "qa" }));
    machines.iter().for_each(|machine| drop(machine.import(rows.clone())));
    machines[1].text(&["label", "r1:c001", "FAIL", "--labeller", "someone"]);
    team.sync_in_turn([&machines[0], &machines[1]]);
    assert_eq!(column(&machines[1], "SELECT labeller FROM labels"), ["someone"]);
}

#[test]
fn a_damaged_parcel_is_named_and_its_owner_sends_it_again() {
    let (team, owner, other) = (Team::in_a_folder(), Project::new(), Project::new());
    (1..=2).for_each(|day| drop(owner.import(run(&format!("r{day}"), day, cases("PF")))));
    team.sync(&owner);
    let parcel = team.folder.files("shared").remove(0);
    let mut bytes = fs::read(&parcel).unwrap();
    bytes[500] ^= 1;
    fs::write(&parcel, bytes).unwrap();

    let message = other.error(&["sync", &team.address]);
    assert!(message.contains(parcel.to_str().unwrap()) && message.contains("damaged"), "{message}");
    assert_eq!(run_ids(&other), ["r2"]);
    fs::remove_file(parcel).unwrap();
    team.sync_in_turn([&owner, &other]);
    assert_eq!(everything(&other), everything(&owner));
}

#[test]
fn what_doctor_sets_aside_comes_back_with_the_next_sync() {
    let (team, project) = (Team::new(), Project::new());
    project.import(run("r1", 1, cases("PF")));
    team.sync(&project);
    let whole = everything(&project);
    project.files(".flipside/data").iter().for_each(|file| fs::write(file, "gone").unwrap());
    project.text(&["doctor", "--set-aside"]);
    team.sync(&project);
    assert_eq!(everything(&project), whole);
}
