use serde::{Deserialize, Serialize};

use crate::{
    model::Time,
    store::{
        Record,
        schema::{Columns, TEXT, TIME},
    },
};

/// An app's baseline was pinned, or with no run, unpinned. The newest counts.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Pin {
    pub app: String,
    pub run_id: Option<String>,
    pub at: Time,
}

impl Record for Pin {
    const TABLE: &'static str = "pins";
    const EXPIRES: bool = false;

    fn columns() -> Columns {
        vec![("app", TEXT), ("run_id", TEXT), ("at", TIME)]
    }

    fn app(&self) -> &str {
        &self.app
    }

    fn time(&self) -> Time {
        self.at
    }

    fn identity(&self) -> impl Serialize {
        (&self.run_id, self.at)
    }
}
