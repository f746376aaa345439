//! One all-or-nothing write: data files first, synced, and then the record that names them.

use std::{fs::File, path::PathBuf, sync::Arc};

use arrow::array::RecordBatch;
use rayon::prelude::*;

use super::{
    Shelf, Snapshot,
    commit::{Commit, Contents, Segment, seal},
    copies,
    folder::Folder,
    online,
    parquet_write::{Sharing, TableWriter},
    sweep,
};
use crate::{Result, error::OrCannot};

pub struct Transaction {
    folder: Folder,
    commit: Commit,
    segments_begun: usize,
    before: Arc<Snapshot>,
}

impl Transaction {
    /// The caller holds the writers' lock.
    pub(super) fn run<T>(shelf: &Shelf, change: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        Self::run_after(shelf, Arc::default(), change)
    }

    /// The segments of `scratch` count as stored already.
    pub(super) fn run_after<T>(
        shelf: &Shelf,
        scratch: Arc<Vec<Arc<Segment>>>,
        change: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        sweep::remove_abandoned(&shelf.folder)?;
        let workspace = shelf.current()?;
        let id = Commit::id_after(workspace.commits.keys().next_back().map(String::as_str));
        let mut transaction = Self {
            folder: shelf.folder.clone(),
            commit: Commit { id, ..Commit::default() },
            segments_begun: 0,
            // Only a writer removes files, so this snapshot needs no hold on them.
            before: Arc::new(Snapshot { workspace, scratch, _hold: None }),
        };
        let result = change(&mut transaction).and_then(|result| {
            online::update_summaries(&mut transaction)?;
            transaction.publish().map(|()| result)
        });
        if result.is_err() {
            sweep::remove_abandoned(&shelf.folder).ok();
        }
        result
    }

    /// The store as this transaction found it. Nobody else can change it meanwhile.
    pub fn before(&self) -> Arc<Snapshot> {
        self.before.clone()
    }

    /// With those that this transaction has added, and without those that it has replaced.
    pub(super) fn all_so_far(&self) -> impl Iterator<Item = &Arc<Segment>> {
        let all = self.before.all_segments().chain(&self.commit.adds);
        all.filter(|segment| !self.commit.replaces.contains(&segment.id))
    }

    pub(super) fn segments_so_far(&self, family: &str, app: &str) -> Vec<Arc<Segment>> {
        self.all_so_far().filter(|segment| segment.family == family && segment.app == app).cloned().collect()
    }

    fn draft(&self) -> PathBuf {
        self.folder.draft(&self.commit.id)
    }

    pub(super) fn begin_segment(
        &mut self,
        app: &str,
        family: &str,
        sharing: Sharing,
    ) -> Result<SegmentWriter> {
        if self.segments_begun == 0 {
            File::create(self.draft()).or_cannot("write to", self.folder.root())?;
        }
        self.segments_begun += 1;
        let segment = Segment {
            id: format!("{}-{}", self.commit.id, self.segments_begun),
            app: app.into(),
            family: family.into(),
            home: self.folder.clone().into(),
            ..Segment::default()
        };
        Ok(SegmentWriter { segment, sharing, tables: Vec::new() })
    }

    pub(super) fn add(&mut self, writer: SegmentWriter, contents: Contents) -> Result<()> {
        let SegmentWriter { segment, tables, .. } = writer;
        let files = tables.into_par_iter().map(|(table, writer)| {
            let file = writer.finish(&table)?;
            self.folder.sync(&segment.path(&table))?;
            Ok(file)
        });
        let files = files.collect::<Result<_>>()?;
        self.commit.adds.push(Arc::new(Segment { contents, files, ..segment }));
        Ok(())
    }

    pub(super) fn replace(&mut self, segment: &Segment) {
        self.commit.replaces.push(segment.id.clone());
    }

    fn publish(&self) -> Result<()> {
        if self.commit.adds.is_empty() && self.commit.replaces.is_empty() {
            return sweep::remove_abandoned(&self.folder);
        }
        self.folder.sync(&self.folder.data())?;
        let record = seal(&self.commit)?;
        self.folder.publish(&self.draft(), &self.folder.record(&self.commit.id), &record)?;
        copies::log(&self.folder, &record);
        Ok(())
    }
}

pub(super) struct SegmentWriter {
    segment: Segment,
    sharing: Sharing,
    tables: Vec<(String, TableWriter)>,
}

impl SegmentWriter {
    /// Appends a batch to each of the tables, side by side. Their files begin with their first batch.
    pub fn write(&mut self, batches: &[(&str, RecordBatch)]) -> Result<()> {
        for (table, batch) in batches {
            if !self.tables.iter().any(|(name, _)| name == table) {
                let writer = TableWriter::new(self.segment.path(table), batch.schema(), self.sharing);
                self.tables.push(((*table).into(), writer));
            }
        }
        self.tables.par_iter_mut().try_for_each(|(name, writer)| {
            batches.iter().filter(|(table, _)| table == name).try_for_each(|(_, batch)| writer.write(batch))
        })
    }

    pub fn weight(&self) -> usize {
        self.tables.iter().map(|(_, writer)| writer.weight()).sum()
    }
}
