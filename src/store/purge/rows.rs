//! Which rows of a table of records a purge reaches.

use std::collections::BTreeSet;

use arrow::array::{Array, AsArray, RecordBatch};

use super::Named;
use crate::{
    Result,
    model::run_and_case,
    store::{
        Segment,
        parquet_read::{self, Columns, Rows},
        tables::{self, Purge, RecordTable},
    },
};

/// The columns by which a row belongs to a trace, a result or a case.
const TRACE: &str = "trace_id";
const TARGET: &str = "target_id";
const CASE: &str = "case_id";

impl Purge {
    /// Whether the table has a column that could hold one of the purge's ids.
    pub fn may_name_rows_of(&self, table: &str) -> bool {
        let names = |table| may_name_rows(table, self.names_traces(), !self.run_ids.is_empty());
        tables::named(table).is_some_and(names)
    }
}

fn may_name_rows(table: &RecordTable, names_traces: bool, names_runs: bool) -> bool {
    let has = |column| (table.schema)().column_with_name(column).is_some();
    (names_traces && [TRACE, TARGET, CASE].into_iter().any(has))
        || (names_runs && table.expires && has(TARGET))
}

/// True for each row that stays.
pub(super) fn staying_rows(
    table: &RecordTable,
    segment: &Segment,
    named: &Named,
    gone_runs: &BTreeSet<&str>,
) -> Result<Vec<bool>> {
    let before = named.before.filter(|&before| table.expires && segment.contents.first < before);
    let mut stays = vec![true; segment.file(table.name)?.rows];
    if before.is_some_and(|before| segment.contents.last < before) {
        return Ok(vec![false; stays.len()]);
    }
    let mut strike = |columns, goes: &dyn Fn(&RecordBatch) -> Result<Vec<bool>>| {
        let mut rows = stays.iter_mut();
        parquet_read::scan(segment, table.name, columns, Rows::All, |batch| {
            goes(&batch)?.into_iter().zip(&mut rows).for_each(|(goes, stays)| *stays &= !goes);
            Ok(())
        })
    };
    if let Some(before) = before {
        strike(Columns::All, &|batch| {
            Ok((table.times)(batch)?.into_iter().map(|time| time < before).collect())
        })?;
    }
    if table.name == Purge::TABLE_OF_CASES && named.names_traces() {
        strike(Columns::Named(&[CASE, "input", TARGET]), &|batch| {
            let [id, input, target] = [CASE, "input", TARGET].map(|name| text_column(batch, name));
            let goes = |row| named.has_case(id(row).unwrap_or_default(), input(row), target(row));
            Ok((0..batch.num_rows()).map(goes).collect())
        })?;
    } else if may_name_rows(table, named.names_traces(), !gone_runs.is_empty()) {
        // A label can outlive its run. A number after a colon is as likely to be part of a trace's id.
        let is_of_case = |case: &str| named.has_case_id(case) && case.parse::<u64>().is_err();
        let is_on_result = |id: &str| {
            table.expires && run_and_case(id).any(|(run, case)| gone_runs.contains(run) || is_of_case(case))
        };
        strike(Columns::Named(&[TRACE, TARGET, CASE]), &|batch| {
            let [trace, target, case] = [TRACE, TARGET, CASE].map(|name| text_column(batch, name));
            let goes = |row| {
                trace(row).is_some_and(|id| named.has_trace(id))
                    || target(row).is_some_and(|id| named.has_trace(id) || is_on_result(id))
                    || case(row).is_some_and(|id| named.has_case_id(id))
            };
            Ok((0..batch.num_rows()).map(goes).collect())
        })?;
    }
    Ok(stays)
}

/// A row's text, which is `None` for a null and where the table has no such column.
pub(in crate::store) fn text_column<'a>(
    batch: &'a RecordBatch,
    name: &str,
) -> impl Fn(usize) -> Option<&'a str> + use<'a> {
    let texts = batch.column_by_name(name).and_then(|column| column.as_string_opt::<i32>());
    move |row| texts.filter(|texts| texts.is_valid(row)).map(|texts| texts.value(row))
}
