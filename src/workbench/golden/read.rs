//! Golden cases from rows and from JSON.

use std::str::FromStr;

use itertools::Itertools;
use serde_json::{Value, json};

use super::identity;
use crate::{
    Error, Result,
    analysis::golden::fields::{CaseField, Metadata},
    import::{Field, Raw, Records, Row},
    model::{Check, CheckKind, GoldenCase, Payload},
};

pub(super) const FIELDS: &[Field] = &[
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
    Field::optional("metadata", &[]),
    Field::optional("app", &[]),
    Field::optional(super::sheet::ORIGIN_COLUMN, &[]),
];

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

pub(super) fn case_of(row: &Row) -> Result<GoldenCase> {
    let mut case = GoldenCase { case_id: row.name("case_id")?.unwrap_or_default(), ..GoldenCase::default() };
    CaseField::all().try_for_each(|field| read_field(row, field, &mut case))?;
    identity::check(&case).map(|()| case)
}

pub(super) fn read_field(row: &Row, field: CaseField, case: &mut GoldenCase) -> Result<()> {
    let name = field.name();
    match field {
        CaseField::Input => case.input = cell_value(row.raw(name)),
        CaseField::Expected => case.expected = cell_value(row.raw(name)),
        CaseField::Context => case.context = cell_value(row.raw(name)),
        CaseField::Checks => {
            let stated = row.structure(name).or_else(|| row.payload(name));
            case.checks = checks_of(stated).map_err(|error| row.blame(name, error))?;
        }
        CaseField::Tags => case.tags = row.tags(name)?,
        CaseField::Split => case.split = one_of(row, name, "tune or heldout")?,
        CaseField::Source => case.source = one_of(row, name, "handwritten, production or incident")?,
        CaseField::AddedAt => case.added_at = row.time(name)?,
        CaseField::Cause => case.cause = row.id(name)?,
        CaseField::TargetId => case.target_id = row.id(name)?,
        CaseField::Metadata if row.raw(name).is_absent() => case.metadata = row.metadata(),
        CaseField::Metadata => {
            let mut metadata = Metadata::of(row.metadata().as_ref());
            metadata.0.extend(nested_metadata(row).0);
            case.metadata = metadata.payload();
        }
    }
    Ok(())
}

/// What the column named `metadata` holds: an object's members, or else one value under that name.
pub(super) fn nested_metadata(row: &Row) -> Metadata {
    let Some(value) = cell_value(row.raw("metadata")) else { return Metadata::default() };
    if !Raw::from(Some(&value)).is_object() {
        let json = serde_json::to_string(&value).unwrap_or_default();
        return Metadata([("metadata".into(), json)].into());
    }
    let mut metadata = Metadata::of(Some(&value));
    metadata.0.retain(|_, json| json != "null");
    metadata
}

fn one_of<T: FromStr + Default>(row: &Row, field: &str, words: &str) -> Result<T> {
    let Some(word) = row.word(field) else { return Ok(T::default()) };
    word.parse().map_err(|_| {
        let start: String = word.chars().take(40).collect();
        let hint = format!("Write {words} there, or keep the column as metadata with --map {field}=");
        row.blame(field, Error::new(format!("{start:?} is not a {field}")).hint(hint))
    })
}

/// As someone types them.
pub fn checks_in(text: &str) -> Result<Vec<Check>> {
    checks_of(cell_value(Raw::cell(text)))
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
