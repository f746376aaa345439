use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{
    model::Time,
    store::{
        Record,
        schema::{Columns, TEXT, TIME},
    },
};

/// A server's promise to have a trace judged, which the next server keeps if this one cannot.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ScoreRequest {
    pub trace_id: String,
    pub app: String,
    pub at: Time,
}

impl Record for ScoreRequest {
    const TABLE: &'static str = "score_requests";
    // A repeat does no harm, so older requests are not searched for one.
    const TIME_IS_IN_IDENTITY: bool = true;

    fn columns() -> Columns {
        vec![("trace_id", TEXT), ("app", TEXT), ("at", TIME)]
    }

    fn app(&self) -> &str {
        &self.app
    }

    fn time(&self) -> Time {
        self.at
    }

    fn identity(&self) -> impl Serialize {
        json!({ "trace_id": self.trace_id, "app": self.app, "at": self.at })
    }
}
