//! A case's fields as the cells of a sheet, which know no types and cannot hold every text.

use itertools::Itertools;

use super::{offer::start_of_cut, read::cell_value};
use crate::{
    analysis::golden::fields::CaseField,
    import::Raw,
    model::{GoldenCase, Name, Payload, needs_apostrophe},
    present::text::visible,
};

pub fn cell(field: CaseField, case: &GoldenCase) -> Option<Payload> {
    let plain = (field == CaseField::Tags).then(|| joined_tags(&case.tags, ", ")).flatten();
    plain.or_else(|| field.value(case))
}

/// `None` where the text would be read as other tags, as when one holds a comma.
pub fn joined_tags(tags: &[Name], separator: &str) -> Option<Payload> {
    let text = tags.iter().join(separator);
    let reads_back = !tags.is_empty() && Raw::Text(&text).tags().is_ok_and(|read| read == tags);
    reads_back.then_some(Payload::Text(text))
}

/// Whether `cell` is what becomes of `value` on its way through a sheet.
pub fn shows(cell: &str, value: &str) -> bool {
    if cell == value || (cell.trim().is_empty() && value.trim().is_empty()) {
        return true;
    }
    let unguarded = cell.strip_prefix('\'').filter(|_| needs_apostrophe(value));
    let whole = as_shown(value);
    let is_whole = |cell: &str| match start_of_cut(cell) {
        Some(start) if whole.starts_with(&as_shown(start)) => true,
        _ => as_shown(cell) == whole,
    };
    is_whole(cell) || unguarded.is_some_and(is_whole)
}

/// Without the differences that exports and spreadsheets bring.
pub fn as_shown(text: &str) -> String {
    visible(&text.replace('\r', "").replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")).into_owned()
}

/// Whether a sheet that holds `written` would give `read`.
pub fn reads_as(written: Option<&Payload>, read: Option<&Payload>) -> bool {
    let through = |value: Option<&Payload>| cell_value(Raw::cell(value?.as_str()));
    written == read || through(written) == through(read)
}

/// An edited cell keeps the type that its value had: `6` in the place of the number 5 is a number.
pub fn typed_like(known: Option<&Payload>, edited: Option<Payload>) -> Option<Payload> {
    let is_scalar = |json: &str| {
        serde_json::from_str::<serde_json::Value>(json).is_ok_and(|it| it.is_number() || it.is_boolean())
    };
    Some(match (known, edited?) {
        (Some(Payload::Json(was)), Payload::Text(text)) if is_scalar(was) && is_scalar(&text) => {
            Payload::Json(text.trim().into())
        }
        (Some(Payload::Text(_)), Payload::Json(json)) if is_scalar(&json) => Payload::Text(json),
        (_, edited) => edited,
    })
}
