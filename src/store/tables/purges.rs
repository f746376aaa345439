use serde::{Deserialize, Serialize};
use serde_json::json;

use super::golden::CaseRow;
use crate::{
    Result,
    model::Time,
    store::{
        Record, Scope, Snapshot,
        schema::{Columns, TEXT, TIME, list_of, struct_of},
    },
};

/// What a purge removes. It is kept so that other copies of the workspace can do the same.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Purge {
    /// `None` for every app.
    pub only_app: Option<String>,
    pub run_ids: Vec<String>,
    /// Traces, and results as `RUN:CASE`. An id may itself be personal, so each is stored as its
    /// [stand-in](crate::model::stand_in). Format 1 stored the ids.
    pub trace_ids: Vec<String>,
    /// The golden cases that were made from those.
    pub cases: Vec<PurgedCase>,
    pub before: Option<Time>,
    pub at: Time,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct PurgedCase {
    pub app: String,
    /// The stand-in for its id, or for its id together with an input that it had.
    pub case_id: String,
}

/// Where a stored golden case came from.
#[derive(Deserialize)]
pub struct Origin {
    pub case_id: String,
    pub input: Option<String>,
    pub target_id: Option<String>,
}

impl Purge {
    pub const TABLE_OF_CASES: &str = CaseRow::TABLE;

    pub fn names_traces(&self) -> bool {
        !self.trace_ids.is_empty() || !self.cases.is_empty()
    }

    pub fn add_case(&mut self, app: &str, case_id: String) {
        self.cases.push(PurgedCase { app: app.into(), case_id });
    }
}

impl Snapshot {
    pub fn purges(&self) -> Result<Vec<Purge>> {
        self.records(&Scope::default())
    }

    pub(in crate::store) fn case_origins(&self, app: &str) -> Result<Vec<Origin>> {
        self.columns_of::<CaseRow, _>(&Scope::app(app), Some(&["case_id", "input", "target_id"]))
    }
}

impl Record for Purge {
    const TABLE: &'static str = "purges";
    const EXPIRES: bool = false;

    fn columns() -> Columns {
        vec![
            ("only_app", TEXT),
            ("run_ids", list_of(TEXT)),
            ("trace_ids", list_of(TEXT)),
            ("cases", list_of(struct_of(vec![("app", TEXT), ("case_id", TEXT)]))),
            ("before", TIME),
            ("at", TIME),
        ]
    }

    fn app(&self) -> &str {
        ""
    }

    fn time(&self) -> Time {
        self.at
    }

    /// Parcels name purges by their keys, so these fields and their order are part of the format.
    fn identity(&self) -> impl Serialize {
        let cases = self.cases.iter().map(|case| json!({ "app": case.app, "case_id": case.case_id }));
        json!({
            "only_app": self.only_app,
            "run_ids": self.run_ids,
            "trace_ids": self.trace_ids,
            "cases": cases.collect::<Vec<_>>(),
            "before": self.before,
            "at": self.at,
        })
    }
}
