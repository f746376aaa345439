//! What a machine may do next, both to its workspace and to the model.

use std::{process::Stdio, time::Duration};

use itertools::Itertools;
use serde_json::json;

use super::{
    World,
    model::{Fact, Kind, MACHINES, Purge},
};
use crate::support::{
    results::{attempt, merged, run},
    wait_until,
};

const DAYS: u32 = 20;

impl World {
    pub fn begin(&mut self) {
        self.run(
            0,
            &["golden", "add", "--app", "qa", "--id", "shared", "--input", "hello", "--expected", "hi"],
        );
        for _ in 0..3 {
            self.import_trace(0);
        }
        (0..MACHINES).for_each(|machine| self.sync(machine));
    }

    pub fn step(&mut self) {
        let machine = self.random.usize(..MACHINES);
        match self.random.u32(..20) {
            0..2 => self.import_trace(machine),
            2..4 => self.import_run(machine),
            4..6 => self.label(machine),
            6..9 => self.add_case(machine),
            9..11 => self.edit_case(machine),
            11 => self.tag_shared_case(machine),
            12..14 => self.purge(machine),
            14 => self.purge_and_withdraw(machine),
            15..17 => {
                self.kill(machine, &["sync", &self.team.address.clone(), "--yes"]);
                self.model.sync(machine, false);
                self.check(machine);
            }
            _ => self.sync(machine),
        }
    }

    pub fn run(&self, machine: usize, args: &[&str]) {
        println!("{machine}: {}", args.join(" "));
        self.machines[machine].text(args);
    }

    /// Some time after it has begun to write.
    fn kill(&mut self, machine: usize, args: &[&str]) {
        println!("{machine}: {} (killed)", args.join(" "));
        let delay = Duration::from_millis(self.random.u64(..150));
        let project = &self.machines[machine];
        let files = || [project.files(".flipside"), self.team.folder.files("")];
        let before = files();
        let mut child = project.command(args).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        wait_until("it writes or ends", || child.try_wait().unwrap().is_some() || files() != before);
        std::thread::sleep(delay.mul_f64(self.random.f64().powi(2)));
        child.kill().unwrap();
        child.wait().unwrap();
    }

    /// A command that is killed is run again, as its user would.
    fn run_despite_a_kill(&mut self, machine: usize, args: &[&str]) {
        if self.random.u32(..3) == 0 {
            self.kill(machine, args);
        }
        self.run(machine, args);
    }

    pub fn sync(&mut self, machine: usize) {
        self.run(machine, &["sync", &self.team.address, "--yes"]);
        self.model.sync(machine, true);
        self.check(machine);
    }

    fn facts_of(&self, machine: usize, kinds: &[Kind]) -> Vec<Fact> {
        let facts = self.model.surely_has(machine).into_iter().map(|fact| self.model.facts[fact].clone());
        facts.filter(|fact| kinds.contains(&fact.kind)).collect()
    }

    fn pick(&mut self, machine: usize, kinds: &[Kind]) -> Option<Fact> {
        let facts = self.facts_of(machine, kinds);
        self.random.choice(facts)
    }

    fn new_id(&self, prefix: &str) -> String {
        format!("{prefix}{:03}", self.model.facts.len())
    }

    fn day(&mut self, machine: usize) -> u32 {
        let is_open =
            |&day: &u32| !self.model.may_have_purged(machine, &Fact { day: Some(day), ..Fact::default() });
        self.random.choice((1..=DAYS).filter(is_open).collect_vec()).unwrap()
    }

    fn import_trace(&mut self, machine: usize) {
        let (id, day) = (self.new_id("t"), self.day(machine));
        let fact =
            Fact { kind: Kind::Trace, id: id.clone(), trace: Some(id.clone()), day: Some(day), run: None };
        let (input, at) = (self.model.add(machine, fact), format!("2026-03-{day:02}"));
        let row = json!({ "trace_id": id, "app": "qa", "input": input, "output": "no", "at": at });
        self.machines[machine].write_jsonl("rows.jsonl", [row]);
        self.run_despite_a_kill(machine, &["import", "rows.jsonl", "--kind", "traces"]);
    }

    /// It replays every case that the machine has.
    fn import_run(&mut self, machine: usize) {
        let (run_id, day, mut rows) = (self.new_id("r"), self.day(machine), Vec::new());
        let cases = self.facts_of(machine, &[Kind::Case]).into_iter().map(|case| (case.id, case.trace));
        for (case, trace) in cases.unique().chain([("shared".into(), None)]) {
            let (id, run) = (format!("{run_id}:{case}"), Some(run_id.clone()));
            let output = self.model.add(machine, Fact { kind: Kind::Result, id, run, trace, day: Some(day) });
            let scores =
                json!([{ "criterion": "correct", "verdict": "FAIL", "expected": "hi", "actual": output }]);
            rows.push(merged(
                attempt(&case, 'F'),
                &json!({ "output": output, "tags": [output], "scores": scores }),
            ));
        }
        self.machines[machine].write_jsonl("rows.jsonl", run(&run_id, day, rows));
        self.run_despite_a_kill(machine, &["import", "rows.jsonl"]);
    }

    fn label(&mut self, machine: usize) {
        let Some(target) = self.pick(machine, &[Kind::Trace, Kind::Result]) else { return };
        let labeller = self.new_id("person");
        let note = self.model.add(machine, Fact { kind: Kind::Label, day: None, ..target.clone() });
        self.run(machine, &["label", &target.id, "FAIL", "--labeller", &labeller, "--note", &note]);
    }

    fn add_case(&mut self, machine: usize) {
        let trace =
            self.pick(machine, &[Kind::Trace]).map(|trace| trace.id).filter(|_| self.random.u32(..4) > 0);
        self.write_case(machine, Fact { kind: Kind::Case, id: self.new_id("c"), trace, ..Fact::default() });
    }

    fn write_case(&mut self, machine: usize, case: Fact) {
        self.cases.insert(case.id.clone(), (machine, self.model.facts.len()));
        let row =
            json!({ "case_id": case.id, "input": format!("question {}", case.id), "target_id": case.trace });
        let row = merged(row, &json!({ "expected": self.model.add(machine, case) }));
        self.machines[machine].write_jsonl("rows.jsonl", [row]);
        self.run(machine, &["golden", "add", "rows.jsonl", "--update", "--app", "qa"]);
    }

    fn edit_case(&mut self, machine: usize) {
        let mut own = self.facts_of(machine, &[Kind::Case]);
        own.retain(|case| self.cases.get(&case.id).is_some_and(|&(editor, _)| editor == machine));
        let Some(case) = self.random.choice(own) else { return };
        if self.random.u32(..3) > 0 {
            return self.write_case(machine, case);
        }
        self.cases.remove(&case.id);
        self.run(machine, &["golden", "retire", &case.id]);
    }

    fn tag_shared_case(&mut self, machine: usize) {
        let tag = format!("tag{}", self.tags.len());
        self.run(machine, &["golden", "retag", "shared", "--add", &tag]);
        self.tags.insert(tag);
    }

    fn choose_purge(&mut self, machine: usize) -> Option<(Purge, String)> {
        let purge = match self.random.u32(..6) {
            0 => Purge::Before(self.random.u32(2..DAYS / 2)),
            1 | 2 => Purge::Run(self.pick(machine, &[Kind::Result])?.run?),
            _ => {
                let facts = self.facts_of(machine, &[Kind::Trace, Kind::Case, Kind::Result]);
                Purge::Trace(
                    self.random.choice(facts.into_iter().filter_map(|fact| fact.trace).collect_vec())?,
                )
            }
        };
        let argument = match &purge {
            Purge::Run(id) => id.clone(),
            Purge::Trace(id) => format!("--trace={id}"),
            Purge::Before(day) => format!("--before=2026-03-{day:02}"),
        };
        Some((purge, argument))
    }

    fn purge(&mut self, machine: usize) {
        let Some((purge, argument)) = self.choose_purge(machine) else { return };
        self.run_despite_a_kill(machine, &["purge", &argument, "--yes"]);
        self.model.purge(machine, purge);
        self.check(machine);
    }

    /// Between two syncs, it changes nothing.
    fn purge_and_withdraw(&mut self, machine: usize) {
        self.sync(machine);
        let Some((_, argument)) = self.choose_purge(machine) else { return };
        self.run(machine, &["purge", &argument, "--yes"]);
        self.run(machine, &["purge", "--withdraw"]);
        self.sync(machine);
    }
}
