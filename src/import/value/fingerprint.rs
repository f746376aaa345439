//! Hashes that are equal for the same value, whatever the file format spelled it as.
//!
//! Stored runs pair with new ones by these, so changing one is a change of the workspace format.

use xxhash_rust::xxh3::xxh3_64_with_seed as hash;

use super::Raw;
use crate::{
    import::json,
    model::{Name, Payload},
};

const TEXT: u64 = 0;
const LIST: u64 = 1;
const OBJECT: u64 = 2;
/// The [`spelling`] of text whose decimals are all written in the shortest way.
const SHORTEST: u64 = 1;

/// An attempt's `input_hash` (of the input alone) or `expected_hash`. It is 0 only for an absent
/// value. Takes a [`Raw`] or an `Option<&Payload>`.
pub fn fingerprint<'a>(value: impl Into<Raw<'a>>) -> u64 {
    match value.into() {
        Raw::Absent | Raw::Json("NaN") => 0,
        value => value.structure().map_or_else(|| of_value(value), |json| of_value(Raw::Json(&json))).max(1),
    }
}

/// A [`fingerprint`] reads the text `3.10` as the number 3.1, as a sheet must be read to pair with
/// JSON. It may as well be a version or a section, so this hashes how such text is written. It is 0
/// where there is none, and 0 differs from nothing: a number has no spelling.
pub fn spelling<'a, const N: usize>(values: [impl Into<Raw<'a>>; N]) -> u64 {
    let mut sum = None;
    for value in values {
        let value = value.into();
        match value.structure() {
            Some(json) => add_spelling(Raw::Json(&json), &mut sum),
            None => add_spelling(value, &mut sum),
        }
    }
    sum.map_or(0, |sum| sum | SHORTEST)
}

/// Whether two values differ in no more than the format that they were read from.
pub fn same_value(one: Option<&Payload>, other: Option<&Payload>) -> bool {
    let spellings = [one, other].map(|value| spelling([value]));
    fingerprint(one) == fingerprint(other) && (spellings.contains(&0) || spellings[0] == spellings[1])
}

/// The id of a case that has none of its own, from the [`fingerprint`] of its input and from its
/// supplied context.
pub fn case_id<'a>(input_hash: u64, context: impl Into<Raw<'a>>) -> Name {
    let context = Some(context.into()).filter(|context| !context.is_blank());
    let both = context.map_or(input_hash, |context| mix(input_hash, fingerprint(context)));
    format!("{:012x}", both >> 16).as_str().into()
}

/// The id of each of several cases that share a [`case_id`] and differ in their expected value.
pub fn case_id_apart(shared: Name, expected_hash: u64) -> Name {
    format!("{shared}-{:06x}", expected_hash >> 40).as_str().into()
}

/// The id of each of several cases that share one and differ in their [`spelling`].
pub fn case_id_spelled(shared: Name, spelling: u64) -> Name {
    if spelling <= SHORTEST { shared } else { case_id_apart(shared, spelling) }
}

fn add_spelling(value: Raw<'_>, sum: &mut Option<u64>) {
    if value.is_array() {
        value.items().for_each(|item| add_spelling(item, sum));
    } else if value.is_object() {
        value.members().for_each(|(_, member)| add_spelling(member, sum));
    } else if value.is_text()
        && let Some(text) = value.short_text()
        && let Some(number) = decimal(&text)
    {
        let own = if format!("{number:?}") == text { 0 } else { hash(text.as_bytes(), TEXT) };
        *sum = Some(sum.unwrap_or(0).wrapping_add(own));
    }
}

fn decimal(text: &str) -> Option<f64> {
    let is_decimal = json::is_number(text.as_bytes()) && text.contains(['.', 'e', 'E']);
    is_decimal.then(|| text.parse::<f64>().ok())?.filter(|number| number.is_finite())
}

fn mix(first: u64, second: u64) -> u64 {
    hash(&second.to_le_bytes(), first)
}

fn of_value(value: Raw<'_>) -> u64 {
    if value.is_array() {
        value.items().map(of_value).fold(LIST, mix)
    } else if value.is_object() {
        // A sum ignores key order. Parquet gives null for a key that JSON leaves out.
        let members = value.members().filter(|(_, value)| !value.is_absent());
        let hashes = members.map(|(key, value)| hash(key.as_bytes(), of_value(value)));
        mix(OBJECT, hashes.fold(0, u64::wrapping_add))
    } else {
        value.text().map_or(0, |text| of_text(&text))
    }
}

fn of_text(text: &str) -> u64 {
    let plain = |text: &str| hash(text.as_bytes(), TEXT);
    match text {
        "True" | "TRUE" => plain("true"),
        "False" | "FALSE" => plain("false"),
        _ if let Some(number) = decimal(text) => plain(&(number + 0.0).to_string()),
        _ if memchr::memchr(b'\r', text.as_bytes()).is_some() => plain(&text.replace("\r\n", "\n")),
        _ => plain(text),
    }
}
