//! Writes stored runs into a new segment, as a purge and a repair must.

use std::sync::{Arc, Mutex};

use arrow::array::AsArray;
use rayon::prelude::*;

use super::{NewRun, RESULTS, RUNS, RunEntry, RunHeader, RunRow, StoredRun, content_digest, lookup};
use crate::{
    Progress, Result,
    analysis::{cases::ScoredRun, summary::Figures},
    locked,
    model::{AttemptText, TextSource},
    store::{
        Segment, Transaction,
        commit::DataFile,
        folder::damaged,
        parquet_read::{self, Columns, Rows},
    },
};

const WINDOW_BYTES: usize = 8 << 20;

/// A stored run with its text, which is read a window at a time and best in order.
pub struct RunReader {
    stored: StoredRun,
    pub run: Arc<ScoredRun>,
    window: Mutex<(usize, Vec<AttemptText>)>,
}

impl RunReader {
    pub fn open(stored: StoredRun) -> Result<Self> {
        Ok(Self { run: Arc::new(ScoredRun::new(stored.load()?)), stored, window: Mutex::default() })
    }

    pub fn stored(&self) -> &StoredRun {
        &self.stored
    }

    /// Reads all of its text, to see that it is what was imported.
    pub fn is_intact(&self) -> bool {
        content_digest(&self.run.run, self).is_ok_and(|digest| digest == self.stored.content_digest())
    }
}

impl TextSource for RunReader {
    fn text(&self, row: u32) -> Result<AttemptText> {
        let (row, mut window) = (row as usize, locked(&self.window));
        if !(window.0..window.0 + window.1.len()).contains(&row) {
            let segment = &self.stored.segment;
            let length = (WINDOW_BYTES * segment.file(RESULTS)?.rows / segment.weight().max(1)).max(1);
            let rows: Vec<_> = (row..self.run.run.attempts().len()).take(length).collect();
            *window = (row, self.stored.texts(&self.run.run, &rows, &AttemptText::FIELDS)?);
        }
        Ok(window.1.get(row - window.0).cloned().unwrap_or_default())
    }
}

impl Transaction {
    /// Their summaries are worked out afresh from their facts.
    pub fn copy_runs(&mut self, readers: &[RunReader], progress: &Progress) -> Result<()> {
        let runs = readers.iter().map(|reader| NewRun {
            run: &reader.run,
            texts: reader,
            content_digest: reader.stored.content_digest(),
            gate: reader.stored.recorded_gate().cloned(),
        });
        self.add_runs(&runs.collect::<Vec<_>>(), progress)
    }
}

/// The runs of a damaged segment that are still whole, as their digests show. Without a sound `runs`
/// file, they are found by the headers in `results`.
pub fn salvage(segment: &Arc<Segment>) -> Vec<RunReader> {
    let summaries =
        segment.file(RUNS).ok().filter(|file| !file.is_suspect).and_then(|_| lookup::entries(segment).ok());
    let Some(entries) = summaries.or_else(|| from_headers(segment).ok()) else { return Vec::new() };
    let suspect = |file: &DataFile| DataFile {
        table: file.table.clone(),
        rows: file.rows,
        weight: file.weight,
        is_suspect: true,
        ..DataFile::default()
    };
    let (id, home, files) =
        (segment.id.clone(), segment.home.clone(), segment.files.iter().map(suspect).collect());
    let segment = Arc::new(Segment { id, home, files, ..Segment::default() });
    let open =
        |index| RunReader::open(StoredRun { segment: segment.clone(), entries: entries.clone(), index });
    (0..entries.len())
        .into_par_iter()
        .filter_map(|index| open(index).ok().filter(RunReader::is_intact))
        .collect()
}

fn from_headers(segment: &Segment) -> Result<Arc<[RunEntry]>> {
    let mut rows = Vec::new();
    parquet_read::scan(segment, RESULTS, Columns::Named(&["run_header"]), Rows::All, |batch| {
        for json in
            batch.columns().iter().filter_map(|column| column.as_string_opt::<i32>()).flatten().flatten()
        {
            let header: RunHeader =
                serde_json::from_str(json).map_err(|cause| damaged(&segment.path(RESULTS), cause))?;
            rows.push(RunRow { header, figures: Figures::default(), gate: None });
        }
        Ok(())
    })?;
    Ok(lookup::locate(rows))
}
