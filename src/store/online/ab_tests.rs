//! The summary of outcomes: each release's A/B test.

use std::{collections::BTreeSet, sync::Arc};

use arrow::{
    array::{AsArray, RecordBatch},
    datatypes::UInt64Type,
};
use itertools::Itertools;

use super::{
    select,
    summary::{Summary, read_all},
};
use crate::{
    Result,
    analysis::online::ab::{AbTasks, AbTest},
    model::{AbOutcome, Name},
    store::{
        Record, Segment, Snapshot,
        parquet_read::Columns,
        records::ROW_KEY,
        schema::{COUNT, NUMBER, TEXT, schema_of, struct_of, to_batch},
    },
};

pub const TESTS: &str = "ab_tests";

pub struct AbTests(Vec<AbTest>);

fn releases_in(segments: &[Arc<Segment>]) -> Result<BTreeSet<Name>> {
    let mut releases = BTreeSet::new();
    for segment in segments {
        select::rows_where(segment, AbOutcome::TABLE, &["release"], |batch| {
            releases.extend(batch.column(0).as_string_opt::<i32>()?.iter().flatten().dedup().map(Name::from));
            Some(Vec::new())
        })?;
    }
    Ok(releases)
}

fn test_of(release: Name, segments: &[Arc<Segment>]) -> Result<AbTest> {
    // Two workspaces that were merged may each have held the same row.
    let (mut tasks, mut seen) = (AbTasks::default(), foldhash::HashSet::default());
    for segment in segments {
        let rows = select::rows_where(segment, AbOutcome::TABLE, &["release", ROW_KEY], |batch| {
            let keys = batch.column(1).as_primitive_opt::<UInt64Type>()?.values();
            let mut rows = batch.column(0).as_string_opt::<i32>()?.iter().zip(keys);
            Some(rows.by_ref().positions(|(name, &key)| name == Some(&release) && seen.insert(key)).collect())
        })?;
        select::for_each(segment, AbOutcome::TABLE, Columns::All, &rows, |some: Vec<AbOutcome>| {
            some.iter().for_each(|task| tasks.add(task));
        })?;
    }
    Ok(tasks.finish(release))
}

impl Summary for AbTests {
    const FAMILY: &'static str = "outcome_summary";
    const OF: &'static str = AbOutcome::TABLE;

    fn build(segments: &[Arc<Segment>]) -> Result<Self> {
        releases_in(segments)?.into_iter().map(|release| test_of(release, segments)).try_collect().map(Self)
    }

    fn extend(stored: &Segment, old: &[Arc<Segment>], new: &[Arc<Segment>]) -> Result<Self> {
        let (touched, all) = (releases_in(new)?, [old, new].concat());
        let untouched =
            read_all::<AbTest>(stored, TESTS)?.into_iter().filter(|test| !touched.contains(&test.release));
        untouched.map(Ok).chain(touched.iter().map(|&release| test_of(release, &all))).try_collect().map(Self)
    }

    #[rustfmt::skip]
    fn into_tables(self) -> Result<Vec<(&'static str, RecordBatch)>> {
        let ratio = || struct_of(vec![("clusters", COUNT), ("numerator", NUMBER), ("denominator", NUMBER), ("variance", NUMBER)]);
        let arm = || struct_of(vec![
            ("success", ratio()), ("thumbs_down", ratio()), ("escalated", ratio()), ("slow", ratio()),
            ("cost_per_success", ratio()), ("p95_latency_ms", NUMBER),
        ]);
        let schema = schema_of(vec![("release", TEXT), ("control", arm()), ("treatment", arm()), ("users_in_both", COUNT)]);
        Ok(vec![(TESTS, to_batch(schema, &self.0)?)])
    }
}

impl Snapshot {
    pub fn ab_tests(&self, app: &str) -> Result<Vec<AbTest>> {
        self.summarised(app, |summary| read_all(summary, TESTS), |tests: AbTests| tests.0)
    }
}
