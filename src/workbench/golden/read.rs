//! Golden cases from files and from JSON.

use std::{collections::BTreeMap, str::FromStr};

use itertools::Itertools;
use serde_json::{Value, json};

use super::{
    change::{self, GoldenChange, IfPresent},
    identity,
};
use crate::{
    Error, Result,
    import::{Field, Raw, Records, Row},
    model::{Check, CheckKind, GoldenCase, Payload},
    store::Transaction,
    workbench::{Workbench, import::Imported, records::RecordFiles},
};

const FIELDS: &[Field] = &[
    Field::optional("case_id", &[]),
    Field::optional("input", &[]),
    Field::optional("expected", &["?answer", "?output"]),
    Field::optional("context", &[]),
    Field::optional("checks", &["check"]),
    Field::optional("tags", &[]),
    Field::optional("split", &[]),
    Field::optional("source", &[]),
    Field::optional("added_at", &["added", "date_added"]),
    Field::optional("cause", &[]),
    Field::optional("target_id", &["trace_id"]),
    Field::optional("app", &[]),
];

impl Workbench {
    /// The files' cases become the next version of each app that they name.
    pub fn import_cases(&self, files: RecordFiles) -> Result<Imported> {
        let note = format!("Imported {}", file_names(files));
        self.store_cases(files, |transaction, app, cases| {
            change::replace_cases(transaction, app, cases, &note)
        })
    }

    /// The files' cases join those that are there.
    pub fn add_cases_from(&self, files: RecordFiles, if_present: IfPresent) -> Result<Imported> {
        let note = format!("Added from {}", file_names(files));
        self.store_cases(files, |transaction, app, cases| {
            change::add_cases(transaction, app, cases, if_present, &note)
        })
    }

    fn store_cases(
        &self,
        files: RecordFiles,
        store: impl Fn(&mut Transaction, &str, Vec<GoldenCase>) -> Result<GoldenChange>,
    ) -> Result<Imported> {
        let mut by_app = BTreeMap::<String, Vec<GoldenCase>>::new();
        let usual_app = self.app_for_new_cases(files.selection.app.as_deref());
        let parse = |row: &Row, app: &str| {
            let app = if row.word("app").is_some() { app.to_owned() } else { usual_app.clone()? };
            Ok((app, case_of(row)?))
        };
        let mut read = self.read_records(files, FIELDS, parse, |cases| {
            cases.into_iter().for_each(|(app, case)| by_app.entry(app).or_default().push(case));
            Ok(())
        })?;
        let place = files.names.join(", ");
        if by_app.is_empty() {
            return Err(Error::new("there are no cases in it").at(place).hint("Nothing was stored."));
        }
        read.notes.extend(note_on_missing_inputs(by_app.values().flatten()));
        let golden: Vec<_> = self.store.write(|transaction| {
            let of_app =
                |(app, cases): (String, _)| store(transaction, &app, cases).map_err(|error| error.at(&place));
            by_app.into_iter().map(of_app).collect()
        })?;
        let only = golden.iter().exactly_one().ok();
        Ok(Imported { dataset_version: only.map(|change| change.dataset_version.clone()), golden, ..read })
    }
}

fn note_on_missing_inputs<'a>(cases: impl Iterator<Item = &'a GoldenCase>) -> Option<String> {
    let ids = cases.filter(|case| case.input.is_none()).map(|case| case.case_id).collect_vec();
    Some(format!(
        "Cases with no input: {}, such as `{}`. If it is in another column, add --map input=COLUMN.",
        ids.len(),
        ids.first()?
    ))
}

fn file_names(files: RecordFiles) -> String {
    files.names.iter().filter_map(|name| name.rsplit('/').next()).join(", ")
}

/// From an object, an array of them, JSONL or `{"cases": […]}`. Errors start with `name`.
pub fn cases_from_json(name: &str, json: impl Into<Vec<u8>>) -> Result<Vec<GoldenCase>> {
    let mut cases = Vec::new();
    Records::from_json(name, json, FIELDS)?.for_each(|row| case_of(row).map(|case| cases.push(case)))?;
    Ok(cases)
}

/// The one case in a text that someone has edited.
pub fn case_from_json(json: &str) -> Result<GoldenCase> {
    let cases = cases_from_json("the case", json)?.into_iter();
    cases
        .exactly_one()
        .map_err(|_| Error::new("the text must hold one case").hint("Write it as one JSON object."))
}

/// A spreadsheet's cell can hold an object only as text, and the app must get it as an object.
pub fn cell_value(raw: Raw) -> Option<Payload> {
    let structure = matches!(raw, Raw::Text(_)).then(|| raw.structure()).flatten();
    structure.map_or_else(|| raw.payload(), |json| Raw::Json(&json).payload())
}

fn case_of(row: &Row) -> Result<GoldenCase> {
    let value = |field: &str| cell_value(row.raw(field));
    let case = GoldenCase {
        case_id: row.name("case_id")?.unwrap_or_default(),
        input: value("input"),
        expected: value("expected"),
        context: value("context"),
        checks: checks_of(row.structure("checks").or_else(|| row.payload("checks")))
            .map_err(|error| row.blame("checks", error))?,
        tags: row.tags("tags")?,
        split: one_of(row, "split", "tune or heldout")?,
        source: one_of(row, "source", "handwritten, production or incident")?,
        added_at: row.time("added_at")?,
        cause: row.id("cause")?,
        target_id: row.id("target_id")?,
        metadata: row.metadata(),
    };
    identity::check(&case).map(|()| case)
}

fn one_of<T: FromStr + Default>(row: &Row, field: &str, words: &str) -> Result<T> {
    let Some(word) = row.word(field) else { return Ok(T::default()) };
    word.parse().map_err(|_| {
        let start: String = word.chars().take(40).collect();
        let hint = format!("Write {words} there, or keep the column as metadata with --map {field}=");
        row.blame(field, Error::new(format!("{start:?} is not a {field}")).hint(hint))
    })
}

/// A list of checks, one check, or their types as words: `exact, judge:tone`.
pub fn checks_of(stated: Option<Payload>) -> Result<Vec<Check>> {
    let items = match stated.as_ref().map(Payload::to_value) {
        None => Vec::new(),
        Some(Value::Array(items)) => items,
        Some(Value::String(words)) if !words.trim_start().starts_with(['{', '[']) => {
            words.split([',', ';']).map(str::trim).filter(|word| !word.is_empty()).map(Value::from).collect()
        }
        Some(Value::String(_)) => {
            return Err(Error::new("this is not valid JSON").hint("Check its quotes and brackets."));
        }
        Some(one) => vec![one],
    };
    items.into_iter().map(check_of).collect()
}

fn check_of(stated: Value) -> Result<Check> {
    let mut stated = match stated.as_str().map(|word| word.split_once(':').ok_or(word)) {
        Some(Ok((kind, name))) => json!({ "type": kind.trim(), "name": name.trim() }),
        Some(Err(kind)) => json!({ "type": kind }),
        None => stated,
    };
    if let Some(members) = stated.as_object_mut() {
        // Parquet gives every check the keys of all the others.
        members.retain(|_, value| !value.is_null());
        if let Some(Value::String(kind)) = members.get_mut("type") {
            *kind = kind.trim().to_lowercase().replace(['-', ' '], "_");
        }
    }
    let names_a_definition = matches!(stated["type"].as_str(), Some("command" | "judge"));
    let check: Check = serde_json::from_value(stated).map_err(|cause| {
        Error::new(format!("a check cannot be read: {cause}")).hint(if names_a_definition {
            r#"A case only names what flipside.toml defines, as in {"type": "judge", "name": "tone"}."#
        } else {
            r#"A check looks like {"type": "contains", "value": "30 days", "criterion": "policy", "hard": true}."#
        })
    })?;
    match &check.kind {
        CheckKind::Regex { pattern: Some(pattern) } if let Err(cause) = regex::Regex::new(pattern) => {
            Err(Error::new(format!("a regex check cannot be read: {cause}")).hint("Correct its pattern."))
        }
        _ => Ok(check),
    }
}
