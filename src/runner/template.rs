//! Prompts and rubrics as Jinja templates. An undefined name is an error.

use std::{collections::HashSet, fmt, sync::Arc};

use minijinja::{
    Environment, UndefinedBehavior,
    value::{Enumerator, Object, ObjectRepr},
};
use serde_json::{Map, Value};

use crate::{Error, Result};

const NAME: &str = "text";

pub struct Template {
    environment: Environment<'static>,
    /// "the prompt", for errors.
    what: String,
    mentioned: HashSet<String>,
}

impl Template {
    pub fn new(what: &str, source: &str) -> Result<Self> {
        let mut environment = Environment::new();
        environment.set_undefined_behavior(UndefinedBehavior::SemiStrict);
        let mentioned = environment
            .add_template_owned(NAME, source.to_owned())
            .and_then(|()| Ok(environment.get_template(NAME)?.undeclared_variables(false)))
            .map_err(|cause| {
                explain(what, &cause)
                    .hint("It is a Jinja template: put literal braces between {% raw %} and {% endraw %}.")
            })?;
        Ok(Self { environment, what: what.into(), mentioned })
    }

    /// Whether it shows the variable `name`, or one of the fields of `value`.
    pub fn shows(&self, name: &str, value: &Value) -> bool {
        let fields = value.as_object().into_iter().flat_map(Map::keys).map(String::as_str);
        fields.chain([name]).any(|name| self.mentioned.contains(name))
    }

    /// The fields of `input` and `context` are variables too.
    pub fn render(&self, variables: &[(&str, &Value)]) -> Result<String> {
        let spread = variables.iter().filter(|(name, _)| matches!(*name, "input" | "context"));
        let fields = spread.filter_map(|(_, value)| value.as_object()).flatten();
        let all = fields.map(|(name, value)| (name.as_str(), value)).chain(variables.iter().copied());
        let used = all.filter(|(name, value)| self.mentioned.contains(*name) && !value.is_null());
        let variables = minijinja::Value::from_pairs(used.map(|(name, value)| (name, convert(value))));
        let rendered = self.environment.get_template(NAME).and_then(|template| template.render(variables));
        rendered.map_err(|cause| explain(&self.what, &cause))
    }
}

fn explain(what: &str, cause: &minijinja::Error) -> Error {
    let place = cause.template_source().zip(cause.range()).and_then(|(source, range)| source.get(range));
    let detail = cause.detail().or(place).map(|detail| format!(": {detail}")).unwrap_or_default();
    Error::new(format!("{what}, line {}: {}{detail}", cause.line().unwrap_or(1), cause.kind()))
}

fn convert(value: &Value) -> minijinja::Value {
    match value {
        Value::Null => ().into(),
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => number.as_i64().map_or_else(|| number.as_f64().into(), Into::into),
        Value::String(text) => text.as_str().into(),
        nested => minijinja::Value::from_object(Nested(nested.clone())),
    }
}

/// A list or an object, which prints as JSON.
#[derive(Debug)]
struct Nested(Value);

impl Object for Nested {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        if self.0.is_array() { ObjectRepr::Seq } else { ObjectRepr::Map }
    }

    fn get_value(self: &Arc<Self>, key: &minijinja::Value) -> Option<minijinja::Value> {
        key.as_str().map_or_else(|| self.0.get(key.as_usize()?), |name| self.0.get(name)).map(convert)
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        match &self.0 {
            Value::Object(fields) => {
                Enumerator::Values(fields.keys().map(|key| key.as_str().into()).collect())
            }
            list => Enumerator::Seq(list.as_array().map_or(0, Vec::len)),
        }
    }

    fn render(self: &Arc<Self>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.0)
    }
}
