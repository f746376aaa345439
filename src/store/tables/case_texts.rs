//! The text of every golden case that an app has had, whichever version it was in.

use serde::Deserialize;

use super::golden::CaseRow;
use crate::{
    Result,
    analysis::memorising::CaseText,
    model::{Name, NameSet, Payload},
    store::{Scope, Snapshot},
};

impl Snapshot {
    /// A case that was edited comes once for each wording.
    pub fn case_texts(&self, app: &str, heldout: &NameSet) -> Result<Vec<CaseText>> {
        #[derive(Deserialize)]
        struct Row {
            case_id: Name,
            input: Option<String>,
            expected: Option<String>,
            context: Option<String>,
        }
        let columns = ["case_id", "input", "expected", "context"];
        let rows: Vec<Row> = self.columns_of::<CaseRow, _>(&Scope::app(app), Some(&columns))?;
        let text = |row: Row| CaseText {
            case_id: row.case_id,
            is_heldout: heldout.contains(&row.case_id),
            input: row.input.map(Payload::Text),
            expected: row.expected.map(Payload::Text),
            context: row.context.map(Payload::Text),
        };
        Ok(rows.into_iter().map(text).collect())
    }
}
