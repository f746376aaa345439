//! Golden cases as rows, and as the text that someone edits.

use serde_json::Value;

use crate::{
    analysis::golden::{fields::CaseField, standing::Standing},
    model::{Cell, GoldenCase, Payload, Table, Tone},
    workbench::golden::{
        cells::cell,
        sheet::{ORIGIN_COLUMN, ORIGIN_PREFIX},
    },
};

/// A case's fields, under the names that an import reads.
pub const FIELDS: [&str; 12] = [
    "case_id",
    "split",
    "tags",
    "input",
    "expected",
    "context",
    "checks",
    "source",
    "added_at",
    "cause",
    "target_id",
    "metadata",
];

/// `name` is one of [`FIELDS`].
pub fn field(case: &GoldenCase, name: &str) -> Cell {
    match CaseField::named(name) {
        None => case.case_id.into(),
        Some(CaseField::AddedAt) => case.added_at.into(),
        Some(field) => cell(field, case).as_ref().into(),
    }
}

pub fn table(cases: &[&GoldenCase]) -> Table {
    Table::new("Cases", &FIELDS, cases.iter().map(|case| FIELDS.map(|name| field(case, name)).into()))
}

/// A table of cases that can be written to a file, changed and imported again.
pub fn with_origin(mut table: Table, version: &str) -> Table {
    table.columns.push(ORIGIN_COLUMN.into());
    table.rows.iter_mut().for_each(|row| row.push(format!("{ORIGIN_PREFIX}{version}").into()));
    table
}

/// The one thing most worth knowing about a case.
pub fn flag(standing: &Standing) -> Cell {
    match standing {
        _ if standing.never_passes() => Cell::Status("never passes", Tone::Bad),
        Standing { flaky: true, .. } => Cell::Status("flaky", Tone::Warning),
        Standing { duplicate_of: Some(_), .. } => Cell::Status("duplicate", Tone::Warning),
        _ if standing.always_passes() => Cell::Status("always passes", Tone::Quiet),
        _ => Cell::Empty,
    }
}

/// Indented JSON, which reads back as exactly the same case.
pub fn editable(case: &GoldenCase) -> String {
    // A parser rounds numbers of many digits, so a value that it would change stays on one line.
    let survives = |payload: &Payload| Payload::from_value(payload.to_value()).as_ref() == Some(payload);
    let text = match [&case.input, &case.expected, &case.context, &case.metadata]
        .into_iter()
        .flatten()
        .all(survives)
    {
        true => serde_json::to_string(case)
            .and_then(|json| serde_json::from_str::<Value>(&json))
            .and_then(|value| serde_json::to_string_pretty(&value)),
        false => serde_json::to_string_pretty(case),
    };
    text.unwrap_or_default() + "\n"
}
