//! The tables of plain records. To add one, implement [`Record`] in a file here and list it below;
//! queries then see it as `stored_NAME`. A column that is added later is null in older files, so its
//! field is an `Option`.

mod case_texts;

mod golden;
mod notes;
mod online;
mod pins;
mod promotions;
mod prompts;
mod purges;
mod review;
mod score_requests;
mod trials;

use std::{
    collections::HashMap,
    sync::{LazyLock, OnceLock},
};

use arrow::{
    array::RecordBatch,
    datatypes::{Schema, SchemaRef},
};
pub(super) use online::ESCALATED;
pub use pins::Pin;
pub use purges::Purge;
pub use score_requests::ScoreRequest;

use super::{Record, Segment, Transaction, records, runs};
use crate::{Result, model::Time};

#[rustfmt::skip]
pub(super) const RECORDS: &[RecordTable] = &[
    of::<Purge>(),
    of::<Pin>(),
    of::<crate::model::Note>(),
    of::<crate::model::MaskingKey>(),
    of::<ScoreRequest>(),
    of::<crate::model::PromptVersion>(),
    of::<crate::model::PromptEvent>(),
    of::<crate::model::Promotion>(),
    of::<crate::model::ImprovementStep>(),
    of::<golden::CaseRow>(),
    of::<golden::VersionRow>(),
    of::<crate::model::Trace>(),
    of::<crate::model::OnlineScore>(),
    of::<crate::model::AbOutcome>(),
    of::<crate::model::Release>(),
    of::<crate::model::Incident>(),
    of::<crate::model::Label>(),
    of::<crate::model::JudgeVerdict>(),
    of::<crate::model::Override>(),
    of::<crate::model::Pick>(),
    of::<crate::model::Trial>(),
];

/// What can be done with a table of records without knowing their type.
pub(super) struct RecordTable {
    pub name: &'static str,
    pub expires: bool,
    pub schema: fn() -> Schema,
    pub times: fn(&RecordBatch) -> Result<Vec<Time>>,
    /// Appends the rows of a segment that are not stored yet.
    pub append_from: fn(&mut Transaction, &Segment) -> Result<usize>,
}

pub(super) fn named(name: &str) -> Option<&'static RecordTable> {
    RECORDS.iter().find(|table| table.name == name)
}

const fn of<R: Record>() -> RecordTable {
    RecordTable {
        name: R::TABLE,
        expires: R::EXPIRES,
        schema: records::stored_schema::<R>,
        times: records::times::<R>,
        append_from: records::append_from::<R>,
    }
}

pub(super) struct StoredTable {
    pub name: &'static str,
    pub family: &'static str,
    pub schema: fn() -> Schema,
}

/// The tables of runs and of records.
pub(super) fn all() -> impl Iterator<Item = StoredTable> {
    let of_runs = [
        StoredTable { name: runs::RUNS, family: runs::RUNS, schema: runs::runs_schema },
        StoredTable { name: runs::RESULTS, family: runs::RUNS, schema: runs::results_schema },
        StoredTable { name: runs::SCORES, family: runs::RUNS, schema: runs::scores_schema },
    ];
    of_runs.into_iter().chain(RECORDS.iter().map(|table| StoredTable {
        name: table.name,
        family: table.name,
        schema: table.schema,
    }))
}

/// The columns that a table of runs or records has today.
pub(super) fn current_schema(name: &str) -> Option<SchemaRef> {
    static SCHEMAS: LazyLock<HashMap<&str, (StoredTable, OnceLock<SchemaRef>)>> =
        LazyLock::new(|| all().map(|table| (table.name, (table, OnceLock::new()))).collect());
    let (table, schema) = SCHEMAS.get(name)?;
    Some(schema.get_or_init(|| (table.schema)().into()).clone())
}
