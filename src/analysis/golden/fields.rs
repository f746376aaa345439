//! A case's fields one at a time, for comparing, merging and writing them.

use indexmap::IndexMap;
use itertools::Itertools;
use serde_json::{Value, value::RawValue};
use strum::{IntoStaticStr, VariantArray};

use crate::model::{GoldenCase, Payload};

/// All but the id, which says what case it is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum CaseField {
    Input,
    Expected,
    Context,
    Checks,
    Tags,
    Split,
    Source,
    AddedAt,
    Cause,
    TargetId,
    Metadata,
}

/// Calls a macro with the name of the member of [`GoldenCase`] that a field stands for.
macro_rules! with_member {
    ($field:expr, $apply:ident) => {
        match $field {
            CaseField::Input => $apply!(input),
            CaseField::Expected => $apply!(expected),
            CaseField::Context => $apply!(context),
            CaseField::Checks => $apply!(checks),
            CaseField::Tags => $apply!(tags),
            CaseField::Split => $apply!(split),
            CaseField::Source => $apply!(source),
            CaseField::AddedAt => $apply!(added_at),
            CaseField::Cause => $apply!(cause),
            CaseField::TargetId => $apply!(target_id),
            CaseField::Metadata => $apply!(metadata),
        }
    };
}

impl CaseField {
    pub fn all() -> impl Iterator<Item = Self> {
        Self::VARIANTS.iter().copied()
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|field| field.name() == name)
    }

    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn differs(self, one: &GoldenCase, other: &GoldenCase) -> bool {
        macro_rules! compare {
            ($member:ident) => {
                one.$member != other.$member
            };
        }
        with_member!(self, compare)
    }

    pub fn copy(self, from: &GoldenCase, to: &mut GoldenCase) {
        macro_rules! copy {
            ($member:ident) => {
                to.$member.clone_from(&from.$member)
            };
        }
        with_member!(self, copy)
    }

    /// As JSON holds it. An empty list is `None`.
    pub fn value(self, case: &GoldenCase) -> Option<Payload> {
        let text = |text: &str| Payload::Text(text.into());
        let list =
            |json: serde_json::Result<String>| json.ok().filter(|json| json != "[]").map(Payload::Json);
        match self {
            Self::Input => case.input.clone(),
            Self::Expected => case.expected.clone(),
            Self::Context => case.context.clone(),
            Self::Checks => list(serde_json::to_string(&case.checks)),
            Self::Tags => list(serde_json::to_string(&case.tags)),
            Self::Split => Some(text(case.split.into())),
            Self::Source => Some(text(case.source.into())),
            Self::AddedAt => case.added_at.map(|at| text(&at.to_string())),
            Self::Cause => case.cause.as_deref().map(text),
            Self::TargetId => case.target_id.as_deref().map(text),
            Self::Metadata => case.metadata.clone(),
        }
    }
}

/// The keys of a case's metadata, each with the JSON of its value. Their order does not count.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Metadata(pub IndexMap<String, String>);

impl Metadata {
    pub fn of(metadata: Option<&Payload>) -> Self {
        let members: IndexMap<String, &RawValue> =
            metadata.and_then(|json| serde_json::from_str(json.as_str()).ok()).unwrap_or_default();
        Self(members.into_iter().map(|(key, value)| (key, value.get().into())).collect())
    }

    /// `None` removes the key.
    pub fn set(&mut self, key: &str, json: Option<&String>) {
        match json {
            Some(json) => self.0.insert(key.into(), json.clone()),
            None => self.0.shift_remove(key),
        };
    }

    /// The keys that one of the two lacks, or has another value for.
    pub fn differences<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a String> {
        self.0.keys().chain(other.0.keys()).unique().filter(|&key| self.0.get(key) != other.0.get(key))
    }

    pub fn payload(&self) -> Option<Payload> {
        let members = self.0.iter().map(|(key, json)| format!("{}:{json}", Value::from(key.as_str())));
        (!self.0.is_empty()).then(|| Payload::Json(format!("{{{}}}", members.format(","))))
    }
}
