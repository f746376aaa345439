//! Cells as text, and text cut or escaped, for the destinations that share a need.

use std::borrow::Cow;

use indexmap::IndexMap;
use itertools::Itertools;
use serde_json::value::RawValue;

use crate::{
    model::Cell,
    present::{
        numbers::{self, count},
        text::{CUT_MARK, visible},
    },
};

/// Room for the marker that ends a text that was cut.
const MARKER_ROOM: usize = 48;

/// With every digit, and no unit: for programs rather than people.
pub fn exact(cell: &Cell) -> Cow<'_, str> {
    match (cell, cell.as_number()) {
        (Cell::Time(time), _) => time.to_string().into(),
        (Cell::Integer(_), _) | (_, None) => numbers::cell(cell),
        (_, Some(number)) => number.to_string().into(),
    }
}

/// At most `most` UTF-16 units, which is how spreadsheets count, ending in a marker if it was cut.
pub fn cut(text: &str, most: usize) -> Cow<'_, str> {
    if text.len() <= most || text.encode_utf16().nth(most).is_none() {
        return text.into();
    }
    let mut units = MARKER_ROOM;
    let is_over = |letter: char| {
        units += letter.len_utf16();
        units > most
    };
    let (kept, rest) = text.split_at(text.find(is_over).unwrap_or(text.len()));
    format!("{kept}{}", cut_marker(rest.chars().count())).into()
}

/// As [`cut`], for a spreadsheet's cell.
pub fn readable(text: &str, most: usize) -> Cow<'_, str> {
    match without_controls(text) {
        Cow::Borrowed(text) => cut(text, most),
        Cow::Owned(shown) => cut(&shown, most).into_owned().into(),
    }
}

pub fn cut_marker(characters: usize) -> String {
    format!("{CUT_MARK}{} more characters]", count(characters))
}

/// Keeps tabs and line breaks. Shows the other control characters, which a terminal would obey, and
/// those that change the direction of text, which make it read as something else.
pub fn without_controls(text: &str) -> Cow<'_, str> {
    let is_unsafe = |letter: char| {
        (letter.is_control() && !matches!(letter, '\t' | '\n' | '\r'))
            || matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
    };
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let shown = |letter: char| match letter {
        // XML has no way to write these two.
        '\u{fffe}' | '\u{ffff}' => char::REPLACEMENT_CHARACTER.to_string(),
        _ if is_unsafe(letter) => visible(&letter.to_string()).into_owned(),
        _ => letter.to_string(),
    };
    text.chars().map(shown).collect()
}

/// For HTML and XML, in an element or an attribute.
pub fn markup(text: &str) -> String {
    quick_xml::escape::escape(without_controls(text)).into_owned()
}

/// A sentence, whose names in backticks become `<code>`.
pub fn with_code(sentence: &str, escape: impl Fn(&str) -> String) -> String {
    with_names(sentence, ["<code>", "</code>"], escape)
}

/// The same, where there is no markup.
pub fn with_quotes(sentence: &str) -> String {
    with_names(sentence, ["“", "”"], str::to_owned)
}

fn with_names(sentence: &str, [open, close]: [&str; 2], escape: impl Fn(&str) -> String) -> String {
    if sentence.matches('`').count() % 2 == 1 {
        return escape(sentence);
    }
    let part =
        |(index, part)| if index % 2 == 1 { format!("{open}{}{close}", escape(part)) } else { escape(part) };
    sentence.split('`').enumerate().map(part).join("")
}

/// A JSON object gets a line for each field, so that two of them can be read side by side.
pub fn spell_out(cell: &mut Cell) {
    let Cell::Json(json) = cell else { return };
    let Ok(fields) = serde_json::from_str::<IndexMap<String, &RawValue>>(json) else { return };
    if !fields.is_empty() {
        *cell = Cell::Text(fields.iter().map(|(name, value)| format!("{name}: {value}")).join("\n"));
    }
}
