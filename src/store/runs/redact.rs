//! Takes all that tells of a purged trace out of the runs that hold it. Their verdicts stay, and so
//! their figures.

use std::{collections::BTreeMap, sync::Arc};

use arrow::{array::AsArray, datatypes::UInt64Type};
use itertools::Itertools;
use serde_json::Value;

use super::{NewRun, RESULTS, RunReader, content_digest, runs_in};
use crate::{
    Progress, Result,
    analysis::cases::ScoredRun,
    model::{
        Attempt, AttemptText, Payload, Provenance, Run, Score, ScoreText, TextSource, is_stand_in, stand_in,
    },
    store::{
        Segment, Transaction,
        parquet_read::{self, Columns, Rows},
        purge::{Named, text_column},
        schema::cannot_convert,
    },
};

const PURGED: &str = "[purged]";

/// The results of one segment that are a purged trace, or that replayed a case made from one.
#[derive(Default)]
pub struct Redaction {
    /// By run and then by case.
    runs: BTreeMap<String, BTreeMap<String, Found>>,
    /// By run, what is to replace a provenance that names a purged case.
    provenances: BTreeMap<String, Provenance>,
}

#[derive(Default)]
struct Found {
    rows: Vec<usize>,
    /// An id that came from the trace goes. One that a case has anyway stays, so that it still pairs.
    hides_id: bool,
}

impl Redaction {
    pub fn find(segment: &Arc<Segment>, named: &Named) -> Result<Self> {
        let (mut redaction, mut start, mut target) = (Self::default(), 0, String::new());
        if !named.names_traces() {
            return Ok(redaction);
        }
        let columns = ["run_id", "case_id", "trace_id"];
        parquet_read::scan(segment, RESULTS, Columns::Named(&columns), Rows::All, |batch| {
            let [runs, cases, traces] = columns.map(|name| text_column(&batch, name));
            for row in 0..batch.num_rows() {
                let (Some(run), Some(case)) = (runs(row), cases(row)) else { continue };
                let trace = traces(row).filter(|id| named.has_trace(id));
                let hides_id = named.has_case_id(case) || trace == Some(case);
                target.clear();
                target.extend([run, ":", case]);
                if (hides_id || trace.is_some() || named.has_trace(&target)) && !is_stand_in(case) {
                    let found = redaction.runs.entry(run.into()).or_default().entry(case.into()).or_default();
                    found.rows.push(start + row);
                    found.hides_id |= hides_id;
                }
            }
            start += batch.num_rows();
            Ok(())
        })?;
        redaction.leave_out_the_redacted(segment)?;
        if named.names_cases() {
            for run in runs_in(segment)? {
                let hidden = without_case_ids(&run.meta().provenance, named)?;
                redaction.provenances.extend(hidden.map(|hidden| (run.meta().run_id.clone(), hidden)));
            }
        }
        Ok(redaction)
    }

    pub fn is_empty(&self) -> bool {
        self.runs.is_empty() && self.provenances.is_empty()
    }

    /// So that a purge that is repeated finds nothing.
    fn leave_out_the_redacted(&mut self, segment: &Segment) -> Result<()> {
        let keeping_ids = self.runs.values().flat_map(BTreeMap::values).filter(|found| !found.hides_id);
        let rows = keeping_ids.flat_map(|found| &found.rows).copied().sorted().collect_vec();
        if rows.is_empty() {
            return Ok(());
        }
        let (ranges, mut is_done) = (rows.iter().map(|&row| row..row + 1).collect(), Vec::new());
        let columns = Columns::Named(&["input_hash", "output"]);
        parquet_read::scan(segment, RESULTS, columns, Rows::Within(ranges), |batch| {
            let output = text_column(&batch, "output");
            let hashes =
                batch.column_by_name("input_hash").and_then(|it| it.as_primitive_opt::<UInt64Type>());
            let has_no_hash = |row| hashes.is_none_or(|hashes| hashes.value(row) == 0);
            is_done.extend((0..batch.num_rows()).map(|row| output(row) == Some(PURGED) && has_no_hash(row)));
            Ok(())
        })?;
        let is_done =
            |row: &usize| rows.binary_search(row).is_ok_and(|index| is_done.get(index) == Some(&true));
        for cases in self.runs.values_mut() {
            cases.retain(|_, found| !found.rows.iter().all(is_done));
        }
        self.runs.retain(|_, cases| !cases.is_empty());
        Ok(())
    }

    pub fn attempts(&self) -> usize {
        self.runs.values().flat_map(BTreeMap::values).map(|found| found.rows.len()).sum()
    }

    /// Each as its run and its case.
    pub fn results(&self) -> impl Iterator<Item = (&str, &str)> {
        self.runs.iter().flat_map(|(run, cases)| cases.keys().map(move |case| (&**run, &**case)))
    }
}

/// `None` if it names no purged case.
fn without_case_ids(provenance: &Provenance, named: &Named) -> Result<Option<Provenance>> {
    let Provenance { decisions, before_quarantine, against, .. } = provenance;
    let parts = serde_json::to_value((decisions, before_quarantine, against)).map_err(cannot_convert)?;
    let hidden = hide_ids(&parts, named);
    if hidden == parts {
        return Ok(None);
    }
    let (decisions, before_quarantine, against) =
        serde_json::from_str(&hidden.to_string()).map_err(cannot_convert)?;
    Ok(Some(Provenance { decisions, before_quarantine, against, ..provenance.clone() }))
}

fn hide_ids(value: &Value, named: &Named) -> Value {
    let hide = |id: &String| if named.has_case_id(id) { stand_in(id) } else { id.clone() };
    match value {
        Value::String(text) => hide(text).into(),
        Value::Array(items) => items.iter().map(|item| hide_ids(item, named)).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(key, item)| (hide(key), hide_ids(item, named))).collect()
        }
        other => other.clone(),
    }
}

/// A run as it is to be stored again.
struct Redacted<'a> {
    reader: &'a RunReader,
    cases: Option<&'a BTreeMap<String, Found>>,
    run: Arc<ScoredRun>,
}

impl<'a> Redacted<'a> {
    fn new(reader: &'a RunReader, redaction: &'a Redaction) -> Self {
        let (cases, provenance) =
            (redaction.runs.get(reader.run.id()), redaction.provenances.get(reader.run.id()));
        if cases.is_none() && provenance.is_none() {
            return Self { reader, cases, run: reader.run.clone() };
        }
        let mut meta = reader.run.meta().clone();
        meta.provenance = provenance.cloned().unwrap_or(meta.provenance);
        let mut attempts = reader.run.run.attempts().to_vec();
        for attempt in &mut attempts {
            if let Some(found) = cases.and_then(|cases| cases.get(attempt.case_id.as_str())) {
                *attempt = verdicts_of(attempt, found.hides_id);
            }
        }
        Self { reader, cases, run: Arc::new(ScoredRun::new(Run::new(meta, attempts))) }
    }
}

/// The hashes go too, since a short value can be guessed from one.
fn verdicts_of(attempt: &Attempt, hides_id: bool) -> Attempt {
    Attempt {
        case_id: if hides_id { stand_in(&attempt.case_id).into() } else { attempt.case_id },
        input_hash: 0,
        expected_hash: 0,
        spelling_hash: 0,
        tags: Box::default(),
        scores: attempt.scores.iter().map(|&score| Score { labels: None, ..score }).collect(),
        ..attempt.clone()
    }
}

impl TextSource for Redacted<'_> {
    fn text(&self, row: u32) -> Result<AttemptText> {
        let attempt = &self.reader.run.run.attempts()[row as usize];
        if self.cases.is_none_or(|cases| !cases.contains_key(attempt.case_id.as_str())) {
            return self.reader.text(row);
        }
        let scores = vec![ScoreText::default(); attempt.scores.len()];
        Ok(AttemptText { output: Some(Payload::Text(PURGED.into())), scores, ..AttemptText::default() })
    }
}

impl RunReader {
    /// Whether a purge has taken the text of some result.
    pub(in crate::store) fn is_redacted(&self) -> Result<bool> {
        for attempt in self.run.run.attempts() {
            if self.text(attempt.row)?.output.is_some_and(|output| output.as_str() == PURGED) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl Transaction {
    pub(in crate::store) fn copy_redacted(
        &mut self,
        readers: &[RunReader],
        redaction: &Redaction,
        progress: &Progress,
    ) -> Result<()> {
        let redacted = readers.iter().map(|reader| Redacted::new(reader, redaction)).collect_vec();
        let mut runs = Vec::new();
        for texts in &redacted {
            let stored = texts.reader.stored();
            let content_digest = match texts.cases {
                Some(_) => content_digest(&texts.run.run, texts)?,
                None => stored.content_digest(),
            };
            runs.push(NewRun {
                run: &texts.run,
                texts,
                content_digest,
                gate: stored.recorded_gate().cloned(),
            });
        }
        self.add_runs(&runs, progress)
    }
}
