//! The tables of plain records. To add one, implement [`Record`] in a file here and list it below;
//! queries then see it as `stored_NAME`.

mod online;
mod pins;

use arrow::datatypes::Schema;
pub use pins::Pin;

use super::{Record, records::stored_schema, runs};

pub(super) struct StoredTable {
    pub name: &'static str,
    pub family: &'static str,
    pub schema: fn() -> Schema,
}

const fn of<R: Record>() -> StoredTable {
    StoredTable { name: R::TABLE, family: R::TABLE, schema: stored_schema::<R> }
}

#[rustfmt::skip]
pub(super) const ALL: &[StoredTable] = &[
    StoredTable { name: runs::RUNS, family: runs::RUNS, schema: runs::runs_schema },
    StoredTable { name: runs::RESULTS, family: runs::RUNS, schema: runs::results_schema },
    StoredTable { name: runs::SCORES, family: runs::RUNS, schema: runs::scores_schema },
    of::<Pin>(),
    of::<crate::model::Trace>(),
    of::<crate::model::OnlineScore>(),
    of::<crate::model::AbOutcome>(),
    of::<crate::model::Release>(),
    of::<crate::model::Incident>(),
];
