//! Where reports are sent. Secrets are named here, and never written here.

use std::path::PathBuf;

use serde::{Deserialize, Deserializer, de};

use crate::model::Mode;

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sheets {
    /// A service account's key.
    pub key_file: Option<PathBuf>,
    /// The variable that holds a key's JSON.
    #[serde(deserialize_with = "variable")]
    pub key_env: String,
    /// The variable that holds an access token.
    #[serde(deserialize_with = "variable")]
    pub token_env: String,
    pub api_url: String,
}

impl Default for Sheets {
    fn default() -> Self {
        Self {
            key_file: None,
            key_env: "FLIPSIDE_SHEETS_KEY".into(),
            token_env: "FLIPSIDE_SHEETS_TOKEN".into(),
            api_url: "https://sheets.googleapis.com".into(),
        }
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Deliver {
    /// The address of a Google spreadsheet.
    pub sheet: Option<String>,
    #[serde(deserialize_with = "some_variable")]
    pub slack_webhook_env: Option<String>,
    pub modes: Vec<Mode>,
    pub only_failed: bool,
}

impl Default for Deliver {
    fn default() -> Self {
        Self {
            sheet: None,
            slack_webhook_env: None,
            modes: vec![Mode::Full, Mode::Smoke],
            only_failed: false,
        }
    }
}

impl Deliver {
    pub fn is_set_up(&self) -> bool {
        self.sheet.is_some() || self.slack_webhook_env.is_some()
    }
}

/// Errors name the variable, so a secret that was pasted in its place is refused without being quoted.
fn variable<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let name = String::deserialize(deserializer)?;
    if !name.is_empty() && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_') {
        Ok(name)
    } else {
        Err(de::Error::custom("this takes the name of an environment variable, and not the secret itself"))
    }
}

fn some_variable<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    variable(deserializer).map(Some)
}

/// `None` when it is unset or empty, as a CI secret is in a pull request from a fork.
pub fn secret_in(variable: &str) -> Option<String> {
    std::env::var(variable).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}
