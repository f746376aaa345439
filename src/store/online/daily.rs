//! The summary of online scores: traces counted by day.

use std::{ops::RangeInclusive, sync::Arc};

use arrow::{
    array::{AsArray, RecordBatch},
    datatypes::TimestampMicrosecondType,
};
use itertools::Itertools;

use super::{
    select::{self, among, by_trace_key},
    summary::{Summary, read_all, row_count},
};
use crate::{
    Result,
    analysis::online::days::{DailyCounts, FacetDay, OnlineDay, Step},
    model::{OnlineScore, Time},
    store::{
        Record, Segment, Snapshot,
        parquet_read::Columns,
        records::trace_key,
        schema::{COUNT, TEXT, TIME, schema_of, struct_of, to_batch},
    },
};

pub const DAYS: &str = "online_days";
pub const FACETS: &str = "online_facets";
/// How many scores are in memory at once. More are counted in several passes, split by trace.
const ROWS_A_PASS: usize = 1 << 17;

/// A score without its text.
#[rustfmt::skip]
pub const FACTS: Columns = Columns::Named(&[
    "trace_id", "app", "at", "scored_at", "sample_reason", "prompt_version", "model", "criterion", "verdict",
    "judge_id", "judge_version", "tags", "confident", "cost_usd",
]);

/// Calls `each` with tests that together accept every trace key once.
fn in_passes(rows: usize, mut each: impl FnMut(&(dyn Fn(u32) -> bool + Sync)) -> Result<()>) -> Result<()> {
    let passes = rows.div_ceil(ROWS_A_PASS) as u32;
    (0..passes).try_for_each(|pass| each(&|key| key % passes == pass))
}

impl Summary for DailyCounts {
    const FAMILY: &'static str = "online_summary";
    const OF: &'static str = OnlineScore::TABLE;

    fn build(segments: &[Arc<Segment>]) -> Result<Self> {
        let mut counts = Self::default();
        in_passes(row_count(segments), |is_in_pass| {
            by_trace_key(segments, Self::OF, FACTS, is_in_pass).map(|scores| counts.count(scores, Step::Add))
        })?;
        Ok(counts)
    }

    /// A trace that already had scores is taken out of the counts, and put back with all of them.
    fn extend(stored: &Segment, old: &[Arc<Segment>], new: &[Arc<Segment>]) -> Result<Self> {
        let mut counts = Self::new(read_all(stored, DAYS)?, read_all(stored, FACETS)?);
        in_passes(row_count(new), |is_in_pass| {
            let mut scores: Vec<OnlineScore> = by_trace_key(new, Self::OF, FACTS, is_in_pass)?;
            let touched = among(scores.iter().map(|score| trace_key(&score.trace_id)));
            let earlier: Vec<OnlineScore> = by_trace_key(old, Self::OF, FACTS, touched)?;
            scores.extend(earlier.iter().cloned());
            counts.count(earlier, Step::Remove);
            counts.count(scores, Step::Add);
            Ok(())
        })?;
        Ok(counts)
    }

    fn last(&self) -> Option<Time> {
        self.last_day()
    }

    #[rustfmt::skip]
    fn into_tables(self) -> Result<Vec<(&'static str, RecordBatch)>> {
        let tally = || struct_of(vec![("passed", COUNT), ("failed", COUNT), ("errors", COUNT)]);
        let version = struct_of(vec![("prompt_version", TEXT), ("model", TEXT), ("judge_id", TEXT), ("judge_version", TEXT)]);
        let of_days = schema_of(vec![
            ("day", TIME), ("version", version), ("sample", tally()), ("failed_by_code", COUNT), ("confident", tally()),
            ("flagged", tally()), ("cost_nanos", COUNT), ("priced", COUNT), ("unpriced", COUNT),
        ]);
        let of_facets = schema_of(vec![("day", TIME), ("facet", TEXT), ("name", TEXT), ("sample", tally())]);
        let (days, facets) = self.into_rows();
        Ok(vec![(DAYS, to_batch(of_days, &days)?), (FACETS, to_batch(of_facets, &facets)?)])
    }
}

fn read_days<T: serde::de::DeserializeOwned>(
    summary: &Segment,
    table: &str,
    days: &RangeInclusive<Time>,
) -> Result<Vec<T>> {
    let rows = select::rows_where(summary, table, &["day"], |batch| {
        let times = batch.column(0).as_primitive_opt::<TimestampMicrosecondType>()?.values();
        Some(times.iter().positions(|&day| days.contains(&Time::from_micros(day))).collect())
    })?;
    select::read(summary, table, Columns::All, &rows)
}

/// The end of tomorrow, which allows for time zones and fast clocks. A later time is a mistake.
pub fn latest_likely() -> Time {
    Time::now().plus_days(1).end_of_day()
}

impl Snapshot {
    /// The last day on which a trace of the app was served or scored.
    pub fn last_online_day(&self, app: &str) -> Option<Time> {
        let of_summary = |summary: &Segment| Ok(Some(summary.contents.last));
        match self.summarised(app, of_summary, |counts: DailyCounts| counts.last_day()).ok()?? {
            last if last <= latest_likely() => Some(last),
            _ => self.online_days(app).ok()?.last().map(|row| row.day),
        }
    }

    /// Oldest first.
    pub fn online_days(&self, app: &str) -> Result<Vec<OnlineDay>> {
        self.online_days_within(app, Time::MIN..=Time::MAX)
    }

    /// Never a day that has not come, since the windows over production end with its newest day.
    pub fn online_days_within(&self, app: &str, days: RangeInclusive<Time>) -> Result<Vec<OnlineDay>> {
        let days = *days.start()..=latest_likely().min(*days.end());
        let pick = |counts: DailyCounts| {
            counts.into_rows().0.into_iter().filter(|row| days.contains(&row.day)).collect()
        };
        self.summarised(app, |summary| read_days(summary, DAYS, &days), pick)
    }

    pub fn online_facets(&self, app: &str, days: RangeInclusive<Time>) -> Result<Vec<FacetDay>> {
        let pick = |counts: DailyCounts| {
            counts.into_rows().1.into_iter().filter(|row| days.contains(&row.day)).collect()
        };
        self.summarised(app, |summary| read_days(summary, FACETS, &days), pick)
    }
}
