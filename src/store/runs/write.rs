//! Stores new runs, a few megabytes of text at a time.

use itertools::Itertools;

use super::{
    RESULTS, RUNS, RecordedGate, RunHeader, RunRow, SCORES, contents_of,
    encode::{self, Row},
    facts_digest, runs_schema,
};
use crate::{
    Progress, Result,
    analysis::{cases::ScoredRun, summary::Figures},
    model::{AttemptText, TextSource},
    store::{
        Transaction,
        compact::FULL_WEIGHT,
        parquet_write::Sharing,
        schema::{cannot_convert, to_batch},
        transaction::SegmentWriter,
    },
};

const BATCH_BYTES: usize = 4 << 20;
const BATCH_ROWS: usize = 4096;

pub struct NewRun<'a> {
    pub run: &'a ScoredRun,
    pub texts: &'a dyn TextSource,
    /// From [`content_digest`](super::content_digest).
    pub content_digest: u64,
    pub gate: Option<RecordedGate>,
}

impl NewRun<'_> {
    fn row(&self) -> RunRow {
        let attempts = self.run.run.attempts();
        let header = RunHeader {
            meta: self.run.meta().clone(),
            content_digest: self.content_digest,
            facts_digest: facts_digest(&self.run.run),
            result_rows: attempts.len(),
            score_rows: attempts.iter().map(|attempt| attempt.scores.len()).sum(),
        };
        RunRow { header, figures: Figures::of(self.run), gate: self.gate.clone() }
    }
}

impl Transaction {
    /// The caller has checked that none of the ids is taken.
    pub fn add_runs(&mut self, runs: &[NewRun], progress: &Progress) -> Result<()> {
        progress.begin("Storing", runs.iter().map(|new| new.run.run.attempts().len() as u64).sum());
        let ordered: Vec<_> =
            runs.iter().sorted_by_key(|new| (&new.run.meta().app, new.run.meta().position())).collect();
        for mut of_app in ordered.chunk_by(|a, b| a.run.meta().app == b.run.meta().app) {
            while let [first, rest @ ..] = of_app {
                let sharing = if rest.is_empty() { Sharing::None } else { Sharing::AcrossRuns };
                let mut writer = self.begin_segment(&first.run.meta().app, RUNS, sharing)?;
                let rows = fill(&mut writer, of_app, progress)?;
                writer.write(&[(RUNS, to_batch(runs_schema(), &rows)?)])?;
                self.add(writer, contents_of(rows.iter().map(|row| &row.header.meta)))?;
                of_app = &of_app[rows.len()..];
            }
        }
        Ok(())
    }
}

/// Writes whole runs until the segment is full, and returns their summaries.
fn fill(writer: &mut SegmentWriter, runs: &[&NewRun], progress: &Progress) -> Result<Vec<RunRow>> {
    let mut feed = Feed { runs, summaries: Vec::new(), case: 0, attempt: 0, header: None };
    let mut rows = feed.next_rows(true)?;
    loop {
        let has_room = writer.weight() < FULL_WEIGHT;
        let write = || writer.write(&[(RESULTS, encode::results(&rows)?), (SCORES, encode::scores(&rows)?)]);
        let (written, next) = rayon::join(write, || feed.next_rows(has_room));
        written?;
        progress.advance(rows.len() as u64)?;
        rows = next?;
        if rows.is_empty() {
            return Ok(feed.summaries);
        }
    }
}

/// Walks through runs' attempts, fetching their text.
struct Feed<'a> {
    runs: &'a [&'a NewRun<'a>],
    /// Of the runs begun so far.
    summaries: Vec<RunRow>,
    case: usize,
    attempt: usize,
    header: Option<String>,
}

impl<'a> Feed<'a> {
    fn next_rows(&mut self, may_begin_a_run: bool) -> Result<Vec<Row<'a>>> {
        let (mut rows, mut bytes) = (Vec::new(), 0);
        while bytes < BATCH_BYTES && rows.len() < BATCH_ROWS {
            if let Some(row) = self.next_row()? {
                bytes += text_bytes(&row.text);
                rows.push(row);
            } else if let Some(next) = self.runs.get(self.summaries.len()).filter(|_| may_begin_a_run) {
                let summary = next.row();
                self.header = Some(serde_json::to_string(&summary.header).map_err(cannot_convert)?);
                self.summaries.push(summary);
                (self.case, self.attempt) = (0, 0);
            } else {
                break;
            }
        }
        Ok(rows)
    }

    /// `None` at the end of the current run.
    fn next_row(&mut self) -> Result<Option<Row<'a>>> {
        let Some(new) = self.runs[..self.summaries.len()].last() else { return Ok(None) };
        let Some(case) = new.run.cases.get(self.case) else { return Ok(None) };
        let attempt = &new.run.run.attempts()[self.attempt];
        self.attempt += 1;
        self.case += usize::from(self.attempt == case.attempts.end);
        let text = new.texts.text(attempt.row)?;
        Ok(Some(Row { meta: new.run.meta(), attempt, case: case.tally, text, header: self.header.take() }))
    }
}

fn text_bytes(text: &AttemptText) -> usize {
    let own = text.fields().into_iter().flatten().map(|field| field.as_str().len());
    own.chain(text.scores.iter().flat_map(|score| score.fields()).flatten().map(String::len)).sum()
}
