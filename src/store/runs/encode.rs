//! Attempts as rows of `results` and `scores`.

use std::sync::Arc;

use arrow::{
    array::{
        ArrayRef, BooleanArray, Float64Array, ListBuilder, RecordBatch, StringBuilder,
        TimestampMicrosecondArray, UInt32Array, UInt64Array,
    },
    datatypes::Schema,
};

use crate::{
    Result,
    analysis::cases::Tally,
    model::{Attempt, AttemptText, Payload, RunMeta, ScoreText},
    store::schema::cannot_convert,
};

pub struct Row<'a> {
    pub meta: &'a RunMeta,
    pub attempt: &'a Attempt,
    pub case: Tally,
    pub text: AttemptText,
    /// On a run's first row, its [`RunHeader`](super::RunHeader) as JSON.
    pub header: Option<String>,
}

pub fn results_schema() -> Schema {
    results(&[]).map_or_else(|_| Schema::empty(), |batch| batch.schema().as_ref().clone())
}

pub fn scores_schema() -> Schema {
    scores(&[]).map_or_else(|_| Schema::empty(), |batch| batch.schema().as_ref().clone())
}

pub fn results(rows: &[Row]) -> Result<RecordBatch> {
    let mut tags = ListBuilder::new(StringBuilder::new());
    rows.iter().for_each(|row| tags.append_value(row.attempt.tags.iter().map(|tag| Some(tag.as_str()))));
    let previews: Vec<_> = rows.iter().map(|row| row.text.input.as_ref().map(Payload::preview)).collect();
    let times =
        TimestampMicrosecondArray::from_iter_values(rows.iter().map(|row| row.meta.created_at.micros()));
    let hashes = |hash: fn(&Attempt) -> u64| {
        Arc::new(UInt64Array::from_iter_values(rows.iter().map(|row| hash(row.attempt))))
    };
    let mut columns: Vec<(&str, ArrayRef)> = vec![
        ("run_id", texts(rows, |row| Some(&row.meta.run_id))),
        ("app", texts(rows, |row| Some(&row.meta.app))),
        ("created_at", Arc::new(times)),
        ("case_id", texts(rows, |row| Some(row.attempt.case_id.as_str()))),
        ("repeat", counts(rows, |row| Some(row.attempt.repeat))),
        ("outcome", texts(rows, |row| Some(row.attempt.outcome().into()))),
        ("case_outcome", texts(rows, |row| Some(row.case.outcome().into()))),
        ("flaky", flags(rows, |row| Some(row.case.is_flaky()))),
        ("app_failed", flags(rows, |row| Some(row.attempt.app_failed))),
        ("overall", texts(rows, |row| row.attempt.overall.map(Into::into))),
        ("hedged", flags(rows, |row| row.attempt.hedged)),
        ("input_hash", hashes(|attempt| attempt.input_hash)),
        ("expected_hash", hashes(|attempt| attempt.expected_hash)),
        ("spelling_hash", hashes(|attempt| attempt.spelling_hash)),
        ("tags", Arc::new(tags.finish())),
        ("tokens_in", counts(rows, |row| row.attempt.usage.tokens_in)),
        ("tokens_out", counts(rows, |row| row.attempt.usage.tokens_out)),
        ("latency_ms", numbers(rows, |row| row.attempt.usage.latency_ms)),
        ("cost_usd", numbers(rows, |row| row.attempt.usage.cost_usd)),
        ("cached", flags(rows, |row| row.attempt.usage.cached)),
        ("score_count", counts(rows, |row| Some(row.attempt.scores.len() as u32))),
        ("run_header", texts(rows, |row| row.header.as_deref())),
        ("preview", texts(&previews, Option::as_deref)),
        ("json_fields", counts(rows, |row| Some(json_fields(&row.text)))),
    ];
    for (index, name) in AttemptText::FIELDS.into_iter().enumerate() {
        columns.push((name, texts(rows, |row| row.text.fields()[index].as_ref().map(Payload::as_str))));
    }
    batch(columns)
}

pub fn scores(rows: &[Row]) -> Result<RecordBatch> {
    let of_row = |row| {
        let row: &Row = row;
        row.attempt
            .scores
            .iter()
            .enumerate()
            .map(move |(index, score)| (row, score, row.text.scores.get(index)))
    };
    let scores: Vec<_> = rows.iter().flat_map(of_row).collect();
    let mut columns = vec![
        ("run_id", texts(&scores, |(row, ..)| Some(&row.meta.run_id))),
        ("app", texts(&scores, |(row, ..)| Some(&row.meta.app))),
        ("case_id", texts(&scores, |(row, ..)| Some(row.attempt.case_id.as_str()))),
        ("repeat", counts(&scores, |(row, ..)| Some(row.attempt.repeat))),
        ("criterion", texts(&scores, |(_, score, _)| Some(score.criterion.as_str()))),
        ("verdict", texts(&scores, |(_, score, _)| score.verdict.map(Into::into))),
        ("value", numbers(&scores, |(_, score, _)| score.value)),
        ("hard", flags(&scores, |(_, score, _)| Some(score.hard))),
        (
            "scorer_version",
            texts(&scores, |(_, score, _)| score.scorer_version.map(|version| version.as_str())),
        ),
        ("expected_label", texts(&scores, |(_, score, _)| score.labels.map(|labels| labels.0.as_str()))),
        ("actual_label", texts(&scores, |(_, score, _)| score.labels.map(|labels| labels.1.as_str()))),
    ];
    for (index, name) in ScoreText::FIELDS.into_iter().enumerate() {
        columns.push((name, texts(&scores, |(.., text)| (*text)?.fields()[index].as_deref())));
    }
    batch(columns)
}

/// A bit for each of [`AttemptText::FIELDS`] that holds JSON rather than plain text.
fn json_fields(text: &AttemptText) -> u32 {
    text.fields()
        .into_iter()
        .enumerate()
        .map(|(bit, field)| u32::from(matches!(field, Some(Payload::Json(_)))) << bit)
        .sum()
}

fn batch(columns: Vec<(&str, ArrayRef)>) -> Result<RecordBatch> {
    RecordBatch::try_from_iter_with_nullable(columns.into_iter().map(|(name, array)| (name, array, true)))
        .map_err(cannot_convert)
}

fn texts<'a, T>(rows: &'a [T], text: impl Fn(&'a T) -> Option<&'a str>) -> ArrayRef {
    let mut builder =
        StringBuilder::with_capacity(rows.len(), rows.iter().filter_map(&text).map(str::len).sum());
    rows.iter().for_each(|row| builder.append_option(text(row)));
    Arc::new(builder.finish())
}

fn counts<T>(rows: &[T], count: impl Fn(&T) -> Option<u32>) -> ArrayRef {
    Arc::new(rows.iter().map(count).collect::<UInt32Array>())
}

fn numbers<T>(rows: &[T], number: impl Fn(&T) -> Option<f64>) -> ArrayRef {
    Arc::new(rows.iter().map(number).collect::<Float64Array>())
}

fn flags<T>(rows: &[T], flag: impl Fn(&T) -> Option<bool>) -> ArrayRef {
    Arc::new(rows.iter().map(flag).collect::<BooleanArray>())
}
