//! The checks that need neither a program nor a model.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use itertools::Itertools;
use regex::Regex;
use serde_json::Value;

use super::{Graded, Schema, Subject, number::Number};
use crate::{
    Error, Result,
    analysis::structure::differences,
    locked,
    model::{Check, CheckKind, GoldenCase, Payload, Verdict},
    runner::protocol::{structure_of, text_of, value_of},
};

/// A check keeps its own copy of an actual value up to this size; the attempt holds the whole output.
const LONGEST_COPY: usize = 16 << 10;

pub struct CodeChecks {
    output_schema: Option<Schema>,
    patterns: Compiled<Regex>,
    schemas: Compiled<Schema>,
}

impl CodeChecks {
    pub fn new(output_schema: Option<Schema>) -> Self {
        Self { output_schema, patterns: Compiled(Mutex::default()), schemas: Compiled(Mutex::default()) }
    }

    pub fn output_schema(&self) -> Option<&Schema> {
        self.output_schema.as_ref()
    }

    pub fn run(&self, subject: Subject<'_>, check: &Check) -> Vec<Graded> {
        let found = self.try_run(subject, check);
        found.unwrap_or_else(|error| vec![Graded::error(check.criterion_name(), error.message)])
    }

    fn try_run(&self, Subject { case, response, .. }: Subject<'_>, check: &Check) -> Result<Vec<Graded>> {
        let name = check.criterion_name();
        let answer = match &check.kind {
            CheckKind::EndState { .. } => {
                Some(response.end_state.as_ref().ok_or_else(|| Error::new("the app gave no end_state"))?)
            }
            _ => response.output.as_ref(),
        };
        let actual = part(answer, check.path.as_deref());
        let wanted = |own: Option<Value>| {
            own.or_else(|| expected(case, check))
                .ok_or_else(|| Error::new("the check has no value, and the case no expected value for it"))
        };
        // Nothing can satisfy a check on a part that is not there, except a check for absence.
        let shown = actual.clone().unwrap_or_default();
        let verdict = |passed: bool, why: String| match (&actual, &check.path) {
            (None, Some(path)) => {
                Graded::new(name, Verdict::Fail).because(format!("the output has no `{path}`"))
            }
            (None, None) => Graded::new(name, Verdict::Fail).because("there is no output"),
            _ if passed => Graded::new(name, Verdict::Pass),
            _ => Graded::new(name, Verdict::Fail).because(why),
        };
        let graded = match &check.kind {
            CheckKind::Exact { value, ignore_case } => {
                equal(name, &wanted(value.clone())?, actual.as_ref(), *ignore_case)
            }
            CheckKind::EndState { value } => equal(name, &wanted(value.clone())?, actual.as_ref(), false),
            CheckKind::Fields { ignore } => {
                let fields = fields(case, check, ignore)
                    .ok_or_else(|| Error::new("the expected value has no fields"))?;
                let actual = read_json(shown);
                let of_field = |(criterion, key, value): &(String, String, Value)| {
                    equal(criterion, value, actual.get(key), false)
                };
                return Ok(fields.iter().map(of_field).collect());
            }
            CheckKind::Contains { value, ignore_case } => {
                let (_, absent) = search(&wanted(value.clone())?, &shown, *ignore_case)?;
                verdict(absent.is_empty(), format!("does not contain {}", absent.join(", ")))
            }
            CheckKind::NotContains { value, ignore_case } => {
                // When the part is missing, the text may have gone elsewhere in the output.
                let searched = actual.clone().unwrap_or_else(|| value_of(answer));
                match search(&wanted(value.clone())?, &searched, *ignore_case)?.0 {
                    present if present.is_empty() => Graded::new(name, Verdict::Pass),
                    present => {
                        Graded::new(name, Verdict::Fail).because(format!("contains {}", present.join(", ")))
                    }
                }
            }
            CheckKind::Regex { pattern } => {
                let pattern = text_of(&wanted(pattern.clone().map(Value::from))?);
                let regex = self.patterns.get(&pattern, || {
                    Regex::new(&pattern)
                        .map_err(|cause| Error::new(format!("the pattern is not valid: {cause}")))
                })?;
                verdict(
                    regex.is_match(text_of(&shown).trim_end_matches(['\r', '\n'])),
                    format!("does not match /{pattern}/"),
                )
            }
            CheckKind::Number { value, tolerance, relative_tolerance } => {
                let wanted = Number::last_in(&wanted(value.map(Value::from))?)
                    .ok_or_else(|| Error::new("the expected value is not a number"))?;
                let allowed = tolerance.max(relative_tolerance * wanted.near.abs());
                match Number::last_in(&shown) {
                    Some(found) => {
                        verdict(found.is_within(allowed, wanted), format!("{found} is not {wanted}"))
                            .comparing(wanted.to_string(), found.to_string())
                    }
                    None => verdict(false, "the output holds no number".into()),
                }
            }
            CheckKind::JsonSchema { schema } => {
                let payload = Payload::from_value(shown);
                let violations = match (schema, &self.output_schema) {
                    (Some(own), _) => self
                        .schemas
                        .get(&own.to_string(), || Schema::new(own))?
                        .violations_in(payload.as_ref()),
                    (None, Some(of_app)) => of_app.violations_in(payload.as_ref()),
                    (None, None) => {
                        return Err(Error::new("the check has no schema, and the app no output_schema"));
                    }
                };
                verdict(violations.is_none(), violations.unwrap_or_default())
            }
            CheckKind::Command { name } | CheckKind::Judge { name } => {
                return Err(Error::new(format!("`{name}` is not among the scorers that were set up")));
            }
        };
        Ok(vec![graded])
    }
}

pub fn criteria(case: &GoldenCase, check: &Check) -> Vec<String> {
    match &check.kind {
        CheckKind::Fields { ignore } if let Some(fields) = fields(case, check, ignore) => {
            fields.into_iter().map(|(criterion, ..)| criterion).collect()
        }
        _ => vec![check.criterion_name().into()],
    }
}

/// Criterion, key and expected value; `None` when there are none.
fn fields(case: &GoldenCase, check: &Check, ignore: &[String]) -> Option<Vec<(String, String, Value)>> {
    let Value::Object(fields) = read_json(expected(case, check)?) else { return None };
    let prefix = check.criterion.as_ref().map(|name| format!("{name}.")).unwrap_or_default();
    let kept = fields.into_iter().filter(|(key, _)| !ignore.contains(key));
    Some(kept.map(|(key, value)| (format!("{prefix}{key}"), key, value)).collect_vec())
        .filter(|all| !all.is_empty())
}

/// The whole value, or what a dotted path reaches in it.
pub fn part(payload: Option<&Payload>, path: Option<&str>) -> Option<Value> {
    match path {
        None => payload.map(Payload::to_value),
        Some(path) => reach(structure_of(payload), path),
    }
}

fn reach(value: Value, path: &str) -> Option<Value> {
    path.split(['.', '[', ']']).filter(|step| !step.is_empty()).try_fold(value, |mut value, step| {
        let next =
            if value.is_array() { value.get_mut(step.parse::<usize>().ok()?) } else { value.get_mut(step) };
        next.map(Value::take)
    })
}

/// A path reaches into an expected object. Any other expected value is the value at that path.
pub fn expected(case: &GoldenCase, check: &Check) -> Option<Value> {
    let mut whole = case.expected.as_ref()?.to_value();
    if matches!(check.kind, CheckKind::EndState { .. }) {
        whole = read_json(whole);
        whole = whole.get_mut("end_state").map(Value::take).unwrap_or(whole);
    }
    match (&check.path, check.path.as_ref().map(|_| read_json(whole.clone()))) {
        (Some(path), Some(object @ Value::Object(_))) => reach(object, path),
        _ => Some(whole),
    }
}

fn read_json(value: Value) -> Value {
    value.as_str().and_then(|text| Payload::Text(text.into()).structure()).unwrap_or(value)
}

fn equal(criterion: &str, expected: &Value, actual: Option<&Value>, ignore_case: bool) -> Graded {
    let expected = read_json(expected.clone());
    let Some(actual) = actual.cloned().map(read_json) else {
        let mut missing = Graded::new(criterion, Verdict::Fail).because("missing from the output");
        missing.text.expected = Some(text_of(&expected));
        return missing;
    };
    let (wanted, found) = (text_of(&expected).trim().to_owned(), text_of(&actual).trim().to_owned());
    let same = match (&expected, &actual) {
        (Value::String(_), Value::String(_)) => folded(&wanted, ignore_case) == folded(&found, ignore_case),
        (Value::Null, _) | (_, Value::Null) => expected == actual,
        // A spreadsheet's "42" is the app's 42, and a model's "true" is true.
        _ => {
            let typed = |text: &str| serde_json::from_str::<Value>(&folded(text, ignore_case)).ok();
            typed(&wanted)
                .zip(typed(&found))
                .is_some_and(|(wanted, found)| differences(&wanted, &found).is_empty())
        }
    };
    let graded = Graded::new(criterion, Verdict::of(same));
    if same && found.len() > LONGEST_COPY { graded } else { graded.comparing(wanted, found) }
}

fn folded(text: &str, ignore_case: bool) -> String {
    if ignore_case { text.to_lowercase() } else { text.into() }
}

/// Which of the wanted texts are present and which absent, each in quotes.
fn search(wanted: &Value, output: &Value, ignore_case: bool) -> Result<(Vec<String>, Vec<String>)> {
    let needles = match read_json(wanted.clone()) {
        Value::Array(items) if items.iter().all(Value::is_string) || wanted.is_array() => {
            items.iter().map(text_of).collect()
        }
        _ => vec![text_of(wanted)],
    };
    if needles.is_empty() || needles.iter().any(String::is_empty) {
        return Err(Error::new("the text to look for is empty"));
    }
    // JSON escapes must not hide a match, so the strings within are searched too.
    let (mut texts, mut pending) = (vec![text_of(output)], vec![read_json(output.clone())]);
    while let Some(value) = pending.pop() {
        match value {
            Value::Array(items) => pending.extend(items),
            Value::Object(fields) => pending.extend(fields.into_values()),
            Value::String(text) if text != texts[0] => texts.push(text),
            _ => {}
        }
    }
    let texts = texts.iter().map(|text| folded(text, ignore_case)).collect_vec();
    Ok(needles.iter().partition_map(|needle| {
        let (sought, quoted) = (folded(needle, ignore_case), format!("\"{needle}\""));
        let is_present = texts.iter().any(|text| text.contains(&sought));
        if is_present { itertools::Either::Left(quoted) } else { itertools::Either::Right(quoted) }
    }))
}

/// Many cases share a pattern or a schema, which is compiled once.
struct Compiled<T>(Mutex<HashMap<String, Result<Arc<T>>>>);

impl<T> Compiled<T> {
    const MOST: usize = 256;

    fn get(&self, source: &str, compile: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        let mut known = locked(&self.0);
        if known.len() > Self::MOST {
            known.clear();
        }
        known.entry(source.into()).or_insert_with(|| compile().map(Arc::new)).clone()
    }
}
