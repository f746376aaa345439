//! Append-only tables of plain records. Every kind of data other than runs is kept this way.

use std::{collections::BTreeMap, sync::Arc};

use arrow::{
    array::{AsArray, RecordBatch, UInt32Array, UInt64Array},
    datatypes::{DataType, Schema, UInt64Type},
};
use rayon::prelude::*;
use serde::{Serialize, de::DeserializeOwned};
use xxhash_rust::xxh3::xxh3_64;

use super::{
    Snapshot, Transaction,
    commit::{Contents, Segment},
    compact::FULL_WEIGHT,
    parquet_read::{self, Columns, Rows},
    parquet_write::Sharing,
    schema::{self, cannot_convert},
};
use crate::{Result, model::Time};

/// The hash of [`Record::identity`], stored with each row.
pub(super) const ROW_KEY: &str = "row_key";
/// A short hash of the `trace_id` column, which is many times quicker to search.
pub(super) const TRACE_KEY: &str = "trace_key";
const BATCH_ROWS: usize = 1024;

/// A row of a table in [`tables`](super::tables).
pub trait Record: Serialize + DeserializeOwned + Send + Sync {
    const TABLE: &'static str;

    /// Whether a purge by date removes it. False for what later records rest on.
    const EXPIRES: bool = true;

    /// It holds text from production, so it is stored only once it is masked.
    const PERSONAL: bool = false;

    /// For a large table whose rows are looked up by their `trace_id`.
    const HAS_TRACE_KEY: bool = false;

    /// Equal records have equal times, so only files of that time are searched for a repeat.
    const TIME_IS_IN_IDENTITY: bool = false;

    /// One for each field of the struct.
    fn columns() -> schema::Columns;

    /// Empty for a record that belongs to no app.
    fn app(&self) -> &str;

    fn time(&self) -> Time;

    /// What makes two records of an app the same one. A record that is already stored is skipped,
    /// so importing or syncing twice changes nothing. Its hash is stored, so it lists fields one by
    /// one, and never a whole struct that may gain another.
    fn identity(&self) -> impl Serialize;

    /// A rare fact, which the catalog notes so that only files with such a row are searched for it.
    fn mark(&self) -> Option<&'static str> {
        None
    }

    fn key(&self) -> Result<u64> {
        Ok(xxh3_64(&serde_json::to_vec(&self.identity()).map_err(cannot_convert)?))
    }
}

pub(super) fn stored_schema<R: Record>() -> Schema {
    let mut columns = [R::columns(), vec![(ROW_KEY, schema::HASH)]].concat();
    columns.extend(R::HAS_TRACE_KEY.then_some((TRACE_KEY, DataType::UInt32)));
    schema::schema_of(columns)
}

pub(super) fn trace_key(trace_id: &str) -> u32 {
    xxh3_64(trace_id.as_bytes()) as u32
}

pub(super) fn times<R: Record>(batch: &RecordBatch) -> Result<Vec<Time>> {
    Ok(schema::from_batch::<R>(batch)?.iter().map(R::time).collect())
}

pub(super) fn append_from<R: Record>(transaction: &mut Transaction, segment: &Segment) -> Result<usize> {
    // A row keeps the key that it was stored with, which is how other workspaces know it.
    let mut keys = Vec::new();
    row_keys(segment, |some| keys.extend(some))?;
    transaction.append_keyed(keys.into_iter().zip(&read::<R>(segment, R::TABLE, Columns::All)?))
}

/// Passes on the [`Record::key`] of each row, some at a time.
pub(super) fn row_keys(segment: &Segment, mut each: impl FnMut(&[u64])) -> Result<()> {
    parquet_read::scan(segment, &segment.family, Columns::Named(&[ROW_KEY]), Rows::All, |batch| {
        let keys = batch.columns().iter().filter_map(|keys| keys.as_primitive_opt::<UInt64Type>());
        keys.for_each(|keys| each(keys.values()));
        Ok(())
    })
}

fn read<T: DeserializeOwned>(segment: &Segment, table: &str, columns: Columns) -> Result<Vec<T>> {
    let mut rows = Vec::new();
    parquet_read::scan(segment, table, columns, Rows::All, |batch| {
        rows.extend(schema::from_batch::<T>(&batch)?);
        Ok(())
    })?;
    Ok(rows)
}

/// Narrows which files are opened. Rows in those files may still fall outside the times.
#[derive(Debug, Clone, Default)]
pub struct Scope {
    pub app: Option<String>,
    pub since: Option<Time>,
    pub until: Option<Time>,
    /// A [`Record::mark`].
    pub mark: Option<&'static str>,
}

impl Scope {
    pub fn app(app: &str) -> Self {
        Self { app: Some(app.into()), ..Self::default() }
    }

    /// From the start of the first day to the end of the last.
    pub fn of_days(app: Option<String>, [first, last]: [Option<Time>; 2]) -> Self {
        Self { app, since: first.map(Time::day), until: last.map(Time::end_of_day), ..Self::default() }
    }

    pub(super) fn touches(&self, segment: &Segment) -> bool {
        self.app.as_ref().is_none_or(|app| *app == segment.app)
            && self.mark.is_none_or(|mark| segment.contents.marks.contains(mark))
            && self.overlaps(segment.contents.first, segment.contents.last)
    }

    pub(super) fn overlaps(&self, first: Time, last: Time) -> bool {
        self.since.is_none_or(|since| last >= since) && self.until.is_none_or(|until| first <= until)
    }
}

impl Snapshot {
    /// Whole records within `scope`, oldest first. For large tables, use a query.
    pub fn records<R: Record>(&self, scope: &Scope) -> Result<Vec<R>> {
        let mut records: Vec<R> = self.columns_of::<R, R>(scope, None)?;
        records.retain(|record| scope.overlaps(record.time(), record.time()));
        records.sort_by_key(R::time);
        Ok(records)
    }

    /// Some columns of `R`'s table, or all of them, as a struct that names just those.
    pub fn columns_of<R: Record, T: DeserializeOwned + Send>(
        &self,
        scope: &Scope,
        names: Option<&[&str]>,
    ) -> Result<Vec<T>> {
        let columns = names.map_or(Columns::All, Columns::Named);
        let segments: Vec<_> = self.segments(R::TABLE, scope).collect();
        let parts = segments.into_par_iter().map(|segment| read::<T>(segment, R::TABLE, columns));
        Ok(parts.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }
}

impl Transaction {
    /// Stores the records that are not stored yet, and says how many those were. A long stream may
    /// be appended a part at a time.
    pub fn append<R: Record>(&mut self, records: &[R]) -> Result<usize> {
        const { assert!(!R::PERSONAL, "mask it, and use append_masked") };
        self.append_rows(records)
    }

    pub(super) fn append_rows<R: Record>(&mut self, records: &[R]) -> Result<usize> {
        let keys = records.iter().map(R::key).collect::<Result<Vec<_>>>()?;
        self.append_keyed(keys.into_iter().zip(records))
    }

    fn append_keyed<'a, R: Record + 'a>(
        &mut self,
        rows: impl Iterator<Item = (u64, &'a R)>,
    ) -> Result<usize> {
        let mut by_app = BTreeMap::<&str, Vec<(u64, &R)>>::new();
        for (key, record) in rows {
            by_app.entry(record.app()).or_default().push((key, record));
        }
        let mut appended = 0;
        for (app, mut rows) in by_app {
            let mut unseen: foldhash::HashSet<u64> = rows.iter().map(|&(key, _)| key).collect();
            let times = || rows.iter().map(|(_, record)| record.time()).filter(|_| R::TIME_IS_IN_IDENTITY);
            let scope = Scope { since: times().min(), until: times().max(), ..Scope::default() };
            for segment in self.segments_so_far(R::TABLE, app).iter().filter(|segment| scope.touches(segment))
            {
                row_keys(segment, |keys| keys.iter().for_each(|key| _ = unseen.remove(key)))?;
            }
            rows.retain(|(key, _)| unseen.remove(key));
            rows.sort_by_key(|(_, record)| record.time());
            appended += rows.len();
            self.write_records(app, &rows)?;
        }
        Ok(appended)
    }

    fn write_records<R: Record>(&mut self, app: &str, mut rows: &[(u64, &R)]) -> Result<()> {
        while let Some((_, first)) = rows.first() {
            let mut writer = self.begin_segment(app, R::TABLE, Sharing::None)?;
            let mut contents = Contents::at(first.time());
            while !rows.is_empty() && writer.weight() < FULL_WEIGHT {
                let (now, later) = rows.split_at(rows.len().min(BATCH_ROWS));
                writer.write(&[(R::TABLE, keyed_batch(now)?)])?;
                contents.last = now[now.len() - 1].1.time();
                contents.marks.extend(now.iter().filter_map(|(_, record)| record.mark()).map(Into::into));
                rows = later;
            }
            self.add(writer, contents)?;
        }
        Ok(())
    }
}

fn keyed_batch<R: Record>(rows: &[(u64, &R)]) -> Result<RecordBatch> {
    let (keys, records): (Vec<u64>, Vec<&R>) = rows.iter().copied().unzip();
    let batch = schema::to_batch(schema::schema_of(R::columns()), &records)?;
    let mut columns = batch.columns().to_vec();
    columns.push(Arc::new(UInt64Array::from(keys)));
    if let Some(ids) = batch.column_by_name("trace_id").filter(|_| R::HAS_TRACE_KEY) {
        let keys: UInt32Array = ids.as_string::<i32>().iter().map(|id| id.map(trace_key)).collect();
        columns.push(Arc::new(keys));
    }
    RecordBatch::try_new(Arc::new(stored_schema::<R>()), columns).map_err(cannot_convert)
}
