//! Secrets among a run's overrides. The app is sent them, and nothing that is written down holds them.

use serde_json::{Map, Value};

use crate::{
    Error, Result,
    model::secrets::{self, HIDDEN},
};

/// As a run records them. From now on their secrets are hidden wherever the app echoes them.
pub fn without_secrets(overrides: &Map<String, Value>) -> Map<String, Value> {
    overrides.iter().map(|(name, value)| (name.clone(), hidden(name, value))).collect()
}

fn hidden(name: &str, value: &Value) -> Value {
    match value {
        Value::String(text) => {
            secrets::remember_setting(name, text);
            if secrets::is_secret_name(name) { HIDDEN.into() } else { secrets::hide(text).into() }
        }
        Value::Array(items) => items.iter().map(|item| hidden(name, item)).collect(),
        Value::Object(fields) => without_secrets(fields).into(),
        other => other.clone(),
    }
}

/// As the app is sent them. One that an earlier run recorded without its secret is read from the variable
/// of its name.
pub fn with_secrets(mut overrides: Map<String, Value>) -> Result<Map<String, Value>> {
    for (name, value) in overrides.iter_mut().filter(|(_, value)| value.to_string().contains(HIDDEN)) {
        let variable = name.to_uppercase().replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        let text = std::env::var(&variable).map_err(|_| {
            Error::new(format!("the run was given `{name}`, which holds a secret and was not stored"))
                .hint(format!("Put its value in the environment variable {variable}. Nothing was run."))
        })?;
        let parsed = if value.is_string() { None } else { serde_json::from_str(&text).ok() };
        *value = parsed.unwrap_or(Value::String(text));
    }
    without_secrets(&overrides);
    Ok(overrides)
}
