//! The one way into the tables that hold text from production, and what a writer must know of them.

use std::sync::Arc;

use arrow::array::AsArray;
use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use rayon::prelude::*;
use serde::Deserialize;

use super::{
    select::{self, among, by_trace_key},
    summary::read_all,
};
use crate::{
    Result,
    analysis::masking::Masked,
    model::{AbOutcome, MaskingKey, OnlineScore, Trace},
    store::{Record, Scope, Segment, Snapshot, Transaction, parquet_read::Columns, records::trace_key},
};

/// The segments that a reader sees, or that a writer has so far.
pub struct Stored(Vec<Arc<Segment>>);

impl Snapshot {
    pub fn stored(&self) -> Stored {
        Stored(self.all_segments().cloned().collect())
    }
}

impl Transaction {
    /// As [`Transaction::append`].
    pub fn append_masked<R: Record>(&mut self, records: Vec<Masked<R>>) -> Result<usize> {
        self.append_rows(&records.into_iter().map(Masked::into_inner).collect_vec())
    }

    pub fn stored(&self) -> Stored {
        Stored(self.all_so_far().cloned().collect())
    }
}

impl Stored {
    fn of<R: Record>(&self, app: Option<&str>) -> Vec<Arc<Segment>> {
        let scope = Scope { app: app.map(Into::into), ..Scope::default() };
        self.0
            .iter()
            .filter(|segment| segment.family == R::TABLE && scope.touches(segment))
            .cloned()
            .collect()
    }

    /// By trace id. It may hold other traces too.
    pub fn trace_rows(&self, app: &str, ids: &[&str]) -> Result<HashMap<String, Vec<Trace>>> {
        let is_wanted = among(ids.iter().map(|id| trace_key(id)));
        let mut rows = HashMap::<String, Vec<Trace>>::default();
        for row in by_trace_key::<Trace>(&self.of::<Trace>(Some(app)), Trace::TABLE, Columns::All, is_wanted)?
        {
            rows.entry(row.trace_id.clone()).or_default().push(row);
        }
        Ok(rows)
    }

    /// The same on every machine that has the same ones.
    pub fn masking_keys(&self) -> Result<Vec<String>> {
        let mut keys: Vec<MaskingKey> = Vec::new();
        for segment in self.of::<MaskingKey>(None) {
            keys.extend(read_all(&segment, MaskingKey::TABLE)?);
        }
        Ok(keys.into_iter().map(|own| own.key).sorted().collect())
    }

    /// Those of these that some trace or score bears.
    pub fn trace_ids_among(&self, ids: &HashSet<&str>) -> Result<HashSet<String>> {
        #[derive(Deserialize)]
        struct Row {
            trace_id: String,
        }
        let (is_wanted, mut found) = (among(ids.iter().map(|id| trace_key(id))), HashSet::default());
        for (table, segments) in
            [(Trace::TABLE, self.of::<Trace>(None)), (OnlineScore::TABLE, self.of::<OnlineScore>(None))]
        {
            let rows: Vec<Row> = by_trace_key(&segments, table, Columns::Named(&["trace_id"]), &is_wanted)?;
            found.extend(rows.into_iter().map(|row| row.trace_id));
        }
        Ok(found)
    }

    /// Those of these that some trace or outcome bears.
    pub fn user_ids_among(&self, ids: &HashSet<&str>) -> Result<HashSet<String>> {
        let in_segment = |segment: &Arc<Segment>| {
            let mut found = Vec::new();
            select::rows_where(segment, &segment.family, &["user_id"], |batch| {
                let users = batch.column(0).as_string_opt::<i32>()?.iter().flatten();
                found.extend(users.filter_map(|user| ids.get(user).copied()));
                Some(Vec::new())
            })?;
            Ok(found)
        };
        let segments = [self.of::<Trace>(None), self.of::<AbOutcome>(None)].concat();
        let found: Vec<Vec<&str>> = segments.par_iter().map(in_segment).collect::<Result<_>>()?;
        Ok(found.into_iter().flatten().unique().map(Into::into).collect())
    }

    /// A release's tasks that have no time, in the order in which each import stored them.
    pub fn untimed_tasks(&self, app: &str, release: &str) -> Result<Vec<AbOutcome>> {
        let mut tasks = Vec::new();
        for segment in self.of::<AbOutcome>(Some(app)) {
            let rows = select::rows_where(&segment, AbOutcome::TABLE, &["release", "at"], |batch| {
                let (name, at) = (select::text(batch, "release")?, batch.column_by_name("at")?);
                Some((0..batch.num_rows()).filter(|&row| at.is_null(row) && name(row) == release).collect())
            })?;
            tasks.extend(select::read::<AbOutcome>(&segment, AbOutcome::TABLE, Columns::All, &rows)?);
        }
        Ok(tasks)
    }
}
