use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::golden::CaseRow;
use crate::{
    Result,
    model::{JudgeVerdict, Label, Override, Pick, Time},
    store::{
        Record, Scope, Snapshot,
        schema::{Columns, TEXT, TIME},
    },
};

impl Record for Label {
    const TABLE: &'static str = "labels";
    const PERSONAL: bool = true;

    #[rustfmt::skip]
    fn columns() -> Columns {
        vec![
            ("label_id", TEXT), ("target_id", TEXT), ("app", TEXT), ("labeller", TEXT), ("label", TEXT),
            ("cause", TEXT), ("note", TEXT), ("rubric_version", TEXT), ("undoes", TEXT), ("at", TIME),
            ("recorded_at", TIME), ("metadata", TEXT), ("not_before", TIME),
        ]
    }

    fn app(&self) -> &str {
        &self.app
    }

    fn time(&self) -> Time {
        self.at
    }

    fn identity(&self) -> impl Serialize {
        &self.label_id
    }
}

impl Record for JudgeVerdict {
    const TABLE: &'static str = "verdicts";
    const PERSONAL: bool = true;

    #[rustfmt::skip]
    fn columns() -> Columns {
        vec![
            ("verdict_id", TEXT), ("target_id", TEXT), ("app", TEXT), ("judge_id", TEXT), ("judge_version", TEXT),
            ("rubric_version", TEXT), ("criterion", TEXT), ("verdict", TEXT), ("reason", TEXT), ("at", TIME),
            ("metadata", TEXT),
        ]
    }

    fn app(&self) -> &str {
        &self.app
    }

    fn time(&self) -> Time {
        self.at
    }

    fn identity(&self) -> impl Serialize {
        (&self.verdict_id, self.criterion)
    }
}

impl Record for Override {
    const TABLE: &'static str = "overrides";
    const PERSONAL: bool = true;

    #[rustfmt::skip]
    fn columns() -> Columns {
        vec![
            ("override_id", TEXT), ("target_id", TEXT), ("app", TEXT), ("criterion", TEXT), ("corrected", TEXT),
            ("reason", TEXT), ("labeller", TEXT), ("at", TIME), ("recorded_at", TIME), ("metadata", TEXT),
            ("not_before", TIME),
        ]
    }

    fn app(&self) -> &str {
        &self.app
    }

    fn time(&self) -> Time {
        self.at
    }

    fn identity(&self) -> impl Serialize {
        &self.override_id
    }
}

impl Record for Pick {
    const TABLE: &'static str = "picks";

    #[rustfmt::skip]
    fn columns() -> Columns {
        vec![
            ("target_id", TEXT), ("app", TEXT), ("purpose", TEXT), ("judge_id", TEXT), ("judge_version", TEXT),
            ("verdict", TEXT), ("model", TEXT), ("at", TIME),
        ]
    }

    fn app(&self) -> &str {
        &self.app
    }

    fn time(&self) -> Time {
        self.at
    }

    fn identity(&self) -> impl Serialize {
        (&self.target_id, self.purpose, self.judge_id, self.at)
    }
}

impl Snapshot {
    /// The targets that a case of any golden set version was made from.
    pub fn golden_targets(&self, app: &str) -> Result<HashSet<String>> {
        #[derive(Deserialize)]
        struct Row {
            target_id: Option<String>,
        }
        let rows: Vec<Row> = self.columns_of::<CaseRow, _>(&Scope::app(app), Some(&["target_id"]))?;
        Ok(rows.into_iter().filter_map(|row| row.target_id).collect())
    }
}
