//! Random git histories, against a model of which breakage the team has agreed to live with.
//! FLIPSIDE_SEEDS sets how many are played.

use std::{collections::HashMap, ops::Range, process::Command};

use fastrand::Rng;
use serde_json::Value;

use super::repository::{branch, break_cases, commit, configure, id, mend_cases, repository, switch};
use crate::{
    runner::{Server, completion, git, judge},
    support::{Output, Project},
};

const HALVES: [Range<usize>; 2] = [0..8, 8..16];
const STEPS: usize = 24;

/// For each half of the cases.
type Halves = [bool; 2];

struct World<'a> {
    project: Project,
    judge: &'a Server,
    random: Rng,
    /// By commit: the halves that may be broken in a run that passes.
    tolerated: HashMap<String, Halves>,
    /// While a run is pinned: those that it had broken, and any that were ever accepted.
    by_pin: Option<Halves>,
    ever_accepted: Halves,
    open_branches: Vec<String>,
    log: Vec<String>,
}

fn either(a: Halves, b: Halves) -> Halves {
    [a[0] || b[0], a[1] || b[1]]
}

impl World<'_> {
    fn head(&self) -> String {
        git(&self.project, &["rev-parse", "HEAD"])
    }

    fn broken(&self) -> Halves {
        HALVES.map(|half| self.project.path(&format!("wrong/{}", id(half.start))).exists())
    }

    /// The new commit tolerates what its parent does, and `more`.
    fn commit(&mut self, more: Halves) {
        let inherited = self.tolerated[&self.head()];
        self.tolerated.insert(commit(&self.project), either(inherited, more));
    }

    fn set_checks(&self, name: &str, rubric: &str) {
        let checks = format!(
            "checks = [{{ type = 'exact', criterion = '{name}' }}, {{ type = 'judge', name = 'tone' }}]\n"
        );
        configure(&self.project, &(checks + &judge(self.judge, rubric)));
    }

    fn edit(&mut self) {
        let (half, choice) = (self.random.usize(..2), self.random.usize(..8));
        self.log.push(format!("edit {choice} on half {half}"));
        let settings = std::fs::read_to_string(self.project.path("flipside.toml")).unwrap();
        let after = |key: &str| settings.split(key).nth(1).unwrap().split('\'').next().unwrap().to_owned();
        let (name, rubric) = (after("criterion = '"), after("rubric = '"));
        match choice {
            0..=2 => break_cases(&self.project, HALVES[half].clone()),
            3 => mend_cases(&self.project, HALVES[half].clone()),
            4 => self.set_checks(&format!("{name}x"), &rubric),
            5 => self.set_checks(&name, if rubric == "Be strict." { "Be kind." } else { "Be strict." }),
            6 => {
                break_cases(&self.project, HALVES[half].clone());
                self.set_checks(&format!("{name}y"), &rubric);
            }
            _ => {}
        }
    }

    /// Runs what is checked out, and holds the verdict against the model.
    fn run(&mut self, has_outage: bool) -> Value {
        let mut command = self.project.command(&["run", "--json", "--repeats", "1"]);
        let gate =
            Output::from(command.env("OUTAGE", if has_outage { "yes" } else { "" }).output().unwrap()).json();
        let (broken, head) = (self.broken(), self.head());
        self.log.push(format!(
            "run {} at {head}, broken {broken:?}: {} {}",
            gate["run_id"], gate["gate"], gate["reasons"]
        ));
        let allowed = either(
            self.tolerated[&head],
            self.by_pin.map_or([false; 2], |pinned| either(pinned, self.ever_accepted)),
        );
        let is_earned = !has_outage && either(broken, allowed) == allowed;
        assert!(is_earned || gate["gate"] == "fail", "it passed:\n{}", self.log.join("\n"));
        // Nor is sound code blamed, whatever the judge has become.
        let is_sound = broken == [false; 2] && !has_outage;
        assert!(!is_sound || gate["vs_baseline"]["broken"] == 0, "it was blamed:\n{}", self.log.join("\n"));
        gate
    }

    /// False if there was nothing to accept.
    fn accept(&mut self, gate: &Value) -> bool {
        if gate["gate"] == "pass" {
            return false;
        }
        self.log.push("accept".into());
        self.project.text(&["accept", gate["run_id"].as_str().unwrap(), "--why", "Agreed"]);
        self.ever_accepted = either(self.ever_accepted, self.broken());
        self.commit(self.broken());
        true
    }

    fn run_main(&mut self) {
        if self.random.usize(..8) == 0 {
            return drop(self.run(true));
        }
        let mut gate = self.run(false);
        if gate["gate"] == "fail" && self.random.bool() {
            gate = self.run(false);
        }
        if self.random.usize(..3) > 0 && self.accept(&gate) {
            gate = self.run(false);
            assert_eq!(gate["gate"], "pass", "one acceptance was not enough:\n{}", self.log.join("\n"));
        }
        if gate["gate"] == "pass" {
            self.tolerated.insert(self.head(), self.broken());
        }
    }

    /// False if git met a conflict, which leaves things as they were.
    fn try_git(&self, arguments: &[&str]) -> bool {
        let mut command = Command::new("git");
        command
            .args(["-c", "user.name=Test", "-c", "user.email=test@example.com"])
            .env("GIT_CONFIG_GLOBAL", "/dev/null");
        let has_worked =
            command.args(arguments).current_dir(self.project.path("")).output().unwrap().status.success();
        if !has_worked {
            git(&self.project, &["reset", "--hard"]);
        }
        has_worked
    }

    fn step(&mut self, number: usize) {
        let choice = self.random.usize(..12);
        self.log.push(format!("step {number}: {choice}"));
        match choice {
            0..=3 => {
                let name = format!("pr-{number}");
                branch(&self.project, &name);
                self.edit();
                self.commit([false; 2]);
                let gate = self.run(false);
                if self.random.usize(..3) == 0 && self.accept(&gate) {
                    assert_eq!(self.run(false)["gate"], "pass", "{}", self.log.join("\n"));
                }
                self.open_branches.push(name);
                switch(&self.project, "main");
            }
            4..=6 if !self.open_branches.is_empty() => {
                let name = self.open_branches.swap_remove(self.random.usize(..self.open_branches.len()));
                let brought = self.tolerated[&git(&self.project, &["rev-parse", &name])];
                let how = if self.random.bool() { "--squash" } else { "--no-ff" };
                if self.try_git(&["merge", how, "--no-commit", &name]) {
                    self.commit(brought);
                    self.run_main();
                }
            }
            7 if number > 0 => {
                let parents = git(&self.project, &["log", "-1", "--format=%P"]);
                let Some(brought) =
                    parents.split(' ').next().and_then(|parent| self.tolerated.get(parent).copied())
                else {
                    return;
                };
                if self.try_git(&["revert", "--no-commit", "--mainline", "1", "HEAD"]) {
                    // Reverting a revert brings its acceptance back.
                    let restores_decisions = git(&self.project, &["status", "--short"]).contains("decisions");
                    self.commit(if restores_decisions {
                        either(brought, self.ever_accepted)
                    } else {
                        [false; 2]
                    });
                    self.run_main();
                }
            }
            8 => {
                self.edit();
                self.run(false);
                self.run(false);
                git(&self.project, &["reset", "--hard"]);
            }
            9 if self.by_pin.take().is_some() => drop(self.project.text(&["pin", "--clear"])),
            9 if self.random.bool() => {
                let gate = self.run(false);
                if gate["gate"] == "pass" {
                    self.tolerated.insert(self.head(), self.broken());
                }
                self.project.text(&["pin", gate["run_id"].as_str().unwrap()]);
                self.by_pin = Some(self.broken());
            }
            _ => {
                self.edit();
                self.commit([false; 2]);
                self.run_main();
            }
        }
    }
}

#[test]
fn breaking_half_the_cases_never_passes_unless_agreed_and_one_acceptance_mends_main() {
    // The strict rubric fails two cases of each half, whatever the answer.
    let judge = Server::new(|request| {
        let text = request.to_string();
        let is_hard =
            ["question 6", "question 7", "question 8", "question 9"].iter().any(|one| text.contains(one));
        completion(if text.contains("Be strict.") && is_hard {
            "It is curt.\nFAIL"
        } else {
            "It is fine.\nPASS"
        })
    });
    let seeds = std::env::var("FLIPSIDE_SEEDS").map_or(3, |count| count.parse().unwrap());
    for seed in 0..seeds {
        let mut world = World {
            project: repository(16, ""),
            judge: &judge,
            random: Rng::with_seed(seed),
            tolerated: HashMap::new(),
            by_pin: None,
            ever_accepted: [false; 2],
            open_branches: Vec::new(),
            log: vec![format!("seed {seed}")],
        };
        world.set_checks("correct", "Be kind.");
        world.tolerated.insert(commit(&world.project), [false; 2]);
        world.project.text(&["run"]);
        (0..STEPS).for_each(|number| world.step(number));
    }
}
