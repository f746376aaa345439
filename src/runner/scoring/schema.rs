//! JSON Schemas. A reference to another file or address is never followed.

use std::fs;

use itertools::Itertools;
use serde_json::Value;

use crate::{Error, Result, config::Config, error::OrCannot, model::Payload, runner::protocol::value_of};

const MOST_VIOLATIONS: usize = 5;

pub struct Schema(jsonschema::Validator);

impl Schema {
    pub fn new(schema: &Value) -> Result<Self> {
        let validator = jsonschema::validator_for(schema);
        validator.map(Self).map_err(|cause| Error::new(format!("the JSON Schema is not valid: {cause}")))
    }

    /// A setting holds the schema, or the path of a file that does.
    pub fn configured(config: &Config, setting: Option<&Value>) -> Result<Option<Self>> {
        let Some(Value::String(path)) = setting else { return setting.map(Self::new).transpose() };
        let path = config.project().join(path);
        let text = fs::read_to_string(&path).or_cannot("read", &path)?;
        let schema = serde_json::from_str(&text).map_err(|cause| Error::new(cause.to_string()));
        schema.and_then(|schema| Self::new(&schema)).map(Some).map_err(|error| error.at(path.display()))
    }

    /// `None` when it fits, as it stands or as the JSON that its text holds.
    pub fn violations_in(&self, payload: Option<&Payload>) -> Option<String> {
        let value = value_of(payload);
        if self.0.is_valid(&value) {
            return None;
        }
        self.violations(&value.as_str().and_then(|text| serde_json::from_str(text).ok()).unwrap_or(value))
    }

    pub fn violations(&self, value: &Value) -> Option<String> {
        let described = self.0.iter_errors(value).take(MOST_VIOLATIONS).map(|violation| {
            let place = violation.instance_path().to_string();
            violation.masked_with(if place.is_empty() { "the value".into() } else { place }).to_string()
        });
        Some(described.into_iter().join("; ")).filter(|text| !text.is_empty())
    }
}
