//! An experiment's items as a result file, so that the one reader of results decides what passes.

use std::{
    collections::{HashMap, HashSet},
    io::Write,
};

use itertools::Itertools;
use serde_json::{Value, json};

use super::{item, labels::SCORE_PREFIX};
use crate::{
    Error, Progress, Result,
    error::{ErrorKind, OrCannot},
    import::{self, Keep, Raw, ReadOptions, Reading, SavedMapping},
    langfuse::{ExperimentItem, Score},
    model::{Name, Verdict},
};

/// A score with such a name says that something is wrong, so true fails.
const FAULTS: [&str; 12] = [
    "hallucination",
    "hallucinations",
    "hallucinated",
    "toxic",
    "toxicity",
    "biased",
    "bias",
    "harmful",
    "harmfulness",
    "maliciousness",
    "unsafe",
    "error",
];

/// Tells the scores that count from those that are only kept as remarks.
struct Scoring<'a> {
    criteria: Vec<&'a str>,
    /// Those of them that are flags for a fault.
    faults: Vec<&'a str>,
}

impl<'a> Scoring<'a> {
    /// Numbers and booleans count, and categories of which one spells a verdict. `wanted` narrows that.
    fn of(items: &'a [ExperimentItem], wanted: &[String], has_mark: impl Fn(&str) -> bool) -> Self {
        let can_count = |score: &&Score| !score.value.is_string() || spelled(score).is_some();
        let names = items.iter().flat_map(scores_of).filter(can_count).map(|score| score.name.as_str());
        let is_wanted = |name: &&str| wanted.is_empty() || wanted.iter().any(|one| one == name);
        let criteria = names.filter(is_wanted).sorted().dedup().collect_vec();
        let is_flag = |name: &str| {
            let mut own = items.iter().flat_map(scores_of).filter(|score| score.name == name);
            !has_mark(name) && own.all(|score| flag(score).is_some())
        };
        let faults = criteria.iter().copied().filter(|name| names_a_fault(name) && is_flag(name)).collect();
        Self { criteria, faults }
    }

    fn counts(&self, score: &Score) -> bool {
        self.criteria.binary_search(&score.name.as_str()).is_ok()
            && (!score.value.is_string() || score.data_type == "CATEGORICAL")
    }

    fn row(&self, item: &ExperimentItem, repeat: usize) -> Value {
        let (scores, remarks): (Vec<&Score>, Vec<&Score>) = scores_of(item).partition(|one| self.counts(one));
        let remarks = remarks.iter().map(|one| format!("{}: {}", one.name, one.value)).collect_vec();
        // Langfuse gives an empty string for a value that was never set.
        let stated = |value: &Value| Some(value.clone()).filter(|value| value.as_str() != Some(""));
        json!({
            "case_id": item::case_id(&item.experiment_item_id),
            "repeat": repeat,
            "input": stated(&item.input),
            "expected": stated(&item.expected_output),
            "output": stated(&item.output),
            "error": has_failed(item).then_some("Langfuse recorded this item at level ERROR"),
            "trace_id": item.trace_id,
            "latency_ms": item.end_time.map(|end| (end.micros() - item.start_time.micros()).max(0) / 1000),
            "tags": tags(&item.experiment_item_metadata),
            "scores": scores.into_iter().map(|one| score(one, self.faults.contains(&&*one.name))).collect_vec(),
            "remarks": (!remarks.is_empty()).then_some(remarks),
        })
    }

    /// An evaluator that failed or is still at work leaves no score, and the item may then pass without it.
    fn gaps(&self, items: &[ExperimentItem]) -> Vec<String> {
        let answered = items.iter().filter(|item| !has_failed(item)).collect_vec();
        let names =
            |item: &ExperimentItem| scores_of(item).map(|one| one.name.clone()).collect::<HashSet<_>>();
        let counts = answered.iter().flat_map(|item| names(item)).counts();
        let gap = |name: &&str| {
            let (have, all) = (counts.get(*name).copied().unwrap_or(0), answered.len());
            (have < all).then(|| format!("only {have} of {all} items have the score {name}."))
        };
        self.criteria.iter().filter_map(gap).collect()
    }
}

/// In a fixed order, and without the labels that Flipside pushed.
fn scores_of(item: &ExperimentItem) -> impl Iterator<Item = &Score> {
    let theirs = item.scores.iter().filter(|score| !score.id.starts_with(SCORE_PREFIX));
    theirs.sorted_by(|a, b| (&a.name, &a.id).cmp(&(&b.name, &b.id)))
}

fn has_failed(item: &ExperimentItem) -> bool {
    item.level == "ERROR"
}

fn spelled(score: &Score) -> Option<Verdict> {
    let word = score.value.as_str().filter(|_| score.data_type == "CATEGORICAL")?;
    Raw::cell(word).boolean().ok().flatten().map(Verdict::of)
}

fn names_a_fault(name: &str) -> bool {
    let mut words = import::words(name);
    words.retain(|word| !["is", "has", "contains", "detected"].contains(&word.as_str()));
    matches!(&words[..], [only] if FAULTS.contains(&only.as_str()))
}

/// Yes or no, which unlike `pass` and `fail` do not say which is good.
fn flag(score: &Score) -> Option<bool> {
    match (&score.value, score.value.as_f64()) {
        (Value::Bool(value), _) => Some(*value),
        (_, Some(number @ (0.0 | 1.0))) => Some(number == 1.0),
        (Value::String(word), _) => match &*word.to_lowercase() {
            "yes" | "true" => Some(true),
            "no" | "false" => Some(false),
            _ => None,
        },
        _ => None,
    }
}

/// A category such as "partly correct" is no pass, and one such as "n/a" is no verdict.
fn score(score: &Score, is_fault: bool) -> Value {
    let verdict = match &score.value {
        _ if is_fault => json!(flag(score).map(|is_there| Verdict::of(!is_there))),
        Value::Bool(passed) => json!(Verdict::of(*passed)),
        Value::String(word) if Raw::cell(word).says_nothing() => json!("skipped"),
        Value::String(_) => json!(spelled(score).unwrap_or(Verdict::Fail)),
        _ => Value::Null,
    };
    json!({ "criterion": score.name, "verdict": verdict, "value": score.value.as_f64(), "reason": score.comment })
}

/// An experiment's copy of an item's metadata may be flattened, or hold objects as text.
fn tags(metadata: &Value) -> Vec<Name> {
    let json = metadata.to_string();
    let metadata = Raw::json(&json);
    match metadata.get(item::OWN_KEY).structure() {
        Some(own) => item::tags_in(Raw::json(&own)),
        None => {
            let flattened = metadata.get(&format!("{}.tags", item::OWN_KEY));
            flattened.or(metadata.get("tags")).tags().unwrap_or_default()
        }
    }
}

/// `None` when no item has a score that counts. `items` are in order of time, which numbers the repeats.
pub fn read(
    items: &[ExperimentItem],
    options: &ReadOptions,
    saved: &SavedMapping,
    progress: &Progress,
) -> Result<Option<Reading>> {
    let has_mark =
        |name: &str| saved.pass_at.contains_key(name) || options.pass_at.iter().any(|(own, _)| own == name);
    let scoring = Scoring::of(items, &options.criteria, has_mark);
    if scoring.criteria.is_empty() {
        return Ok(None);
    }
    let (mut repeats, mut lines) = (HashMap::<&str, usize>::new(), String::new());
    for item in items {
        let seen = repeats.entry(item::case_id(&item.experiment_item_id)).or_default();
        lines += &format!("{}\n", scoring.row(item, *seen));
        *seen += 1;
    }
    let folder = std::env::temp_dir();
    let mut file = tempfile::NamedTempFile::new_in(&folder).or_cannot("write in", &folder)?;
    file.write_all(lines.as_bytes()).or_cannot("write in", &folder)?;
    let unknown = options.criteria.iter().filter(|name| !scoring.criteria.contains(&name.as_str()));
    let unknown =
        unknown.map(|name| format!("--criteria names {name}, and it has no such score that can count."));
    let options = ReadOptions { pass_at: options.pass_at.clone(), ..ReadOptions::default() };
    let saved = SavedMapping { pass_at: saved.pass_at.clone(), ..SavedMapping::default() };
    let mut reading =
        import::read_for_app(file.path(), &options, &saved, Keep::Text, progress).map_err(|error| {
            let message = error.message.replace(&format!("{}: ", file.path().display()), "");
            let is_about_scores = error.kind == ErrorKind::NeedsMapping;
            Error {
                message: if is_about_scores { message.replace("the file", "it") } else { message },
                ..error
            }
        })?;
    let faults = scoring.faults.iter().map(|name| format!("{name} names a fault, so true fails."));
    reading.notes.extend(scoring.gaps(items).into_iter().chain(unknown).chain(faults));
    Ok(Some(reading))
}
