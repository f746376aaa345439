//! JSON as an indented outline, with hardly a bracket or comma, so a diff marks values and not punctuation.

use std::borrow::Cow;

use itertools::Itertools;
use serde_json::Value;

use crate::{analysis::structure::canonical, model::Payload};

/// Larger JSON is shown as the text that it is, since parsing it would take too much memory.
const LARGEST_STRUCTURE: usize = 4_000_000;
/// In bytes.
const SHORT_LIST: usize = 40;

pub fn structure(payload: &Payload) -> Option<Value> {
    (payload.as_str().len() <= LARGEST_STRUCTURE).then(|| payload.structure())?
}

/// Text as it is, and JSON as an outline.
pub fn readable(payload: &Payload) -> Cow<'_, str> {
    structure(payload).map_or(payload.as_str().into(), |value| outline(&value).into())
}

pub fn outline(value: &Value) -> String {
    let mut text = String::new();
    write(value, 0, true, &mut text);
    text
}

/// With `inline`, the first line carries on from what is already written.
fn write(value: &Value, depth: usize, mut inline: bool, text: &mut String) {
    let mut begin_line = |text: &mut String| {
        if !std::mem::take(&mut inline) {
            text.push('\n');
            text.push_str(&"  ".repeat(depth));
        }
    };
    match value {
        Value::Object(fields) if !fields.is_empty() => {
            for (key, field) in fields {
                begin_line(text);
                let is_short = fits_one_line(field);
                text.extend([key.as_str(), if is_short { ": " } else { ":" }]);
                write(field, depth + 1, is_short, text);
            }
        }
        Value::Array(items) if let Some(line) = short_list(items) => text.push_str(&line),
        Value::Array(items) => {
            for item in items {
                begin_line(text);
                text.push_str("- ");
                write(item, depth + 1, true, text);
            }
        }
        Value::String(words) if !needs_quotes(words) => {
            for line in words.split('\n') {
                begin_line(text);
                text.push_str(line);
            }
        }
        other => text.push_str(&other.to_string()),
    }
}

fn fits_one_line(value: &Value) -> bool {
    match value {
        Value::Object(fields) => fields.is_empty(),
        Value::Array(items) => short_list(items).is_some(),
        Value::String(words) => !words.contains('\n') || needs_quotes(words),
        _ => true,
    }
}

/// A few plain values, as `[morning, night]`.
fn short_list(items: &[Value]) -> Option<String> {
    let is_plain = |item: &Value| match item {
        Value::String(words) => words.len() <= SHORT_LIST && !words.contains([',', '\n']),
        other => !other.is_object() && !other.is_array(),
    };
    let line = (items.len() <= SHORT_LIST && items.iter().all(is_plain))
        .then(|| format!("[{}]", items.iter().map(outline).join(", ")));
    line.filter(|line| line.len() <= SHORT_LIST)
}

/// `value` with its keys in the order that `model` has them, and one spelling for equal numbers.
pub fn ordered_like(value: &Value, model: &Value) -> Value {
    match value {
        Value::Object(fields) => {
            let shared = model.as_object().into_iter().flatten().map(|(key, _)| key);
            let keys = shared.chain(fields.keys().filter(|key| model.get(key).is_none()));
            keys.filter_map(|key| Some((key, ordered_like(fields.get(key)?, &model[key])))).collect()
        }
        Value::Array(items) => {
            let like = |(index, item)| ordered_like(item, model.get(index).unwrap_or(&model[0]));
            items.iter().enumerate().map(like).collect()
        }
        other => canonical(other),
    }
}

/// Whether it could be taken for another value, as "1" for 1.
fn needs_quotes(words: &str) -> bool {
    words.trim_matches(' ') != words
        || words.is_empty()
        || words.starts_with('[') && words.ends_with(']') && !words.contains('\n')
        || serde_json::from_str::<serde::de::IgnoredAny>(words).is_ok()
}
