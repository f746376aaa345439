//! Checks an exchange against Langfuse's OpenAPI document.

use std::{collections::HashMap, sync::LazyLock};

use serde_json::{Map, Value, json};

use crate::support::corpus;

/// `None` without FLIPSIDE_CORPUS.
pub static SPEC: LazyLock<Option<Spec>> = LazyLock::new(|| {
    std::env::var_os("FLIPSIDE_CORPUS").filter(|folder| !folder.is_empty())?;
    let text = std::fs::read_to_string(corpus("../langfuse/openapi.yml")).unwrap();
    Some(Spec(serde_norway::from_str(&text).unwrap()))
});

pub struct Spec(Value);

pub struct Call {
    /// In lower case.
    pub method: String,
    /// Still percent-encoded.
    pub path: String,
    pub query: HashMap<String, String>,
    pub body: Value,
}

impl Spec {
    /// Gives the operation's id, or what is wrong.
    pub fn check(&self, call: &Call, status: u16, reply: &Value) -> Result<String, String> {
        let operation = self.operation(call).ok_or("there is no such operation")?;
        if operation["deprecated"] == true {
            return Err("the operation is deprecated".into());
        }
        let parameters = operation["parameters"].as_array().into_iter().flatten();
        let parameters: Vec<_> = parameters.filter(|parameter| parameter["in"] == "query").collect();
        for (name, text) in &call.query {
            let parameter = parameters.iter().find(|parameter| parameter["name"] == *name);
            let schema = &parameter.ok_or(format!("there is no parameter {name}"))?["schema"];
            let number = text.parse::<i64>().ok().filter(|_| schema["type"] == "integer");
            self.validate(schema, &number.map_or(json!(text), Value::from), true)?;
        }
        for name in parameters.iter().filter(|one| one["required"] == true).map(|one| &one["name"]) {
            call.query.get(name.as_str().unwrap()).ok_or(format!("{name} is required"))?;
        }
        let schema_of = |part: &Value| part["content"]["application/json"].get("schema").cloned();
        if let Some(schema) = schema_of(&operation["requestBody"]) {
            self.validate(&schema, &call.body, true)?;
        }
        let response = operation["responses"].get(status.to_string()).ok_or("there is no such status")?;
        if let Some(schema) = schema_of(response) {
            self.validate(&schema, reply, false)?;
        }
        Ok(operation["operationId"].as_str().unwrap().into())
    }

    fn operation(&self, call: &Call) -> Option<&Value> {
        let fits = |template: &str| {
            template.split('/').count() == call.path.split('/').count()
                && template.split('/').zip(call.path.split('/')).all(|(a, b)| a == b || a.starts_with('{'))
        };
        let mut paths = self.0["paths"].as_object()?.iter().filter(|(template, _)| fits(template));
        paths.find_map(|(_, operations)| operations.get(&call.method))
    }

    fn validate(&self, schema: &Value, value: &Value, is_closed: bool) -> Result<(), String> {
        let validator = jsonschema::draft4::new(&self.plain(schema, is_closed)).unwrap();
        validator.validate(value).map_err(|fault| fault.to_string())
    }

    /// As JSON Schema, which has no `nullable`. A closed one refuses the misspelt keys that a server ignores.
    fn plain(&self, schema: &Value, is_closed: bool) -> Value {
        let members = match schema {
            Value::Object(members) => members,
            Value::Array(items) => return items.iter().map(|item| self.plain(item, is_closed)).collect(),
            other => return other.clone(),
        };
        let plain = if let Some(Value::String(reference)) = members.get("$ref") {
            self.plain(self.0.pointer(&reference[1..]).unwrap(), is_closed)
        } else {
            let mut plain: Map<String, Value> =
                members.iter().map(|(key, value)| (key.clone(), self.plain(value, is_closed))).collect();
            if is_closed && plain.contains_key("properties") {
                plain.insert("additionalProperties".into(), false.into());
            }
            plain.into()
        };
        if schema["nullable"] == true { json!({ "anyOf": [plain, { "type": "null" }] }) } else { plain }
    }
}
