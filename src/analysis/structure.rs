//! Compares two JSON values field by field.

use std::collections::HashMap;

use serde::Serialize;
use serde_json::{Map, Value};

use crate::model::Payload;

/// One way in which the actual value departs from the expected one, at a path such as
/// `schedule.monday[0].end`. The whole value's path is empty.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Difference {
    Missing { path: String, expected: Value },
    Extra { path: String, actual: Value },
    Changed { path: String, expected: Value, actual: Value },
}

/// Empty when the two are equal. Key order never matters, and 1 equals 1.0.
pub fn differences(expected: &Value, actual: &Value) -> Vec<Difference> {
    let mut found = Vec::new();
    compare("", expected, actual, &mut found);
    found
}

/// The differences between two texts, when both hold a JSON object or array that is not huge.
pub fn differences_in_text(expected: &str, actual: &str) -> Option<Vec<Difference>> {
    let parse = |text: &str| Payload::Text(text.into()).small_structure();
    Some(differences(&parse(expected)?, &parse(actual)?))
}

/// One spelling for equal values: keys sorted, and whole numbers without a fraction.
pub fn canonical(value: &Value) -> Value {
    match value {
        Value::Object(fields) => {
            let mut fields: Map<_, _> =
                fields.iter().map(|(key, value)| (key.clone(), canonical(value))).collect();
            fields.sort_keys();
            fields.into()
        }
        Value::Array(items) => items.iter().map(canonical).collect(),
        Value::Number(number) => match number.as_f64() {
            Some(float) if number.is_f64() && float.fract() == 0.0 && float.abs() < 9e15 => {
                (float as i64).into()
            }
            _ => value.clone(),
        },
        _ => value.clone(),
    }
}

fn compare(path: &str, expected: &Value, actual: &Value, found: &mut Vec<Difference>) {
    match (expected, actual) {
        (Value::Object(expected), Value::Object(actual)) => {
            let inside = |key: &str| if path.is_empty() { key.to_owned() } else { format!("{path}.{key}") };
            for (key, value) in expected {
                match actual.get(key) {
                    Some(other) => compare(&inside(key), value, other, found),
                    None => found.push(Difference::Missing { path: inside(key), expected: value.clone() }),
                }
            }
            let extra = actual.iter().filter(|(key, _)| !expected.contains_key(*key));
            found.extend(
                extra.map(|(key, value)| Difference::Extra { path: inside(key), actual: value.clone() }),
            );
        }
        (Value::Array(expected), Value::Array(actual)) => compare_lists(path, expected, actual, found),
        _ if canonical(expected) == canonical(actual) => {}
        _ => found.push(Difference::Changed {
            path: path.into(),
            expected: expected.clone(),
            actual: actual.clone(),
        }),
    }
}

/// Equal items are matched wherever they stand, so one missing day does not make every later day
/// look changed. Records left over are matched by their first field, such as `day` or `id`.
fn compare_lists(path: &str, expected: &[Value], actual: &[Value], found: &mut Vec<Difference>) {
    let spell = |value: &Value| canonical(value).to_string();
    let (mut missing, mut extra) = ((0..expected.len()).collect(), (0..actual.len()).collect());
    let equal = match_by(expected, actual, &mut missing, &mut extra, |item| Some(spell(item)));
    if missing.is_empty() && extra.is_empty() && equal.iter().any(|(was, is)| was != is) {
        found.push(Difference::Changed {
            path: path.into(),
            expected: expected.into(),
            actual: actual.into(),
        });
    }
    let first_field = missing.first().and_then(|&index: &usize| expected[index].as_object()?.keys().next());
    let mut alike =
        match_by(expected, actual, &mut missing, &mut extra, |item| item.get(first_field?).map(spell));
    if let ([was], [is]) = (&missing[..], &extra[..])
        && was == is
        && expected[*was].is_array()
    {
        alike.extend(missing.pop().zip(extra.pop()));
    }
    let at = |index: usize| format!("{path}[{index}]");
    alike.into_iter().for_each(|(was, is)| compare(&at(was), &expected[was], &actual[is], found));
    found.extend(
        missing.into_iter().map(|was| Difference::Missing { path: at(was), expected: expected[was].clone() }),
    );
    found.extend(extra.into_iter().map(|is| Difference::Extra { path: at(is), actual: actual[is].clone() }));
}

/// Takes the indexes of items with equal keys out of `missing` and `extra`, and returns them in pairs.
fn match_by(
    expected: &[Value],
    actual: &[Value],
    missing: &mut Vec<usize>,
    extra: &mut Vec<usize>,
    key: impl Fn(&Value) -> Option<String>,
) -> Vec<(usize, usize)> {
    let mut waiting = HashMap::<Option<String>, Vec<usize>>::new();
    extra.drain(..).rev().for_each(|index| waiting.entry(key(&actual[index])).or_default().push(index));
    let mut matched = Vec::new();
    missing.retain(|&index| {
        let partner = key(&expected[index]).and_then(|key| waiting.get_mut(&Some(key))?.pop());
        matched.extend(partner.map(|partner| (index, partner)));
        partner.is_none()
    });
    extra.extend(waiting.into_values().flatten());
    extra.sort_unstable();
    matched
}
