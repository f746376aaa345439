//! What operators' overrides make of an answer.

use itertools::Itertools;
use serde::Deserialize;
use serde_json::Value;

use crate::model::{Override, Payload, Trace};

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
///
/// PASS or FAIL is a verdict on `output`, unless answers are such words themselves. PASS makes that
/// field of the output the right one, or all of it where the criterion `compares_whole` answers. From
/// any other verdict no answer follows, and the result is `None`.
pub fn corrected(
    answer: Option<Payload>,
    correction: &Override,
    output: Option<&Payload>,
    compares_whole: bool,
) -> Option<Payload> {
    let verdict = verdict_in(&correction.corrected);
    let whole = || match verdict {
        Some(passed) => output.filter(|_| passed && compares_whole).cloned(),
        None => Trace::payload(&Some(correction.corrected.clone())),
    };
    let Some(mut fields) = answer.as_ref().and_then(Payload::structure).filter(Value::is_object) else {
        let is_a_verdict = answer.is_some_and(|answer| verdict_in(answer.as_str()).is_some());
        return if is_a_verdict { Some(Payload::Text(correction.corrected.clone())) } else { whole() };
    };
    let Some(path) = path_of(&fields, &correction.criterion) else {
        if verdict.is_some() || compares_whole {
            return whole();
        }
        fields[correction.criterion.as_str()] = correction.corrected.clone().into();
        return Payload::from_value(fields);
    };
    let field = fields.pointer_mut(&path)?;
    match verdict.filter(|_| !holds_verdict(field)) {
        None => set(field, &correction.corrected),
        Some(true) => *field = output?.structure()?.pointer(&path)?.clone(),
        Some(false) => return None,
    }
    Payload::from_value(fields)
}

/// Whether it passed, for a word that says so.
pub fn verdict_in(text: &str) -> Option<bool> {
    match text.trim().to_lowercase().as_str() {
        "pass" | "passed" | "correct" => Some(true),
        "fail" | "failed" | "incorrect" | "wrong" => Some(false),
        _ => None,
    }
}

fn holds_verdict(field: &Value) -> bool {
    let value = inner_key(field).map_or(field, |key| &field[key]);
    value.as_str().and_then(verdict_in).is_some()
}

/// Where an object keeps its value, beside its reasoning.
fn inner_key(field: &Value) -> Option<&'static str> {
    ["verdict", "value", "result", "assessment"].into_iter().find(|key| field.get(key).is_some())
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
    match (inner_key(field), parsed) {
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
