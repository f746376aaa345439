//! Reads and stores whole versions of a golden set.

use std::{cmp::Reverse, ops::Range};

use arrow::{array::AsArray, datatypes::UInt64Type};
use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;
use itertools::Itertools;
use rayon::prelude::*;
use serde::Deserialize;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::{CaseRow, KEY, VersionRow};
use crate::{
    Result,
    model::{GoldenCase, GoldenSet, GoldenVersion, Name, NameMap, NameSet, Split, Time, case_order},
    store::{
        Record, Scope, Snapshot, Transaction,
        parquet_read::{self, Rows},
        schema::from_batch,
    },
};

/// The numbers from here on put a set that is only looked at after every stored version.
const FIRST_SHOWN: usize = 1 << 40;

impl Snapshot {
    /// Those that have a golden set.
    pub fn golden_apps(&self) -> Vec<String> {
        self.segments(VersionRow::TABLE, &Scope::default())
            .map(|segment| &segment.app)
            .unique()
            .cloned()
            .collect()
    }

    /// Those that have a number in their order, and then the others, oldest first.
    pub fn golden_versions(&self, app: &str) -> Result<Vec<GoldenVersion>> {
        let mut rows = self.version_rows(app)?;
        rows.retain(|row| row.number < FIRST_SHOWN);
        rows.sort_by_cached_key(|row| Reverse((row.created_at, row.parents.clone(), row.note.clone())));
        // One version may have been made in two workspaces, or come about again. The newest telling counts.
        let mut versions = IndexMap::<String, GoldenVersion>::new();
        for row in rows {
            let version = versions.entry(row.dataset_version.clone()).or_insert_with(|| row.clone());
            version.number = version.number.max(row.number);
            version.parents = version.parents.drain(..).chain(row.parents).unique().collect();
        }
        let order =
            |it: &GoldenVersion| (it.number == 0, it.number, it.created_at, it.dataset_version.clone());
        Ok(versions.into_values().sorted_by_cached_key(order).collect())
    }

    /// The last that [`Transaction::show_golden_set`] was given.
    pub fn shown_golden_version(&self, app: &str) -> Result<Option<GoldenVersion>> {
        let shown = self.version_rows(app)?.into_iter().filter(|row| row.number >= FIRST_SHOWN);
        Ok(shown.max_by_key(|row| row.number))
    }

    fn version_rows(&self, app: &str) -> Result<Vec<GoldenVersion>> {
        #[derive(Deserialize)]
        struct Row {
            version: GoldenVersion,
        }
        let rows: Vec<Row> = self.columns_of::<VersionRow, _>(&Scope::app(app), Some(&["version"]))?;
        Ok(rows.into_iter().map(|row| row.version).collect())
    }

    /// When each case was first known: by its own date in any version, or by the first version that had it.
    pub fn golden_ages(&self, app: &str) -> Result<NameMap<Time>> {
        #[derive(Deserialize)]
        struct Row {
            key: u64,
            case_id: Name,
            added_at: Time,
        }
        let mut first_listed = HashMap::<u64, Time>::default();
        for row in self.records::<VersionRow>(&Scope::app(app))? {
            row.case_keys
                .into_iter()
                .for_each(|key| _ = first_listed.entry(key).or_insert(row.version.created_at));
        }
        let mut ages = NameMap::<Time>::default();
        for row in self.columns_of::<CaseRow, Row>(&Scope::app(app), Some(&[KEY, "case_id", "added_at"]))? {
            let own = Some(row.added_at).filter(|&at| at != Time::default());
            if let Some(at) = own.or(first_listed.get(&row.key).copied()) {
                ages.entry(row.case_id).and_modify(|first| *first = at.min(*first)).or_insert(at);
            }
        }
        Ok(ages)
    }

    pub fn golden_set(&self, version: &GoldenVersion) -> Result<GoldenSet> {
        let key = HashSet::from_iter([xxh3_64(version.dataset_version.as_bytes())]);
        let listed =
            self.with_keys::<VersionRow>(&version.app, key)?.into_iter().flat_map(|row| row.case_keys);
        let rows = self.with_keys::<CaseRow>(&version.app, listed.collect())?;
        let mut cases: Vec<_> = rows.into_iter().map(CaseRow::into_case).collect::<Result<_>>()?;
        cases.sort_unstable_by(|a, b| case_order(&a.case_id, &b.case_id));
        Ok(GoldenSet { version: version.clone(), cases })
    }

    /// The ids of the cases that any version held out.
    pub fn ever_heldout(&self, app: &str) -> Result<NameSet> {
        #[derive(Deserialize)]
        struct Row {
            case_id: Name,
            split: Split,
        }
        let rows: Vec<Row> = self.columns_of::<CaseRow, _>(&Scope::app(app), Some(&["case_id", "split"]))?;
        Ok(rows.into_iter().filter(|row| row.split == Split::Heldout).map(|row| row.case_id).collect())
    }

    /// One row for each of the keys that is stored, decoding no others.
    fn with_keys<R: Record>(&self, app: &str, mut wanted: HashSet<u64>) -> Result<Vec<R>> {
        let mut records = Vec::new();
        for segment in self.segments(R::TABLE, &Scope::app(app)) {
            let (mut ranges, mut rows) = (Vec::<Range<usize>>::new(), 0..);
            parquet_read::scan(
                segment,
                R::TABLE,
                parquet_read::Columns::Named(&[KEY]),
                Rows::All,
                |batch| {
                    let keys = batch
                        .column(0)
                        .as_primitive_opt::<UInt64Type>()
                        .into_iter()
                        .flat_map(|keys| keys.values());
                    ranges.extend(
                        keys.zip(&mut rows)
                            .filter(|(key, _)| wanted.remove(key))
                            .map(|(_, row)| row..row + 1),
                    );
                    Ok(())
                },
            )?;
            if !ranges.is_empty() {
                parquet_read::scan(
                    segment,
                    R::TABLE,
                    parquet_read::Columns::All,
                    Rows::Within(ranges),
                    |batch| {
                        records.extend(from_batch::<R>(&batch)?);
                        Ok(())
                    },
                )?;
            }
        }
        Ok(records)
    }
}

fn hash_of(case_keys: &[u64]) -> u64 {
    case_keys.iter().fold(0, |hash, key| xxh3_64_with_seed(&key.to_le_bytes(), hash))
}

impl GoldenVersion {
    /// The id that these cases, which are in order, have by their content alone.
    pub fn id_for(cases: &[GoldenCase]) -> Result<String> {
        let keys: Vec<_> =
            cases.par_iter().map(|case| Ok(CaseRow::of("", case)?.key)).collect::<Result<_>>()?;
        Ok(format!("{}{:012x}", Self::CONTENT_PREFIX, hash_of(&keys) >> 16))
    }
}

impl Transaction {
    /// Stores `cases`, which are in order, as `version`. One that has no id gets that of its number.
    pub fn add_golden_version(
        &mut self,
        mut version: GoldenVersion,
        cases: &[GoldenCase],
    ) -> Result<GoldenVersion> {
        let rows: Vec<_> =
            cases.par_iter().map(|case| CaseRow::of(&version.app, case)).collect::<Result<_>>()?;
        let case_keys: Vec<_> = rows.iter().map(|row| row.key).collect();
        if version.dataset_version.is_empty() {
            version.dataset_version = format!("v{}-{:08x}", version.number, hash_of(&case_keys) >> 32);
        }
        self.append(&rows)?;
        let key = xxh3_64(version.dataset_version.as_bytes());
        self.append(&[VersionRow { key, version: version.clone(), case_keys }])?;
        Ok(version)
    }

    /// Makes `set` the latest for queries. It is for the scratch store, where `shown` came before it.
    pub fn show_golden_set(&mut self, set: &GoldenSet, shown: Option<&GoldenVersion>) -> Result<()> {
        let number = shown.map_or(FIRST_SHOWN, |shown| shown.number + 1);
        let version = GoldenVersion { number, created_at: Time::now(), ..set.version.clone() };
        self.add_golden_version(version, &set.cases).map(drop)
    }

    /// Takes a version of another store, with its cases. One that it lacks is no error.
    pub fn copy_golden_version(&mut self, from: &Snapshot, app: &str, dataset_version: &str) -> Result<()> {
        let key = HashSet::from_iter([xxh3_64(dataset_version.as_bytes())]);
        let mut versions = from.with_keys::<VersionRow>(app, key)?;
        versions.retain(|row| row.version.number < FIRST_SHOWN);
        let case_keys = versions.iter().flat_map(|row| row.case_keys.iter().copied()).collect();
        self.append(&from.with_keys::<CaseRow>(app, case_keys)?)?;
        self.append(&versions).map(drop)
    }
}
