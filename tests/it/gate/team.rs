//! A team's month, played through the shell steps of the workflow in docs/ci.md.

use std::{cell::Cell, fs, path::Path, process::Command};

use serde_json::{Value, json};

use super::repository::{branch, break_cases, case, commit, mend_cases, repository, switch};
use crate::{
    runner::{assert_says, git},
    support::{self, Output, Project, assert_has},
};

const CASES: usize = 40;

struct Team {
    /// The repository on the server. People work in it too, so that a commit needs no push.
    origin: Project,
    bucket: Project,
    depth: Option<usize>,
    jobs: Cell<usize>,
}

#[derive(Default, Clone, Copy)]
struct Event<'a> {
    /// A pull request's branch. With none, this is a push to main.
    branch: Option<&'a str>,
    is_fork: bool,
    has_outage: bool,
    /// For a job that is run again: the commit that it had. Left out, main's newest.
    commit: Option<&'a str>,
}

struct Job {
    id: String,
    is_green: bool,
    comment: String,
    gate: Value,
    /// Holds the reports.
    temp: Project,
}

/// The scripts of the steps that run Flipside, each with whether it runs after a failure.
fn steps() -> Vec<(String, bool)> {
    let page = fs::read_to_string(support::repository("docs/ci.md")).unwrap();
    let yaml = page.split("```yaml\n").nth(1).unwrap().split("```").next().unwrap();
    let workflow: Value = serde_norway::from_str(yaml).unwrap();
    let steps = workflow["jobs"]["gate"]["steps"].as_array().unwrap().iter();
    let ours = steps.filter(|step| {
        step["run"].as_str().is_some_and(|script| script.contains("flipside ") && !script.contains("gh api"))
    });
    ours.map(|step| (step["run"].as_str().unwrap().into(), step["if"] == "${{ !cancelled() }}")).collect()
}

impl Team {
    fn new(depth: Option<usize>) -> Self {
        Self { origin: repository(CASES, ""), bucket: Project::new(), depth, jobs: Cell::new(0) }
    }

    fn bucket(&self) -> String {
        self.bucket.path("").to_str().unwrap().into()
    }

    /// A branch from main with one commit.
    fn propose(&self, name: &str, change: impl FnOnce(&Project)) {
        branch(&self.origin, name);
        change(&self.origin);
        commit(&self.origin);
        switch(&self.origin, "main");
    }

    /// Squashes it onto main, and runs main's job.
    fn merge(&self, name: &str) -> Job {
        git(&self.origin, &["merge", "--squash", name]);
        commit(&self.origin);
        self.job(Event::default())
    }

    fn pull_request(&self, name: &str) -> Job {
        self.job(Event { branch: Some(name), ..Event::default() })
    }

    /// A fresh clone of what GitHub would check out: for a pull request, its merge with main.
    fn clone_for(&self, event: Event) -> (Project, String) {
        git(&self.origin, &["checkout", "-B", "job", event.commit.unwrap_or("main")]);
        event
            .branch
            .iter()
            .for_each(|name| drop(git(&self.origin, &["merge", "--no-ff", "--no-edit", name])));
        switch(&self.origin, "main");
        let (clone, source) = (Project::new(), format!("file://{}", self.origin.path("").display()));
        let depth = self.depth.map(|depth| format!("--depth={}", if event.is_fork { 2 } else { depth }));
        git(&clone, &["init"]);
        git(&clone, &[&["fetch"], depth.as_deref().as_slice(), &[&source, "job"]].concat());
        let place: &[&str] = if event.branch.is_some() { &["--detach"] } else { &["-B", "main"] };
        git(&clone, &[&["checkout"], place, &["FETCH_HEAD"]].concat());
        let commit = git(&clone, &["rev-parse", "HEAD"]);
        (clone, commit)
    }

    fn job(&self, event: Event) -> Job {
        let ((clone, commit), temp) = (self.clone_for(event), Project::new());
        self.jobs.set(self.jobs.get() + 1);
        let id = format!("ci-{}-1", self.jobs.get());
        let programs = Path::new(env!("CARGO_BIN_EXE_flipside")).parent().unwrap().display();
        // A fork's pull request often comes from its own `main`.
        let head = if event.is_fork { "main" } else { event.branch.unwrap_or_default() };
        let variables = [
            ("PATH", format!("{programs}:{}", std::env::var("PATH").unwrap())),
            ("APP", "shop".into()),
            ("MODE", if event.branch.is_some() { "smoke" } else { "full" }.into()),
            ("RUN", id.clone()),
            ("BUCKET", self.bucket()),
            ("AWS_ACCESS_KEY_ID", if event.is_fork { "" } else { "set" }.into()),
            ("OUTAGE", if event.has_outage { "yes" } else { "" }.into()),
            ("GITHUB_SHA", commit),
            ("GITHUB_HEAD_REF", head.into()),
            ("GITHUB_BASE_REF", event.branch.map_or("", |_| "main").into()),
            ("GITHUB_REF_NAME", event.branch.map_or("main", |_| "7/merge").into()),
            ("RUNNER_TEMP", temp.path("").display().to_string()),
            ("GITHUB_STEP_SUMMARY", temp.path("summary.md").display().to_string()),
        ];
        let mut is_green = true;
        for (script, always) in steps() {
            if is_green || always {
                let mut bash = Command::new("bash");
                bash.args(["-e", "-c", &script]).current_dir(clone.path("")).envs(variables.clone());
                let output = Output::from(bash.env_remove("FLIPSIDE_WORKSPACE").output().unwrap());
                let may_fail = script.starts_with("flipside run");
                assert!(output.code == 0 || may_fail && output.code == 1, "{script}\n{}", output.stderr);
                is_green &= output.code == 0;
            }
        }
        let comment = fs::read_to_string(temp.path("summary.md")).unwrap();
        let gate = clone.json(&["gate", &id]);
        // Whoever downloads the artifact has neither the project nor git, and sees the same verdict.
        let of_bundle = temp.json(&["gate", "reports/run.flipside"]);
        assert_eq!([&of_bundle["gate"], &of_bundle["vs_baseline"]], [&gate["gate"], &gate["vs_baseline"]]);
        assert_eq!(gate["gate"] == "pass", is_green);
        Job { id, is_green, comment, gate, temp }
    }
}

impl Job {
    #[track_caller]
    fn assert_is(&self, is_green: bool, baseline: &Job, counts: Value) {
        assert_eq!(self.is_green, is_green, "{}", self.comment);
        assert_eq!(self.gate["vs_baseline"]["run_id"], baseline.id, "{}", self.comment);
        assert_has(&self.gate["vs_baseline"], counts);
    }

    /// What shows before anything is unfolded.
    fn lead(&self) -> &str {
        self.comment.split("<details>").next().unwrap()
    }
}

fn edit_golden(project: &Project, edit: impl FnOnce(&mut Vec<Value>)) {
    let text = fs::read_to_string(project.path("golden.jsonl")).unwrap();
    let mut cases: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    edit(&mut cases);
    project.write_jsonl("golden.jsonl", cases);
}

fn month(depth: Option<usize>) {
    let team = Team::new(depth);
    let origin = &team.origin;
    break_cases(origin, 30..40);
    commit(origin);

    // Before main has run, a pull request has nothing to be compared with.
    team.propose("early", |project| break_cases(project, 0..30));
    let early = team.pull_request("early");
    assert_has(
        &early.gate,
        json!({ "gate": "fail", "reasons": [{ "kind": "incomplete", "cause": "no_baseline" }] }),
    );
    let first = team.job(Event::default());
    assert!(
        first.is_green && first.lead().starts_with("## ○ NOT COMPARED") && !first.comment.contains("PASSED")
    );

    // A good pull request, and a bad one.
    team.propose("stale", |project| drop(project.write("README.md", "A shop.")));
    team.propose("better", |project| mend_cases(project, 30..40));
    team.pull_request("better").assert_is(true, &first, json!({ "broken": 0, "fixed": 10 }));
    let better = team.merge("better");
    team.propose("bad", |project| break_cases(project, 0..12));
    let bad = team.pull_request("bad");
    bad.assert_is(false, &better, json!({ "broken": 12, "fixed": 0 }));
    assert_says(bad.lead(), "flipside accept");
    assert!(bad.lead().lines().count() <= 8, "{}", bad.lead());
    assert_says(&bad.comment, &git(origin, &["rev-parse", "--short=8", "main"]));
    assert!(bad.temp.path("reports/junit.xml").exists());

    // A branch from before that improvement is not blamed for lacking it, in CI or on its author's machine.
    team.pull_request("stale").assert_is(true, &better, json!({ "broken": 0 }));
    origin.text(&["sync", &team.bucket()]);
    switch(origin, "stale");
    assert_has(
        &origin.json(&["run"]),
        json!({ "gate": "pass", "vs_baseline": { "run_id": first.id, "broken": 0 } }),
    );

    // An experiment on main that is never committed there, and is synced.
    switch(origin, "main");
    break_cases(origin, 0..12);
    origin.text(&["run", "--run-id", "experiment", "--baseline", "latest"]);
    origin.text(&["run", "--run-id", "experiment-2", "--baseline", "experiment"]);
    origin.text(&["sync", &team.bucket()]);
    team.propose("experiment", |_| ());
    let experiment = team.pull_request("experiment");
    experiment.assert_is(false, &better, json!({ "broken": 12 }));
    assert_says(&experiment.comment, "experiment-2 has uncommitted edits");

    // An outage on main fails that job, and no other.
    commit(origin);
    assert!(!team.job(Event { has_outage: true, ..Event::default() }).is_green);
    team.pull_request("stale").assert_is(true, &better, json!({ "paired": CASES, "broken": 0 }));

    // The bad change is merged over the check. Running the job again does not clear it.
    let red = team.merge("bad");
    red.assert_is(false, &better, json!({ "broken": 12 }));
    let red_commit = git(origin, &["rev-parse", "main"]);
    let again = team.job(Event::default());
    again.assert_is(false, &better, json!({ "broken": 12 }));
    let bystander = team.pull_request("stale");
    bystander.assert_is(false, &better, json!({ "broken": 12 }));
    assert_says(bystander.lead(), "These failures came from the main branch");

    // The team decides to live with it.
    origin.text(&["sync", &team.bucket()]);
    team.propose("accept", |project| {
        drop(project.text(&["accept", &again.id, "--why", "The policy changed"]))
    });
    let accepted = team.pull_request("accept");
    accepted.assert_is(true, &better, json!({ "broken": 0, "accepted": 12 }));
    assert_says(accepted.lead(), "The policy changed");
    let settled = team.merge("accept");
    assert!(settled.is_green);
    let old_job = team.job(Event { commit: Some(&red_commit), ..Event::default() });
    old_job.assert_is(false, &better, json!({ "broken": 12 }));

    // Honest edits of the golden set: new cases, and a right answer for those that were accepted.
    team.propose("edits", |project| {
        edit_golden(project, |cases| {
            cases[..12].iter_mut().for_each(|case| case["expected"] = "no".into());
            cases.extend((40..44).map(case));
        });
    });
    let edits = team.pull_request("edits");
    edits.assert_is(true, &settled, json!({ "edited": 12, "added": 4, "changed": 0, "held": 0 }));
    assert_says(&edits.comment, "Edits of the golden set");
    // Until it is merged, main's set is as it was.
    team.pull_request("stale").assert_is(true, &settled, json!({ "paired": CASES, "edited": 0, "added": 0 }));
    let edited = team.merge("edits");
    assert!(edited.is_green);

    // Hiding what a change broke.
    team.propose("delete", |project| {
        break_cases(project, 12..20);
        edit_golden(project, |cases| drop(cases.drain(12..20)));
    });
    team.pull_request("delete").assert_is(false, &edited, json!({ "broken": 0, "edited": 8, "held": 8 }));
    team.propose("reword", |project| {
        break_cases(project, 12..20);
        edit_golden(project, |cases| {
            cases[12..20].iter_mut().for_each(|case| case["input"] = format!("{}?", case["case_id"]).into())
        });
    });
    team.pull_request("reword").assert_is(false, &edited, json!({ "broken": 0, "edited": 8, "held": 8 }));

    // Forks have no secrets, and leave nothing in the bucket.
    let shared = team.bucket.files("");
    team.propose("fork", |project| break_cases(project, 20..30));
    let fork = |branch| team.job(Event { branch: Some(branch), is_fork: true, ..Event::default() });
    assert_has(&fork("fork").gate, json!({ "gate": "fail", "vs_baseline": { "broken": 10 } }));
    assert_has(&fork("stale").gate, json!({ "gate": "pass", "vs_baseline": { "paired": 44, "broken": 0 } }));
    assert_eq!(team.bucket.files(""), shared);
}

#[test]
fn a_month_in_full_clones() {
    month(None);
}

#[test]
fn a_month_in_shallow_clones() {
    month(Some(1));
}
