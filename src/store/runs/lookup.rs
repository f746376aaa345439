//! Finds runs by id or by time, opening only the segments that can hold them.

use std::{
    cmp::Ordering,
    collections::{BinaryHeap, HashMap, hash_map::Entry},
    sync::Arc,
};

use arrow::array::AsArray;
use itertools::Itertools;

use super::{NAMES_A_BRANCH, RESULTS, RUNS, RunEntry, RunRow, StoredRun};
use crate::{
    Result,
    store::{
        Scope, Segment, Snapshot,
        commit::Contents,
        folder::damaged,
        parquet_read::{self, Columns, Rows},
        schema::from_batch,
    },
};

impl Snapshot {
    pub fn run(&self, run_id: &str) -> Result<Option<StoredRun>> {
        let Some(segment) = self.segment_of(run_id) else { return Ok(None) };
        Ok(runs_in(segment)?.find(|run| run.meta().run_id == run_id))
    }

    pub fn has_run(&self, run_id: &str) -> bool {
        self.segment_of(run_id).is_some()
    }

    fn segment_of(&self, run_id: &str) -> Option<&Arc<Segment>> {
        let key = Contents::key_finder(run_id);
        self.all_segments().find(|segment| segment.contents.keys_found_by(&key).any(|found| found == run_id))
    }

    /// The ids that begin with `prefix`.
    pub fn run_ids_within<'a>(&'a self, scope: &'a Scope, prefix: &str) -> Vec<&'a str> {
        let key = Contents::key_finder(prefix);
        self.segments(RUNS, scope).flat_map(|segment| segment.contents.keys_found_by(&key)).collect()
    }

    /// As [`Snapshot::runs`], but only those that have the case.
    pub fn runs_with_case(&self, scope: Scope, case_id: &str) -> impl Iterator<Item = Result<StoredRun>> {
        let mut rows_by_segment = HashMap::new();
        let mut has_case = move |run: &StoredRun| -> Result<bool> {
            let rows = match rows_by_segment.entry(run.segment.id.clone()) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(unknown) => unknown.insert(rows_of_case(&run.segment, case_id)?),
            };
            Ok(rows.iter().any(|row| run.entry().results.contains(row)))
        };
        self.runs(scope)
            .filter_map(move |run| run.and_then(|run| Ok(has_case(&run)?.then_some(run))).transpose())
    }

    pub fn run_count(&self, scope: &Scope) -> usize {
        self.segments(RUNS, scope).filter_map(|segment| segment.file(RUNS).ok()).map(|file| file.rows).sum()
    }

    /// Whether any of the app's runs names a branch.
    pub fn names_branches(&self, app: &str) -> bool {
        self.segments(RUNS, &Scope::app(app)).any(|segment| segment.contents.marks.contains(NAMES_A_BRANCH))
    }

    /// Newest first. A damaged segment yields its error in its place, and the rest still follow.
    pub fn runs(&self, scope: Scope) -> impl Iterator<Item = Result<StoredRun>> + use<> {
        let mut unopened: Vec<_> = self.segments(RUNS, &scope).cloned().collect();
        unopened.sort_by_key(|segment| segment.contents.last);
        NewestFirst { scope, unopened, cursors: BinaryHeap::new() }
    }
}

fn rows_of_case(segment: &Segment, case_id: &str) -> Result<Vec<usize>> {
    let (mut rows, mut start) = (Vec::new(), 0);
    parquet_read::scan(segment, RESULTS, Columns::Named(&["case_id"]), Rows::All, |batch| {
        let ids = batch.column(0).as_string_opt::<i32>().into_iter().flatten();
        rows.extend(ids.positions(|id| id == Some(case_id)).map(|row| start + row));
        start += batch.num_rows();
        Ok(())
    })?;
    Ok(rows)
}

/// Oldest first.
pub fn runs_in(segment: &Arc<Segment>) -> Result<impl Iterator<Item = StoredRun> + use<>> {
    let (segment, entries) = (segment.clone(), entries(segment)?);
    Ok((0..entries.len()).map(move |index| StoredRun {
        segment: segment.clone(),
        entries: entries.clone(),
        index,
    }))
}

pub(super) fn entries(segment: &Segment) -> Result<Arc<[RunEntry]>> {
    if let Some(entries) = segment.runs.get() {
        return Ok(entries.clone());
    }
    let mut rows = Vec::new();
    parquet_read::scan(segment, RUNS, Columns::All, Rows::All, |batch| {
        rows.extend(from_batch::<RunRow>(&batch).map_err(|cause| damaged(&segment.path(RUNS), cause))?);
        Ok(())
    })?;
    Ok(segment.runs.get_or_init(|| locate(rows)).clone())
}

/// From the order of the file to the order of time.
pub(super) fn locate(rows: Vec<RunRow>) -> Arc<[RunEntry]> {
    let (mut results, mut scores) = (0..0, 0..0);
    let entry = |row: RunRow| {
        results = results.end..results.end + row.header.result_rows;
        scores = scores.end..scores.end + row.header.score_rows;
        RunEntry { row, results: results.clone(), scores: scores.clone() }
    };
    let mut entries: Vec<_> = rows.into_iter().map(entry).collect();
    entries.sort_by(|a, b| a.row.header.meta.position().cmp(&b.row.header.meta.position()));
    entries.into()
}

struct NewestFirst {
    scope: Scope,
    /// The one with the newest run is last.
    unopened: Vec<Arc<Segment>>,
    cursors: BinaryHeap<Cursor>,
}

impl Iterator for NewestFirst {
    type Item = Result<StoredRun>;

    fn next(&mut self) -> Option<Self::Item> {
        let could_be_next = |cursors: &BinaryHeap<Cursor>, segment: &Segment| {
            cursors.peek().is_none_or(|newest| segment.contents.last >= newest.0.meta().created_at)
        };
        while let Some(segment) = self.unopened.pop_if(|segment| could_be_next(&self.cursors, segment)) {
            let entries = match entries(&segment) {
                Ok(entries) => entries,
                Err(error) => return Some(Err(error)),
            };
            let is_in_time = |entry: &RunEntry| {
                self.scope.until.is_none_or(|until| entry.row.header.meta.created_at <= until)
            };
            let newest = entries.partition_point(is_in_time).checked_sub(1);
            self.cursors.extend(newest.map(|index| Cursor(StoredRun { segment, entries, index })));
        }
        let Cursor(run) = self.cursors.pop()?;
        self.cursors.extend(run.index.checked_sub(1).map(|index| Cursor(StoredRun { index, ..run.clone() })));
        self.scope.since.is_none_or(|since| run.meta().created_at >= since).then_some(Ok(run))
    }
}

/// The newest run of a segment that has not been yielded.
struct Cursor(StoredRun);

impl Ord for Cursor {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.meta().position().cmp(&other.0.meta().position())
    }
}

impl PartialOrd for Cursor {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Cursor {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Cursor {}
