//! Removes data for good, by writing each segment that holds any of it again without it.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
    time::{Duration, Instant},
};

use arrow::{
    array::{Array, AsArray, BooleanArray, RecordBatch, StringArray},
    compute::filter_record_batch,
};
use rayon::prelude::*;
use serde::Serialize;

use super::{
    Scope, Segment, Snapshot, Store, Transaction,
    commit::Contents,
    parquet_read::{self, Columns, Rows},
    parquet_write::Sharing,
    runs::{self, RUNS, Redaction, RunReader},
    schema::cannot_convert,
    sweep,
    tables::{self, Purge, RecordTable},
};
use crate::{Error, Progress, Result, model::run_and_case};

/// Names a trace, or a case of a run.
const TARGET_COLUMN: &str = "target_id";
/// The columns in which a table names a trace.
const TRACE_COLUMNS: [&str; 2] = ["trace_id", TARGET_COLUMN];
const WAIT_FOR_READERS: Duration = Duration::from_secs(30);

/// What a purge finds to remove.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Removal {
    pub runs: Vec<String>,
    /// By table, for the tables other than runs.
    pub rows: BTreeMap<String, usize>,
    /// Results that keep their verdicts and lose their text.
    pub texts: usize,
}

impl Removal {
    pub fn is_empty(&self) -> bool {
        self.runs.is_empty() && self.rows.is_empty() && self.texts == 0
    }

    pub fn add(&mut self, other: Self) {
        self.runs.extend(other.runs);
        self.texts += other.texts;
        other.rows.into_iter().for_each(|(table, rows)| *self.rows.entry(table).or_default() += rows);
    }
}

impl Purge {
    /// Whether the table has a column that could hold one of the purge's ids.
    pub fn may_name_rows_of(&self, table: &str) -> bool {
        let has_targets = |table: &RecordTable| (table.schema)().column_with_name(TARGET_COLUMN).is_some();
        let has_column = |table: &RecordTable| {
            TRACE_COLUMNS.iter().any(|name| (table.schema)().column_with_name(name).is_some())
        };
        let names_rows = |table: &RecordTable| {
            !self.trace_ids.is_empty() || (table.expires && !self.run_ids.is_empty() && has_targets(table))
        };
        tables::named(table).is_some_and(|table| names_rows(table) && has_column(table))
    }
}

/// A segment, and what goes from it.
enum Cut {
    /// The runs that go, and how many attempts lose their text.
    Runs(Arc<Segment>, Vec<String>, usize),
    /// True for each row that stays.
    Rows(Arc<Segment>, &'static RecordTable, Vec<bool>),
}

impl Snapshot {
    pub fn removal(&self, purge: &Purge, progress: &Progress) -> Result<Removal> {
        Ok(removal(&self.cuts(purge, progress)?))
    }

    fn cuts(&self, purge: &Purge, progress: &Progress) -> Result<Vec<Cut>> {
        let scope = Scope { app: purge.only_app.clone(), ..Scope::default() };
        let named: HashSet<&str> = purge.run_ids.iter().map(String::as_str).collect();
        let mut cuts = Vec::new();
        for segment in self.segments(RUNS, &scope) {
            let mut ids: HashSet<String> =
                segment.contents.keys().filter(|id| named.contains(id)).map(Into::into).collect();
            match purge.before {
                Some(before) if segment.contents.last < before => {
                    ids.extend(segment.contents.keys().map(Into::into))
                }
                Some(before) if segment.contents.first < before => {
                    ids.extend(
                        runs::runs_in(segment)?
                            .filter(|run| run.meta().created_at < before)
                            .map(|run| run.meta().run_id.clone()),
                    );
                }
                _ => {}
            }
            let redacted = Redaction::new(purge, &segment.app).targets_in(segment)?.len();
            if !ids.is_empty() || redacted > 0 {
                cuts.push(Cut::Runs(segment.clone(), ids.into_iter().collect(), redacted));
            }
        }

        let traces: HashSet<&str> = purge.trace_ids.iter().map(String::as_str).collect();
        let segments: Vec<_> = tables::RECORDS
            .iter()
            .flat_map(|table| self.segments(table.name, &scope).map(move |segment| (table, segment)))
            .collect();
        progress.begin("Looking", segments.len() as u64);
        let of_records = segments.into_par_iter().map(|(table, segment)| {
            progress.advance(1)?;
            let stays = staying_rows(table, segment, purge, |id| {
                traces.contains(id) || (table.expires && run_and_case(id).any(|(run, _)| named.contains(run)))
            })?;
            Ok(stays.contains(&false).then(|| Cut::Rows(segment.clone(), table, stays)))
        });
        cuts.extend(of_records.collect::<Result<Vec<_>>>()?.into_iter().flatten());
        Ok(cuts)
    }
}

fn staying_rows(
    table: &RecordTable,
    segment: &Segment,
    purge: &Purge,
    is_named: impl Fn(&str) -> bool,
) -> Result<Vec<bool>> {
    let before = purge.before.filter(|&before| table.expires && segment.contents.first < before);
    let mut stays =
        vec![before.is_none_or(|before| segment.contents.last >= before); segment.file(table.name)?.rows];
    let mut strike = |columns, goes: &dyn Fn(&RecordBatch) -> Result<Vec<bool>>| {
        let mut rows = stays.iter_mut();
        parquet_read::scan(segment, table.name, columns, Rows::All, |batch| {
            goes(&batch)?.into_iter().zip(&mut rows).for_each(|(goes, stays)| *stays &= !goes);
            Ok(())
        })
    };
    if let Some(before) = before.filter(|&before| segment.contents.last >= before) {
        strike(Columns::All, &|batch| {
            Ok((table.times)(batch)?.into_iter().map(|time| time < before).collect())
        })?;
    }
    if purge.may_name_rows_of(table.name) {
        strike(Columns::Named(&TRACE_COLUMNS), &|batch| {
            let columns: Vec<_> =
                batch.columns().iter().filter_map(|column| column.as_string_opt::<i32>()).collect();
            let names = |ids: &&StringArray, row| ids.is_valid(row) && is_named(ids.value(row));
            Ok((0..batch.num_rows()).map(|row| columns.iter().any(|ids| names(ids, row))).collect())
        })?;
    }
    Ok(stays)
}

fn removal(cuts: &[Cut]) -> Removal {
    let mut removal = Removal::default();
    for cut in cuts {
        match cut {
            Cut::Runs(_, ids, redacted) => {
                removal.runs.extend(ids.iter().cloned());
                removal.texts += redacted;
            }
            Cut::Rows(_, table, stays) => {
                *removal.rows.entry(table.name.into()).or_default() +=
                    stays.iter().filter(|stays| !**stays).count()
            }
        }
    }
    removal.runs.sort();
    removal
}

impl Transaction {
    /// The files leave the disk at the next sweep: see [`Store::finish_removal`].
    pub fn cut(&mut self, purge: &Purge, progress: &Progress) -> Result<Removal> {
        let cuts = self.before().cuts(purge, progress)?;
        for cut in &cuts {
            match cut {
                Cut::Runs(segment, ids, redacted) => {
                    let redaction = (*redacted > 0).then(|| Redaction::new(purge, &segment.app));
                    self.without_runs(segment, ids, redaction, progress)?;
                }
                Cut::Rows(segment, table, stays) => {
                    self.replace(segment);
                    self.copy_rows(segment, table, stays)?;
                }
            }
        }
        Ok(removal(&cuts))
    }

    fn without_runs(
        &mut self,
        segment: &Arc<Segment>,
        ids: &[String],
        redaction: Option<Redaction>,
        progress: &Progress,
    ) -> Result<()> {
        self.replace(segment);
        if ids.len() == segment.contents.keys().count() {
            return Ok(());
        }
        parquet_read::verify_all(segment)?;
        let kept: Vec<_> = runs::runs_in(segment)?.filter(|run| !ids.contains(&run.meta().run_id)).collect();
        let kept = kept.into_par_iter().map(RunReader::open).collect::<Result<Vec<_>>>()?;
        match redaction {
            Some(redaction) => self.copy_redacted(&kept, &redaction, progress),
            None => self.copy_runs(&kept, progress),
        }
    }

    pub(super) fn copy_rows(&mut self, segment: &Segment, table: &RecordTable, stays: &[bool]) -> Result<()> {
        if !stays.contains(&true) {
            return Ok(());
        }
        parquet_read::verify_all(segment)?;
        let mut writer = self.begin_segment(&segment.app, table.name, Sharing::None)?;
        let (mut stays, mut contents) = (stays.iter().map(|&stays| Some(stays)), None::<Contents>);
        parquet_read::scan(segment, table.name, Columns::All, Rows::All, |batch| {
            let mask: BooleanArray = stays.by_ref().take(batch.num_rows()).collect::<Vec<_>>().into();
            let kept = filter_record_batch(&batch, &mask).map_err(cannot_convert)?;
            contents = contents
                .take()
                .into_iter()
                .chain((table.times)(&kept)?.into_iter().map(Contents::at))
                .reduce(Contents::merge);
            writer.write(&[(table.name, kept)])
        })?;
        let mut contents = contents.unwrap_or_default();
        contents.marks.clone_from(&segment.contents.marks);
        self.add(writer, contents)
    }
}

impl Store {
    /// Returns once no replaced file is left on disk, waiting for readers that still hold them.
    pub fn finish_removal(&self, progress: &Progress) -> Result<()> {
        let deadline = Instant::now() + WAIT_FOR_READERS;
        loop {
            let writer = self.workspace.folder.lock_for_writing()?;
            if sweep::sweep(&self.workspace)? {
                return sweep::write_checkpoint(&self.workspace);
            }
            drop(writer);
            if Instant::now() > deadline {
                return Err(Error::new(
                    "the data is gone from every view, but another program is still reading its files",
                )
                .hint("They leave the disk with the next write, or when you run `flipside doctor`."));
            }
            progress.check()?;
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}
