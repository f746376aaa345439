//! What operators' overrides make of an answer.

use itertools::Itertools;
use serde::Deserialize;
use serde_json::Value;

use crate::model::{Override, Payload};

/// The reasons that blame the app, and not what it was given.
#[derive(Debug, Clone, Deserialize)]
#[serde(transparent)]
pub struct TrustedReasons(pub Vec<String>);

impl Default for TrustedReasons {
    fn default() -> Self {
        Self(["wrong_assessment", "too_little_follow_up", "misread_transcript"].map(Into::into).into())
    }
}

impl TrustedReasons {
    pub fn include(&self, reason: &str) -> bool {
        self.0.iter().any(|trusted| meaning(trusted) == meaning(reason))
    }
}

/// "Transcript misread" and `misread_transcript` are one reason.
fn meaning(reason: &str) -> Vec<String> {
    let reason = reason
        .to_lowercase()
        .replace(['_', '-'], " ")
        .replace("followup", "follow up")
        .replace("not enough", "little");
    let words = reason.split(|letter: char| !letter.is_alphanumeric()).filter_map(|word| match word {
        "" | "a" | "the" | "ai" | "too" => None,
        "incorrect" => Some("wrong"),
        "insufficient" => Some("little"),
        "misinterpreted" | "misinterpretation" => Some("misread"),
        word => Some(word),
    });
    words.map(Into::into).sorted().collect()
}

/// The newest override of each criterion. `overrides` are one target's, oldest first.
pub fn standing(overrides: &[Override]) -> impl Iterator<Item = &Override> {
    overrides.iter().rev().unique_by(|own| own.criterion)
}

/// `answer` with one criterion corrected. An answer with no fields is replaced as a whole.
pub fn corrected(answer: Option<Payload>, correction: &Override) -> Option<Payload> {
    let Some(mut fields) = answer.as_ref().and_then(Payload::structure).filter(Value::is_object) else {
        return Some(Payload::Text(correction.corrected.clone()));
    };
    let path = path_of(&fields, &correction.criterion).unwrap_or_else(|| pointer(&correction.criterion));
    match fields.pointer_mut(&path) {
        Some(field) => set(field, &correction.corrected),
        None => fields[correction.criterion.as_str()] = correction.corrected.clone().into(),
    }
    Payload::from_value(fields)
}

fn pointer(key: &str) -> String {
    format!("/{}", key.replace('~', "~0").replace('/', "~1"))
}

/// A criterion is a key at any depth, a dotted path, or the name of an object in a list.
fn path_of(value: &Value, criterion: &str) -> Option<String> {
    let direct = [pointer(criterion), criterion.split('.').map(pointer).collect()];
    let is_named =
        ["criterion", "name", "id"].iter().any(|key| value.get(key).is_some_and(|name| name == criterion));
    let within = |key: &str, child| path_of(child, criterion).map(|rest| pointer(key) + &rest);
    direct.into_iter().find(|path| value.pointer(path).is_some()).or_else(|| match value {
        _ if is_named => Some(String::new()),
        Value::Object(fields) => fields.iter().find_map(|(key, child)| within(key, child)),
        Value::Array(items) => {
            items.iter().enumerate().find_map(|(index, child)| within(&index.to_string(), child))
        }
        _ => None,
    })
}

/// A field keeps its type, and an object that holds a verdict beside its reasoning keeps the rest.
fn set(field: &mut Value, corrected: &str) {
    let parsed = serde_json::from_str::<Value>(corrected).ok();
    let inner = ["verdict", "value", "result", "assessment"].into_iter().find(|key| field.get(key).is_some());
    match (inner, parsed) {
        (Some(key), parsed) if !parsed.as_ref().is_some_and(Value::is_object) => {
            set(&mut field[key], corrected)
        }
        (_, Some(parsed)) if !field.is_string() => *field = parsed,
        (_, None)
            if field.is_boolean()
                && let Ok(flag) = corrected.to_lowercase().parse::<bool>() =>
        {
            *field = flag.into()
        }
        _ => *field = corrected.into(),
    }
}
