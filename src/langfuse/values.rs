//! What Langfuse does to the input and the expected output of a dataset's item.

use serde::{Serialize, Serializer};
use serde_json::{Value, value::RawValue};

/// To Langfuse, null keeps the old value, an empty string clears it, and a string that spells JSON
/// is that JSON. This writes what gives `value` in the end.
pub(super) fn exactly<S: Serializer>(value: &Value, serializer: S) -> Result<S::Ok, S::Error> {
    match value {
        Value::Null => serializer.serialize_str(""),
        Value::String(text) if text.is_empty() || serde_json::from_str::<&RawValue>(text).is_ok() => {
            serializer.serialize_str(&value.to_string())
        }
        _ => value.serialize(serializer),
    }
}

/// All that Langfuse can keep of a value: its numbers are floats, and it drops control characters.
pub fn as_kept(value: &Value) -> Value {
    let is_dropped = |letter: char| letter.is_control() && !matches!(letter, '\t' | '\n' | '\x0c' | '\r');
    match value {
        Value::String(text) => text.replace(is_dropped, "").into(),
        Value::Number(number) => number.as_f64().into(),
        Value::Array(items) => items.iter().map(as_kept).collect(),
        Value::Object(members) => members.iter().map(|(key, value)| (key.clone(), as_kept(value))).collect(),
        _ => value.clone(),
    }
}
