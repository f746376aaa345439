//! Keeps one summary for each app of a large table, written in the same transaction as its rows.
//!
//! A summary is marked with the number of rows that it covers, and counts only while it is the
//! app's one summary and the table still has that many. So whatever changes the table, be it an
//! import, a purge or a merge of two workspaces, a reader sees true figures or works them out anew.

use std::sync::Arc;

use arrow::array::RecordBatch;
use itertools::Itertools;
use rayon::prelude::*;
use serde::de::DeserializeOwned;

use super::{ab_tests::AbTests, select};
use crate::{
    Result,
    analysis::online::days::DailyCounts,
    model::Time,
    store::{
        Scope, Segment, Snapshot, Transaction,
        commit::Contents,
        parquet_read::{self, Columns},
        parquet_write::Sharing,
    },
};

pub trait Summary: Sized + Send {
    const FAMILY: &'static str;
    /// The table that it sums up.
    const OF: &'static str;

    fn build(segments: &[Arc<Segment>]) -> Result<Self>;

    /// The summary in `stored` covers `old`; the result covers `new` as well.
    fn extend(stored: &Segment, old: &[Arc<Segment>], new: &[Arc<Segment>]) -> Result<Self>;

    /// The last time that it tells of, if it tells of any.
    fn last(&self) -> Option<Time> {
        None
    }

    fn into_tables(self) -> Result<Vec<(&'static str, RecordBatch)>>;
}

pub fn row_count(segments: &[Arc<Segment>]) -> usize {
    segments.iter().flat_map(|segment| &segment.files).map(|file| file.rows).sum()
}

fn mark(segments: &[Arc<Segment>]) -> String {
    format!("covers {}", row_count(segments))
}

fn covering<'a>(summaries: &'a [Arc<Segment>], rows: &[Arc<Segment>]) -> Option<&'a Segment> {
    let only = summaries.iter().exactly_one().ok()?;
    only.contents.marks.contains(&mark(rows)).then_some(only)
}

pub fn read_all<T: DeserializeOwned>(summary: &Segment, table: &str) -> Result<Vec<T>> {
    select::read(summary, table, Columns::All, &(0..summary.file(table)?.rows).collect_vec())
}

impl Snapshot {
    pub(super) fn segments_of(&self, family: &str, app: &str) -> Vec<Arc<Segment>> {
        self.segments(family, &Scope::app(app)).cloned().collect()
    }

    /// Reads the stored summary, or where that is out of date or damaged, picks from a new one.
    pub(super) fn summarised<S: Summary, T>(
        &self,
        app: &str,
        read: impl FnOnce(&Segment) -> Result<T>,
        pick: impl FnOnce(S) -> T,
    ) -> Result<T> {
        let (summaries, rows) = (self.segments_of(S::FAMILY, app), self.segments_of(S::OF, app));
        let stored = covering(&summaries, &rows).and_then(|summary| read(summary).ok());
        stored.map_or_else(|| S::build(&rows).map(pick), Ok)
    }
}

/// The last step of every transaction.
pub fn update_summaries(transaction: &mut Transaction) -> Result<()> {
    update::<DailyCounts>(transaction)?;
    update::<AbTests>(transaction)
}

fn update<S: Summary>(transaction: &mut Transaction) -> Result<()> {
    let before = transaction.before();
    let by_app = transaction.all_so_far().filter(|segment| [S::OF, S::FAMILY].contains(&&*segment.family));
    let by_app = by_app.cloned().into_group_map_by(|segment| segment.app.clone());
    let stale = by_app.into_iter().filter_map(|(app, segments)| {
        let (rows, summaries): (Vec<_>, Vec<_>) =
            segments.into_iter().partition(|segment| segment.family == S::OF);
        covering(&summaries, &rows).is_none().then_some((app, rows, summaries))
    });
    for some in stale.collect_vec().chunks(rayon::current_num_threads()) {
        let renewed = some
            .par_iter()
            .map(|(app, rows, summaries)| renew::<S>(summaries, &before.segments_of(S::OF, app), rows));
        for ((app, rows, summaries), summary) in some.iter().zip(renewed.collect::<Vec<_>>()) {
            summaries.iter().for_each(|summary| transaction.replace(summary));
            // Damaged rows must not stop other writes. With no summary, readers meet the damage.
            let Some(summary) = summary.ok().filter(|_| !rows.is_empty()) else { continue };
            let mut contents = Contents::at(summary.last().unwrap_or_default());
            let mut writer = transaction.begin_segment(app, S::FAMILY, Sharing::None)?;
            writer.write(&summary.into_tables()?)?;
            contents.marks.insert(mark(rows));
            transaction.add(writer, contents)?;
        }
    }
    Ok(())
}

fn renew<S: Summary>(summaries: &[Arc<Segment>], before: &[Arc<Segment>], now: &[Arc<Segment>]) -> Result<S> {
    let (old, new): (Vec<_>, Vec<_>) =
        now.iter().cloned().partition(|segment| before.iter().any(|other| other.id == segment.id));
    let is_sound =
        |summary: &&Segment| summary.files.iter().all(|file| parquet_read::verify(summary, file).is_ok());
    match covering(summaries, before).filter(|_| old.len() == before.len()).filter(is_sound) {
        Some(stored) => S::extend(stored, &old, &new),
        None => S::build(now),
    }
}
