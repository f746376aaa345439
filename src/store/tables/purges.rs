use serde::{Deserialize, Serialize};

use crate::{
    model::Time,
    store::{
        Record,
        schema::{Columns, TEXT, TIME, list_of},
    },
};

/// What a purge removes. It is kept, with ids and no text, so that other copies of the workspace
/// can do the same.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Purge {
    /// `None` for every app.
    pub only_app: Option<String>,
    pub run_ids: Vec<String>,
    pub trace_ids: Vec<String>,
    pub before: Option<Time>,
    pub at: Time,
}

impl Purge {
    /// One purge that does the work of several on the same app.
    pub fn union<'a>(purges: impl IntoIterator<Item = &'a Self>) -> Option<Self> {
        purges.into_iter().cloned().reduce(|mut all, next| {
            all.run_ids.extend(next.run_ids);
            all.trace_ids.extend(next.trace_ids);
            Self { before: all.before.max(next.before), at: all.at.max(next.at), ..all }
        })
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

    fn identity(&self) -> impl Serialize {
        self
    }
}
