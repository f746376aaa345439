//! Golden sets. A case is stored once under a hash of its content, and a version lists such hashes.

use std::ops::Range;

use arrow::{array::AsArray, datatypes::UInt64Type};
use foldhash::HashSet;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::{
    Error, Result,
    model::{
        CaseSource, GoldenCase, GoldenSet, GoldenVersion, Name, NameSet, Payload, Split, Time, case_order,
    },
    store::{
        Record, Scope, Snapshot, Transaction,
        parquet_read::{self, Rows},
        schema::{COUNT, Columns, HASH, TEXT, TIME, cannot_convert, from_batch, list_of, struct_of},
    },
};

const KEY: &str = "key";

#[derive(Serialize, Deserialize)]
pub struct CaseRow {
    app: String,
    key: u64,
    case_id: Name,
    input: Option<String>,
    expected: Option<String>,
    context: Option<String>,
    metadata: Option<String>,
    /// Which of the four fields above hold JSON and not text.
    structured: Vec<String>,
    checks: String,
    tags: Vec<Name>,
    split: Split,
    source: CaseSource,
    added_at: Time,
    cause: Option<String>,
    target_id: Option<String>,
}

impl CaseRow {
    fn of(app: &str, case: &GoldenCase) -> Result<Self> {
        let mut structured = Vec::new();
        let mut text = |name: &str, payload: &Option<Payload>| {
            structured.extend(matches!(payload, Some(Payload::Json(_))).then(|| name.to_owned()));
            payload.as_ref().map(|payload| payload.as_str().to_owned())
        };
        let row = Self {
            app: app.into(),
            key: 0,
            case_id: case.case_id,
            input: text("input", &case.input),
            expected: text("expected", &case.expected),
            context: text("context", &case.context),
            metadata: text("metadata", &case.metadata),
            structured,
            checks: serde_json::to_string(&case.checks).map_err(cannot_convert)?,
            tags: case.tags.clone(),
            split: case.split,
            source: case.source,
            added_at: case.added_at.unwrap_or_default(),
            cause: case.cause.clone(),
            target_id: case.target_id.clone(),
        };
        Ok(Self { key: xxh3_64(&serde_json::to_vec(&row).map_err(cannot_convert)?), ..row })
    }

    fn into_case(self) -> Result<GoldenCase> {
        let payload = |name: &str, text: Option<String>| {
            text.map(if self.structured.iter().any(|field| field == name) {
                Payload::Json
            } else {
                Payload::Text
            })
        };
        Ok(GoldenCase {
            case_id: self.case_id,
            input: payload("input", self.input),
            expected: payload("expected", self.expected),
            context: payload("context", self.context),
            metadata: payload("metadata", self.metadata),
            checks: serde_json::from_str(&self.checks).map_err(cannot_convert)?,
            tags: self.tags,
            split: self.split,
            source: self.source,
            added_at: Some(self.added_at),
            cause: self.cause,
            target_id: self.target_id,
        })
    }
}

impl Record for CaseRow {
    const TABLE: &'static str = "golden_cases";
    const EXPIRES: bool = false;

    #[rustfmt::skip]
    fn columns() -> Columns {
        vec![
            ("app", TEXT), (KEY, HASH), ("case_id", TEXT), ("input", TEXT), ("expected", TEXT), ("context", TEXT),
            ("metadata", TEXT), ("structured", list_of(TEXT)), ("checks", TEXT), ("tags", list_of(TEXT)),
            ("split", TEXT), ("source", TEXT), ("added_at", TIME), ("cause", TEXT), ("target_id", TEXT),
        ]
    }

    fn app(&self) -> &str {
        &self.app
    }

    fn time(&self) -> Time {
        self.added_at
    }

    fn identity(&self) -> impl Serialize {
        self.key
    }
}

#[derive(Serialize, Deserialize)]
pub struct VersionRow {
    key: u64,
    version: GoldenVersion,
    case_keys: Vec<u64>,
}

impl Record for VersionRow {
    const TABLE: &'static str = "golden_versions";
    const EXPIRES: bool = false;

    #[rustfmt::skip]
    fn columns() -> Columns {
        let version = struct_of(vec![
            ("app", TEXT), ("dataset_version", TEXT), ("number", COUNT), ("parents", list_of(TEXT)),
            ("created_at", TIME), ("note", TEXT), ("cases", COUNT), ("added", COUNT), ("changed", COUNT), ("retired", COUNT),
        ]);
        vec![(KEY, HASH), ("version", version), ("case_keys", list_of(HASH))]
    }

    fn app(&self) -> &str {
        &self.version.app
    }

    fn time(&self) -> Time {
        self.version.created_at
    }

    /// Where two workspaces made the same version, both rows stay, so both agree on its age.
    fn identity(&self) -> impl Serialize {
        &self.version
    }
}

impl Snapshot {
    /// Those that have a golden set.
    pub fn golden_apps(&self) -> Vec<String> {
        self.segments(VersionRow::TABLE, &Scope::default())
            .map(|segment| &segment.app)
            .unique()
            .cloned()
            .collect()
    }

    /// Oldest first, so the last is the latest.
    pub fn golden_versions(&self, app: &str) -> Result<Vec<GoldenVersion>> {
        #[derive(Deserialize)]
        struct Row {
            version: GoldenVersion,
        }
        let rows: Vec<Row> = self.columns_of::<VersionRow, _>(&Scope::app(app), Some(&["version"]))?;
        let mut versions: Vec<_> = rows.into_iter().map(|row| row.version).collect();
        versions.sort_by_cached_key(|version| {
            (version.number, version.created_at, version.dataset_version.clone())
        });
        // Two workspaces may have made the very same version before they were merged.
        let mut seen = HashSet::default();
        versions.retain(|version| seen.insert(version.dataset_version.clone()));
        Ok(versions)
    }

    pub fn golden_set(&self, version: &GoldenVersion) -> Result<GoldenSet> {
        let key = HashSet::from_iter([xxh3_64(version.dataset_version.as_bytes())]);
        let listed =
            self.with_keys::<VersionRow>(&version.app, key)?.into_iter().flat_map(|row| row.case_keys);
        let rows = self.with_keys::<CaseRow>(&version.app, listed.collect())?;
        if let Some(damage) = self.damage().first().filter(|_| rows.len() < version.cases) {
            return Err(
                Error::clone(damage).at(format_args!("cases of {} are missing", version.dataset_version))
            );
        }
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

impl Transaction {
    /// Stores `cases`, which are in order, as `version`, and returns that with its id filled in.
    pub fn add_golden_version(
        &mut self,
        mut version: GoldenVersion,
        cases: &[GoldenCase],
    ) -> Result<GoldenVersion> {
        let rows: Vec<_> = cases.iter().map(|case| CaseRow::of(&version.app, case)).collect::<Result<_>>()?;
        let case_keys: Vec<_> = rows.iter().map(|row| row.key).collect();
        let content = case_keys.iter().fold(0, |hash, key| xxh3_64_with_seed(&key.to_le_bytes(), hash));
        version.dataset_version = format!("v{}-{:08x}", version.number, content >> 32);
        self.append(&rows)?;
        let key = xxh3_64(version.dataset_version.as_bytes());
        self.append(&[VersionRow { key, version: version.clone(), case_keys }])?;
        Ok(version)
    }
}
