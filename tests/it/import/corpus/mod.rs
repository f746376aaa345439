//! Every published and tool-written file of the corpus gives the figures in its `expected.json`,
//! or a message that says what to do next.

mod pairs;
mod public;
mod tools;

use std::panic::{AssertUnwindSafe, catch_unwind};

use regex::Regex;
use serde_json::Value;

use crate::support::{Project, corpus};

/// A file of the corpus, and what `expected.json` says about it.
struct File {
    path: String,
    facts: Value,
}

impl File {
    #[track_caller]
    fn report(&self, flags: &[&str]) -> Value {
        Project::new().json(&[&["report", &self.path], flags].concat())
    }

    #[track_caller]
    fn report_of(&self, run: &str) -> Value {
        Project::new().json(&["report", &format!("{}#{run}", self.path)])
    }

    /// A report for each run, in the file's order.
    #[track_caller]
    fn reports(&self) -> Vec<Value> {
        let project = Project::new();
        let imported = project.json(&["import", &self.path]);
        items(&imported["runs"]).map(|id| project.json(&["report", id.as_str().unwrap()])).collect()
    }

    #[track_caller]
    fn is_refused(&self, words: &[&str]) {
        let message = Project::new().error(&["report", &self.path]);
        assert!(words.iter().all(|word| message.contains(word)), "{words:?} are not all in: {message}");
    }
}

type Check = fn(&File);

/// The first pattern that matches a path says what the file must give.
const CHECKS: &[(&str, Check)] = &[
    ("^peers/deepeval/", tools::deepeval),
    ("^peers/inspect/", tools::inspect),
    ("^peers/promptfoo/", tools::promptfoo),
    ("^peers/pytest/", tools::pytest),
    (r"/(config|summary|evaluation_results_\w+)\.json$", |file| file.is_refused(&["--map case_id=COLUMN"])),
    (r"lm-eval-\w+/results_", |file| file.is_refused(&["summary", "samples_"])),
    ("no-samples", |file| file.is_refused(&["has no samples", "Run the eval again"])),
    ("node-package/", |file| file.is_refused(&["has no results", "promptfoo eval"])),
    (r"davinci-003\.tsv", |file| file.is_refused(&["line 2", "4 fields and the header has 5"])),
    ("azure-rag/", public::azure),
    (r"cookbook-rag/.*\.csv", public::cookbook),
    ("cookbook-rag/|promptfoo-examples/", public::promptfoo),
    ("deepeval", public::deepeval),
    ("evouna/", public::evouna),
    ("^public/gsm8k/", public::gsm8k),
    ("ifeval/", public::ifeval),
    ("inspect-", public::inspect),
    ("lm-eval-", public::lm_eval),
    (r"nq301/.*\.tsv", public::nq301_verdicts),
    ("nq301/", public::nq301_answers),
    ("openai-evals/", public::openai),
    ("ragas-books/", public::ragas),
    ("sheet-local-llm/", public::russian_sheet),
    ("tau-bench/", public::tau_bench),
];

/// For a file whose figures no check knows.
fn reads_or_says_why(file: &File) {
    let output = Project::new().run(&["report", &file.path]);
    let name = file.path.rsplit('/').next().unwrap();
    assert!(output.code == 0 || output.code == 2 && output.stderr.contains(name), "{}", output.stderr);
}

fn expected(folder: &str) -> Value {
    serde_json::from_slice(&std::fs::read(corpus(&format!("{folder}/expected.json"))).unwrap()).unwrap()
}

#[test]
#[ignore = "needs FLIPSIDE_CORPUS"]
fn every_file_gives_its_figures_or_a_next_step() {
    let (peers, public, root) = (expected("peers"), expected("public"), corpus(""));
    let checks: Vec<_> =
        CHECKS.iter().map(|(pattern, check)| (Regex::new(pattern).unwrap(), check)).collect();
    let about_the_corpus = Regex::new(r"(\.md|LICENSE[^/]*\.txt|expected\.json)$").unwrap();
    let (mut checked, mut wrong) = (0, Vec::new());
    for entry in walkdir::WalkDir::new(&root).sort_by_file_name() {
        let path = entry.unwrap().into_path();
        let name = path.strip_prefix(&root).unwrap().to_str().unwrap();
        let facts = match name.splitn(3, '/').collect::<Vec<_>>()[..] {
            _ if path.is_dir() || about_the_corpus.is_match(name) => continue,
            ["peers", tool, file] => &peers["files"][format!("{tool}/{file}")],
            ["public", set, file] => &public[set]["files"][file],
            _ => continue,
        };
        let known = checks.iter().find(|(pattern, _)| pattern.is_match(name)).filter(|_| !facts.is_null());
        let check = known.map_or(reads_or_says_why as Check, |(_, check)| **check);
        let file = File { path: path.to_str().unwrap().into(), facts: facts.clone() };
        checked += usize::from(known.is_some());
        if catch_unwind(AssertUnwindSafe(|| check(&file))).is_err() {
            eprintln!("  in {name}");
            wrong.push(name.to_owned());
        }
    }
    assert!(checked > 90 && wrong.is_empty(), "of {checked} files, these are wrong: {wrong:#?}");
}

#[track_caller]
fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().unwrap().iter()
}

#[track_caller]
fn members(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().unwrap().iter()
}

/// A count that `expected.json` leaves out is 0.
fn count(value: &Value) -> u64 {
    value.as_f64().map_or(0, |number| number as u64)
}

fn total(counts: &Value) -> u64 {
    members(counts).map(|(_, number)| count(number)).sum()
}

/// pass^1 is the share of attempts that pass, where every case has equally many.
fn passed_attempts(report: &Value) -> u64 {
    (report["pass_hat_k"][0].as_f64().unwrap() * report["attempts"].as_f64().unwrap()).round() as u64
}
