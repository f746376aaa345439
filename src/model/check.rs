//! How an output is scored, as a case or `flipside.toml` states it.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::IntoStaticStr;

use super::is_default;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Check {
    #[serde(flatten)]
    pub kind: CheckKind,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub criterion: Option<String>,
    /// One failed attempt fails the gate.
    #[serde(default, skip_serializing_if = "is_default")]
    pub hard: bool,
    /// A dotted path to the part of a structured output, and of the expected value, that is checked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
}

/// A `value` that is left out is the case's expected value. An unknown key is an error, so a
/// misspelt `hard` cannot soften a check, and data cannot supply a program or an address.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, IntoStaticStr)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
#[strum(serialize_all = "snake_case")]
pub enum CheckKind {
    Exact {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        value: Option<Value>,
        #[serde(default, skip_serializing_if = "is_default")]
        ignore_case: bool,
    },
    /// With a list, the output must hold every item.
    Contains {
        #[serde(default, alias = "values", skip_serializing_if = "Option::is_none")]
        value: Option<Value>,
        #[serde(default, skip_serializing_if = "is_default")]
        ignore_case: bool,
    },
    /// With a list, the output must hold none of the items.
    NotContains {
        #[serde(default, alias = "values", skip_serializing_if = "Option::is_none")]
        value: Option<Value>,
        #[serde(default, skip_serializing_if = "is_default")]
        ignore_case: bool,
    },
    /// Matches anywhere in the output. With no pattern, the expected value is one.
    Regex {
        #[serde(default, alias = "value", skip_serializing_if = "Option::is_none")]
        pattern: Option<String>,
    },
    /// Passes within either tolerance. `relative_tolerance` is a fraction of the value.
    Number {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        value: Option<f64>,
        #[serde(default, skip_serializing_if = "is_default")]
        tolerance: f64,
        #[serde(default, skip_serializing_if = "is_default")]
        relative_tolerance: f64,
    },
    /// With no schema, the app's output schema.
    JsonSchema {
        #[serde(default, alias = "value", skip_serializing_if = "Option::is_none")]
        schema: Option<Value>,
    },
    /// A criterion for each field of the expected value, apart from those in `ignore`.
    Fields {
        #[serde(default, skip_serializing_if = "is_default")]
        ignore: Vec<String>,
    },
    /// Compares the state that an agent left behind, not its words.
    EndState {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        value: Option<Value>,
    },
    /// Names a program that `flipside.toml` defines.
    Command { name: String },
    /// Names a judge that `flipside.toml` defines.
    Judge {
        #[serde(alias = "judge", alias = "judge_id")]
        name: String,
    },
}

impl From<CheckKind> for Check {
    fn from(kind: CheckKind) -> Self {
        Self { kind, criterion: None, hard: false, path: None }
    }
}

/// `exact`, which scores a case when neither it nor its app names a check.
impl Default for Check {
    fn default() -> Self {
        CheckKind::Exact { value: None, ignore_case: false }.into()
    }
}

impl Check {
    /// The criterion that its score goes under. A `fields` check has one for each field instead.
    pub fn criterion_name(&self) -> &str {
        match (&self.criterion, &self.kind, &self.path) {
            (Some(name), ..) | (_, CheckKind::Command { name } | CheckKind::Judge { name }, _) => name,
            (_, _, Some(path)) => path,
            (_, kind, None) => kind.into(),
        }
    }
}
