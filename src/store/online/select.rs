//! Picks a segment's rows by a few narrow columns, and decodes the rest for those rows alone.

use std::{ops::Range, sync::Arc};

use arrow::{
    array::{AsArray, RecordBatch},
    datatypes::UInt32Type,
};
use rayon::prelude::*;
use serde::de::DeserializeOwned;

use crate::{
    Result,
    store::{
        Segment,
        parquet_read::{self, Columns, Rows},
        records::TRACE_KEY,
        schema::{cannot_convert, from_batch},
    },
};

/// `pick` gets batches of the `probed` columns, in the table's order, and says which rows it wants.
pub fn rows_where(
    segment: &Segment,
    table: &str,
    probed: &[&str],
    mut pick: impl FnMut(&RecordBatch) -> Option<Vec<usize>>,
) -> Result<Vec<usize>> {
    let (mut rows, mut start) = (Vec::new(), 0);
    parquet_read::scan(segment, table, Columns::Named(probed), Rows::All, |batch| {
        let picked = (batch.num_columns() == probed.len()).then(|| pick(&batch)).flatten();
        let picked = picked.ok_or_else(|| cannot_convert(segment.path(table).display()))?;
        rows.extend(picked.into_iter().map(|row| start + row));
        start += batch.num_rows();
        Ok(())
    })?;
    Ok(rows)
}

/// `rows` is in ascending order.
pub fn read<T: DeserializeOwned>(
    segment: &Segment,
    table: &str,
    columns: Columns,
    rows: &[usize],
) -> Result<Vec<T>> {
    let mut found = Vec::with_capacity(rows.len());
    for_each(segment, table, columns, rows, |some| found.extend(some))?;
    Ok(found)
}

pub fn for_each<T: DeserializeOwned>(
    segment: &Segment,
    table: &str,
    columns: Columns,
    rows: &[usize],
    mut each: impl FnMut(Vec<T>),
) -> Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    let stretches = rows.chunk_by(|a, b| a + 1 == *b);
    let ranges: Vec<Range<usize>> = stretches.map(|rows| rows[0]..rows[0] + rows.len()).collect();
    parquet_read::scan(segment, table, columns, Rows::Within(ranges), |batch| {
        from_batch(&batch).map(&mut each)
    })
}

/// The rows whose trace key is wanted. Traces can share a key, so these may be more than were meant.
pub fn by_trace_key<T: DeserializeOwned + Send>(
    segments: &[Arc<Segment>],
    table: &str,
    columns: Columns,
    is_wanted: impl Fn(u32) -> bool + Sync,
) -> Result<Vec<T>> {
    let of_segment = |segment: &Arc<Segment>| {
        let rows = rows_where(segment, table, &[TRACE_KEY], |batch| {
            let keys = batch.column(0).as_primitive_opt::<UInt32Type>()?.values();
            Some((0..keys.len()).filter(|&row| is_wanted(keys[row])).collect())
        })?;
        read(segment, table, columns, &rows)
    };
    Ok(segments.par_iter().map(of_segment).collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}

/// Tells whether a key is among these, quickly when it is not.
pub fn among(keys: impl IntoIterator<Item = u32>) -> impl Fn(u32) -> bool + Sync {
    let keys: foldhash::HashSet<u32> = keys.into_iter().collect();
    let mut low_halves = vec![false; 1 << 16];
    keys.iter().for_each(|&key| low_halves[usize::from(key as u16)] = true);
    move |key| low_halves[usize::from(key as u16)] && keys.contains(&key)
}

/// A text column's value by row.
pub fn text<'a>(batch: &'a RecordBatch, column: &str) -> Option<impl Fn(usize) -> &'a str + use<'a>> {
    let values = batch.column_by_name(column)?.as_string_opt::<i32>()?;
    Some(move |row| values.value(row))
}
