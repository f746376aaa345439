//! Reads a stored run back: its facts, its previews, or the text of chosen attempts.

use std::ops::Range;

use arrow::array::{
    Array, AsArray, BooleanArray, Float64Array, ListArray, RecordBatch, StringArray, UInt32Array, UInt64Array,
};

use itertools::izip;

use super::{RESULTS, SCORES, StoredRun, facts_digest};
use crate::{
    Error, Result,
    model::{Attempt, AttemptText, Name, Payload, Run, Score, ScoreText, Usage},
    store::{
        folder::damaged,
        parquet_read::{self, Columns, Rows},
    },
};

#[rustfmt::skip]
const RESULT_FACTS: &[&str] = &[
    "case_id", "repeat", "app_failed", "overall", "hedged", "input_hash", "expected_hash", "tags", "tokens_in",
    "tokens_out", "latency_ms", "cost_usd", "cached", "score_count", "spelling_hash",
];
const SCORE_FACTS: &[&str] =
    &["criterion", "verdict", "value", "hard", "scorer_version", "expected_label", "actual_label"];

impl StoredRun {
    /// Each attempt's `row` is its place in [`Run::attempts`].
    pub fn load(&self) -> Result<Run> {
        let entry = self.entry();
        let (mut attempts, mut scores) = (Vec::new(), Vec::new());
        let (of_results, of_scores) = rayon::join(
            || {
                self.scan(RESULTS, RESULT_FACTS, entry.results.clone().into(), |batch| {
                    read_attempts(batch, &mut attempts)
                })
            },
            || {
                self.scan(SCORES, SCORE_FACTS, entry.scores.clone().into(), |batch| {
                    read_scores(batch, &mut scores)
                })
            },
        );
        of_results.and(of_scores)?;
        let mut scores = scores.into_iter();
        let complete =
            |(attempt, count)| Attempt { scores: scores.by_ref().take(count).collect(), ..attempt };
        let run = Run::new(self.meta().clone(), attempts.into_iter().map(complete).collect());
        if facts_digest(&run) == self.facts_digest() { Ok(run) } else { Err(self.altered()) }
    }

    /// The start of each attempt's input.
    pub fn previews(&self) -> Result<Vec<String>> {
        let mut previews = Vec::new();
        self.scan(RESULTS, &["preview"], self.entry().results.clone().into(), |batch| {
            previews.extend(
                column::<StringArray>(batch, "preview")?
                    .iter()
                    .map(|text| text.unwrap_or_default().to_owned()),
            );
            Some(())
        })?;
        Ok(previews)
    }

    /// The text of `run`'s attempts at `rows`, which ascend. Fields that `fields` does not name stay empty.
    pub fn texts(&self, run: &Run, rows: &[usize], fields: &[&str]) -> Result<Vec<AttemptText>> {
        let entry = self.entry();
        let (mut score_ranges, mut next_score, mut next_row) =
            (Vec::<Range<usize>>::new(), entry.scores.start, 0);
        for &row in rows {
            let Some([skipped @ .., attempt]) = run.attempts().get(next_row..=row) else {
                return Err(self.altered());
            };
            let start = next_score + skipped.iter().map(|attempt| attempt.scores.len()).sum::<usize>();
            (next_score, next_row) = (start + attempt.scores.len(), row + 1);
            score_ranges.push(start..next_score);
        }
        let result_ranges =
            rows.iter().map(|&row| entry.results.start + row).map(|row| row..row + 1).collect();

        let (mut texts, mut scores) = (Vec::new(), Vec::new());
        let columns = [fields, &["json_fields"]].concat();
        let (of_results, of_scores) = rayon::join(
            || {
                self.scan(RESULTS, &columns, Rows::Within(result_ranges), |batch| {
                    read_texts(batch, &mut texts)
                })
            },
            || {
                self.scan(SCORES, &ScoreText::FIELDS, Rows::Within(score_ranges.clone()), |batch| {
                    read_score_texts(batch, &mut scores)
                })
            },
        );
        of_results.and(of_scores)?;
        let mut scores = scores.into_iter();
        for (text, range) in texts.iter_mut().zip(score_ranges) {
            text.scores = scores.by_ref().take(range.len()).collect();
        }
        if texts.len() == rows.len() { Ok(texts) } else { Err(self.altered()) }
    }

    /// Calls `each` with every attempt's case id, repeat and output.
    pub fn for_each_output(&self, mut each: impl FnMut(&str, u32, &str)) -> Result<()> {
        self.scan(RESULTS, &["case_id", "repeat", "output"], self.entry().results.clone().into(), |batch| {
            let (ids, repeats) =
                (column::<StringArray>(batch, "case_id")?, column::<UInt32Array>(batch, "repeat")?);
            for (row, output) in column::<StringArray>(batch, "output")?.iter().enumerate() {
                each(ids.value(row), repeats.value(row), output.unwrap_or_default());
            }
            Some(())
        })
    }

    /// `read` gives `None` when a column is not what it should be.
    fn scan(
        &self,
        table: &str,
        columns: &[&str],
        rows: Rows,
        mut read: impl FnMut(&RecordBatch) -> Option<()>,
    ) -> Result<()> {
        parquet_read::scan(&self.segment, table, Columns::Named(columns), rows, |batch| {
            read(&batch).ok_or_else(|| damaged(&self.segment.path(table), "a column is missing"))
        })
    }

    fn altered(&self) -> Error {
        damaged(&self.segment.path(RESULTS), format!("run {} is not as it was stored", self.meta().run_id))
    }
}

fn column<'a, A: Array + 'static>(batch: &'a RecordBatch, name: &str) -> Option<&'a A> {
    batch.column_by_name(name)?.as_any().downcast_ref()
}

/// Each attempt comes with its number of scores.
fn read_attempts(batch: &RecordBatch, attempts: &mut Vec<(Attempt, usize)>) -> Option<()> {
    let texts = |name| Some(column::<StringArray>(batch, name)?.iter());
    let flags = |name| Some(column::<BooleanArray>(batch, name)?.iter());
    let counts = |name| Some(column::<UInt32Array>(batch, name)?.iter());
    let numbers = |name| Some(column::<Float64Array>(batch, name)?.iter());
    let hashes = |name| Some(column::<UInt64Array>(batch, name)?.iter());
    let tags = column::<ListArray>(batch, "tags")?;
    let tag_names = tags.values().as_string_opt::<i32>()?;

    let usages = izip!(
        counts("tokens_in")?,
        counts("tokens_out")?,
        numbers("latency_ms")?,
        numbers("cost_usd")?,
        flags("cached")?
    )
    .map(|(tokens_in, tokens_out, latency_ms, cost_usd, cached)| Usage {
        tokens_in,
        tokens_out,
        latency_ms,
        cost_usd,
        cached,
    });
    let identities = izip!(
        texts("case_id")?,
        counts("repeat")?,
        hashes("input_hash")?,
        hashes("expected_hash")?,
        hashes("spelling_hash")?
    );
    let verdicts = izip!(flags("app_failed")?, texts("overall")?, flags("hedged")?, counts("score_count")?);
    for (identity, verdict, usage, tag_range) in
        izip!(identities, verdicts, usages, tags.offsets().windows(2))
    {
        let (
            (case_id, repeat, input_hash, expected_hash, spelling_hash),
            (app_failed, overall, hedged, score_count),
        ) = (identity, verdict);
        let attempt = Attempt {
            case_id: case_id?.into(),
            repeat: repeat?,
            row: attempts.len() as u32,
            input_hash: input_hash?,
            expected_hash: expected_hash?,
            spelling_hash: spelling_hash.unwrap_or_default(),
            app_failed: app_failed?,
            overall: overall.and_then(|word| word.parse().ok()),
            hedged,
            scores: Box::default(),
            tags: (tag_range[0]..tag_range[1]).map(|index| tag_names.value(index as usize).into()).collect(),
            usage,
        };
        attempts.push((attempt, score_count? as usize));
    }
    Some(())
}

fn read_scores(batch: &RecordBatch, scores: &mut Vec<Score>) -> Option<()> {
    let names = |name| Some(column::<StringArray>(batch, name)?.iter().map(|text| text.map(Name::from)));
    let labels =
        names("expected_label")?.zip(names("actual_label")?).map(|(expected, actual)| expected.zip(actual));
    let verdicts = column::<StringArray>(batch, "verdict")?.iter().map(|word| word?.parse().ok());
    let (values, hard) = (column::<Float64Array>(batch, "value")?, column::<BooleanArray>(batch, "hard")?);
    for (criterion, verdict, value, hard, scorer_version, labels) in
        izip!(names("criterion")?, verdicts, values, hard, names("scorer_version")?, labels)
    {
        scores.push(Score { criterion: criterion?, verdict, value, hard: hard?, scorer_version, labels });
    }
    Some(())
}

fn read_texts(batch: &RecordBatch, texts: &mut Vec<AttemptText>) -> Option<()> {
    let columns = AttemptText::FIELDS.map(|name| column::<StringArray>(batch, name));
    for (row, json_fields) in column::<UInt32Array>(batch, "json_fields")?.values().iter().enumerate() {
        let mut text = AttemptText::default();
        for (bit, (field, column)) in text.fields_mut().into_iter().zip(columns).enumerate() {
            *field = value_at(column, row).map(if json_fields >> bit & 1 == 1 {
                Payload::Json
            } else {
                Payload::Text
            });
        }
        texts.push(text);
    }
    Some(())
}

fn read_score_texts(batch: &RecordBatch, texts: &mut Vec<ScoreText>) -> Option<()> {
    let columns = ScoreText::FIELDS.map(|name| column::<StringArray>(batch, name));
    texts.extend((0..batch.num_rows()).map(|row| {
        let [expected, actual, reason, evidence] = columns.map(|column| value_at(column, row));
        ScoreText { expected, actual, reason, evidence }
    }));
    Some(())
}

fn value_at(column: Option<&StringArray>, row: usize) -> Option<String> {
    column.filter(|column| column.is_valid(row)).map(|column| column.value(row).into())
}
