//! Takes a purged trace's text out of the runs that hold it. Their verdicts stay, and so their figures.

use std::collections::HashSet;

use arrow::array::AsArray;
use itertools::izip;

use super::{NewRun, RESULTS, RunReader, content_digest};
use crate::{
    Progress, Result,
    model::{AttemptText, Payload, ScoreText, TextSource, case_target},
    store::{
        Segment, Transaction,
        parquet_read::{self, Columns, Rows},
        tables::Purge,
    },
};

/// The attempts of one app that are a purged trace, or that replayed a case made from one.
pub struct Redaction<'a> {
    trace_ids: HashSet<&'a str>,
    case_ids: HashSet<&'a str>,
}

impl<'a> Redaction<'a> {
    pub fn new(purge: &'a Purge, app: &str) -> Self {
        Self {
            trace_ids: purge.trace_ids.iter().map(String::as_str).collect(),
            case_ids: purge.cases.iter().filter(|case| case.app == app).map(|case| &*case.case_id).collect(),
        }
    }

    fn covers(&self, case_id: &str, trace_id: Option<&str>) -> bool {
        self.case_ids.contains(case_id) || trace_id.is_some_and(|id| self.trace_ids.contains(id))
    }

    /// `RUN:CASE`, once for each attempt.
    pub fn targets_in(&self, segment: &Segment) -> Result<Vec<String>> {
        let (mut targets, columns) = (Vec::new(), ["run_id", "case_id", "trace_id"]);
        if !self.trace_ids.is_empty() {
            parquet_read::scan(segment, RESULTS, Columns::Named(&columns), Rows::All, |batch| {
                let [runs, cases, traces] = columns.map(|name| {
                    batch
                        .column_by_name(name)
                        .and_then(|ids| ids.as_string_opt::<i32>())
                        .into_iter()
                        .flatten()
                });
                let rows = izip!(runs.flatten(), cases.flatten(), traces);
                let covered = rows.filter(|&(_, case, trace)| self.covers(case, trace));
                targets.extend(covered.map(|(run, case, _)| case_target(run, case)));
                Ok(())
            })?;
        }
        Ok(targets)
    }
}

struct Redacted<'a>(&'a RunReader, &'a Redaction<'a>);

impl TextSource for Redacted<'_> {
    fn text(&self, row: u32) -> Result<AttemptText> {
        let (text, attempt) = (self.0.text(row)?, &self.0.run.run.attempts()[row as usize]);
        if !self.1.covers(&attempt.case_id, text.trace_id.as_ref().map(Payload::as_str)) {
            return Ok(text);
        }
        let scores = vec![ScoreText::default(); text.scores.len()];
        Ok(AttemptText { output: Some(Payload::Text("[purged]".into())), scores, ..AttemptText::default() })
    }
}

impl Transaction {
    pub(in crate::store) fn copy_redacted(
        &mut self,
        readers: &[RunReader],
        redaction: &Redaction,
        progress: &Progress,
    ) -> Result<()> {
        let texts: Vec<_> = readers.iter().map(|reader| Redacted(reader, redaction)).collect();
        let runs = texts.iter().map(|texts| {
            let (run, gate) = (&texts.0.run, texts.0.stored().recorded_gate().cloned());
            Ok(NewRun { run, texts, content_digest: content_digest(&run.run, texts)?, gate })
        });
        self.add_runs(&runs.collect::<Result<Vec<_>>>()?, progress)
    }
}
