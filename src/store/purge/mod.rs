//! Removes data for good, by writing each segment that holds any of it again without it.

mod purged;
mod rows;
mod search;

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use arrow::{array::BooleanArray, compute::filter_record_batch};
pub use purged::{Named, Purged, stand_ins_of};
use rayon::prelude::*;
pub(super) use rows::text_column;
use search::Cut;
pub use search::Search;
use serde::Serialize;

use super::{
    Record, Scope, Segment, Store, Transaction,
    commit::Contents,
    parquet_read::{self, Columns, Rows},
    parquet_write::Sharing,
    runs::{self, RUNS, Redaction, RunReader},
    schema::cannot_convert,
    sharing, sweep,
    tables::{self, Purge, RecordTable},
};
use crate::{Error, Progress, Result};

const WAIT_FOR_READERS: Duration = Duration::from_secs(30);

/// What a purge finds to remove.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Removal {
    pub runs: BTreeSet<String>,
    /// Those of the runs that gates rest on.
    pub baselines: BTreeSet<String>,
    /// Those of the runs that are pinned.
    pub pinned: BTreeSet<String>,
    /// By table, for the tables other than runs.
    pub rows: BTreeMap<String, usize>,
    /// Golden cases, each as its app and its id.
    pub cases: BTreeSet<(String, String)>,
    /// Results that keep their verdicts and lose their text.
    pub texts: usize,
    /// The repository's golden files, with how many cases each loses.
    pub golden_files: BTreeMap<PathBuf, usize>,
    /// Why a golden file cannot be cleared.
    pub out_of_reach: Vec<String>,
    /// In the workspace's `damaged` folder.
    pub damaged_files: usize,
}

impl Removal {
    pub fn is_empty(&self) -> bool {
        *self == Self { out_of_reach: self.out_of_reach.clone(), ..Self::default() }
    }

    pub fn add(&mut self, other: Self) {
        self.runs.extend(other.runs);
        self.baselines.extend(other.baselines);
        self.pinned.extend(other.pinned);
        self.cases.extend(other.cases);
        self.golden_files.extend(other.golden_files);
        self.out_of_reach.extend(other.out_of_reach);
        self.texts += other.texts;
        self.damaged_files += other.damaged_files;
        other.rows.into_iter().for_each(|(table, rows)| *self.rows.entry(table).or_default() += rows);
    }
}

impl Transaction {
    /// `search` is of the state that this transaction found. The files leave the disk at the next
    /// sweep: see [`Store::finish_removal`].
    pub fn cut(&mut self, search: &Search, progress: &Progress) -> Result<()> {
        for cut in &search.cuts {
            match cut {
                Cut::Runs(segment, ids, redaction) => self.without_runs(segment, ids, redaction, progress)?,
                Cut::Rows(segment, table, stays) => {
                    self.replace(segment);
                    self.copy_rows(segment, table, stays)?;
                }
            }
        }
        Ok(())
    }

    /// The runs alone: their labels stay.
    pub(super) fn drop_runs(&mut self, ids: &BTreeSet<String>, progress: &Progress) -> Result<()> {
        for segment in self.before().segments(RUNS, &Scope::default()) {
            if segment.contents.keys().any(|id| ids.contains(id)) {
                self.without_runs(segment, ids, &Redaction::default(), progress)?;
            }
        }
        Ok(())
    }

    /// Removes the records of the purges with these keys.
    pub fn forget_purges(&mut self, keys: &[u64]) -> Result<()> {
        let Some(table) = tables::named(Purge::TABLE) else { return Ok(()) };
        for segment in self.before().segments(table.name, &Scope::default()) {
            let stays: Vec<_> = sharing::keys(segment)?.iter().map(|key| !keys.contains(key)).collect();
            self.replace(segment);
            self.copy_rows(segment, table, &stays)?;
        }
        Ok(())
    }

    fn without_runs(
        &mut self,
        segment: &Arc<Segment>,
        ids: &BTreeSet<String>,
        redaction: &Redaction,
        progress: &Progress,
    ) -> Result<()> {
        self.replace(segment);
        if segment.contents.keys().all(|id| ids.contains(id)) {
            return Ok(());
        }
        let kept: Vec<_> = runs::runs_in(segment)?.filter(|run| !ids.contains(&run.meta().run_id)).collect();
        let kept = kept.into_par_iter().map(RunReader::open).collect::<Result<Vec<_>>>()?;
        self.copy_redacted(&kept, redaction, progress)
    }

    pub(super) fn copy_rows(&mut self, segment: &Segment, table: &RecordTable, stays: &[bool]) -> Result<()> {
        if !stays.contains(&true) {
            return Ok(());
        }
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
    /// What `doctor` set aside. It cannot be searched, so a purge removes all of it.
    pub fn damaged_files(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.root().join("damaged")).into_iter().flatten().flatten();
        entries.map(|entry| entry.path()).collect()
    }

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
