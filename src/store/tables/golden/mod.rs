//! Golden sets. A case is stored once under a hash of its content, and a version lists such hashes.

mod versions;

use serde::{Deserialize, Serialize};
use serde_json::json;
use xxhash_rust::xxh3::xxh3_64;

use crate::{
    Result,
    model::{CaseSource, GoldenCase, GoldenVersion, Name, Payload, Split, Time},
    store::{
        Record,
        schema::{COUNT, Columns, HASH, TEXT, TIME, cannot_convert, list_of, struct_of},
    },
};

const KEY: &str = "key";

#[derive(Serialize, Deserialize)]
pub struct CaseRow {
    app: String,
    key: u64,
    case_id: Name,
    input: Option<String>,
    expected: Option<String>,
    context: Option<String>,
    metadata: Option<String>,
    /// Which of the four fields above hold JSON and not text.
    structured: Vec<String>,
    checks: String,
    tags: Vec<Name>,
    split: Split,
    source: CaseSource,
    /// The start of 1970 for a case that has none.
    added_at: Time,
    cause: Option<String>,
    target_id: Option<String>,
}

impl CaseRow {
    fn of(app: &str, case: &GoldenCase) -> Result<Self> {
        let mut structured = Vec::new();
        let mut text = |name: &str, payload: &Option<Payload>| {
            structured.extend(matches!(payload, Some(Payload::Json(_))).then(|| name.to_owned()));
            payload.as_ref().map(|payload| payload.as_str().to_owned())
        };
        let row = Self {
            app: app.into(),
            key: 0,
            case_id: case.case_id,
            input: text("input", &case.input),
            expected: text("expected", &case.expected),
            context: text("context", &case.context),
            metadata: text("metadata", &case.metadata),
            structured,
            checks: serde_json::to_string(&case.checks).map_err(cannot_convert)?,
            tags: case.tags.clone(),
            split: case.split,
            source: case.source,
            added_at: case.added_at.unwrap_or_default(),
            cause: case.cause.clone(),
            target_id: case.target_id.clone(),
        };
        Ok(Self { key: row.content_key(), ..row })
    }

    /// Versions' ids rest on this, so it never changes.
    fn content_key(&self) -> u64 {
        let fields = json!({
            "app": self.app, "key": 0, "case_id": self.case_id, "input": self.input, "expected": self.expected,
            "context": self.context, "metadata": self.metadata, "structured": self.structured,
            "checks": self.checks, "tags": self.tags, "split": self.split, "source": self.source,
            "added_at": self.added_at, "cause": self.cause, "target_id": self.target_id,
        });
        xxh3_64(fields.to_string().as_bytes())
    }

    fn into_case(self) -> Result<GoldenCase> {
        let payload = |name: &str, text: Option<String>| {
            text.map(if self.structured.iter().any(|field| field == name) {
                Payload::Json
            } else {
                Payload::Text
            })
        };
        Ok(GoldenCase {
            case_id: self.case_id,
            input: payload("input", self.input),
            expected: payload("expected", self.expected),
            context: payload("context", self.context),
            metadata: payload("metadata", self.metadata),
            checks: serde_json::from_str(&self.checks).map_err(cannot_convert)?,
            tags: self.tags,
            split: self.split,
            source: self.source,
            added_at: Some(self.added_at).filter(|&at| at != Time::default()),
            cause: self.cause,
            target_id: self.target_id,
        })
    }
}

impl Record for CaseRow {
    const TABLE: &'static str = "golden_cases";
    const EXPIRES: bool = false;

    #[rustfmt::skip]
    fn columns() -> Columns {
        vec![
            ("app", TEXT), (KEY, HASH), ("case_id", TEXT), ("input", TEXT), ("expected", TEXT), ("context", TEXT),
            ("metadata", TEXT), ("structured", list_of(TEXT)), ("checks", TEXT), ("tags", list_of(TEXT)),
            ("split", TEXT), ("source", TEXT), ("added_at", TIME), ("cause", TEXT), ("target_id", TEXT),
        ]
    }

    fn app(&self) -> &str {
        &self.app
    }

    fn time(&self) -> Time {
        self.added_at
    }

    fn identity(&self) -> impl Serialize {
        self.key
    }
}

#[derive(Serialize, Deserialize)]
pub struct VersionRow {
    key: u64,
    version: GoldenVersion,
    case_keys: Vec<u64>,
}

impl Record for VersionRow {
    const TABLE: &'static str = "golden_versions";
    const EXPIRES: bool = false;

    #[rustfmt::skip]
    fn columns() -> Columns {
        let version = struct_of(vec![
            ("app", TEXT), ("dataset_version", TEXT), ("number", COUNT), ("parents", list_of(TEXT)),
            ("created_at", TIME), ("note", TEXT), ("cases", COUNT), ("added", COUNT), ("changed", COUNT), ("retired", COUNT),
        ]);
        vec![(KEY, HASH), ("version", version), ("case_keys", list_of(HASH))]
    }

    fn app(&self) -> &str {
        &self.version.app
    }

    fn time(&self) -> Time {
        self.version.created_at
    }

    /// Where two workspaces made the same version, both rows stay, so both agree on its age.
    fn identity(&self) -> impl Serialize {
        let version = &self.version;
        json!({
            "app": version.app, "dataset_version": version.dataset_version, "number": version.number,
            "parents": version.parents, "created_at": version.created_at, "note": version.note,
            "cases": version.cases, "added": version.added, "changed": version.changed, "retired": version.retired,
        })
    }
}
