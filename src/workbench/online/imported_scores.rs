//! Scores of production traces, from our own scorers and from files.

use super::{
    ids::IdOf,
    ingest::{REASONS, Strays, amount, text},
};
use crate::{
    Result,
    import::{Field, Row},
    model::OnlineScore,
    workbench::{
        Workbench,
        import::Imported,
        records::{RecordFiles, metadata},
    },
};

const SCORE_FIELDS: &[Field] = &[
    Field::required("trace_id", &["id"]),
    Field::required("sample_reason", &[]),
    Field::required("verdict", &[]),
    Field::required("scored_at", &[]),
    Field::optional("at", &[]),
    Field::optional("app", &[]),
    Field::optional("prompt_version", &[]),
    Field::optional("model", &[]),
    Field::optional("criterion", &[]),
    Field::optional("judge_id", &["judge"]),
    Field::optional("judge_version", &["scorer_version"]),
    Field::optional("hedged", &[]),
    Field::optional("tags", &[]),
    Field::optional("cost_usd", &[]),
    Field::optional("reason", &[]),
    Field::optional("input", &[]),
    Field::optional("output", &[]),
    Field::optional("context", &[]),
];

impl Workbench {
    /// Of traces that are stored, under their stored ids.
    pub fn add_online_scores(&self, scores: Vec<OnlineScore>) -> Result<usize> {
        let scores = self.config.masking.records(scores);
        self.store.write(|transaction| transaction.append_masked(scores))
    }

    pub fn import_online_scores(&self, files: RecordFiles) -> Result<Imported> {
        let parse = |row: &Row, app: &str| {
            let (scored_at, hedged, output) =
                (row.required("scored_at", Row::time)?, row.boolean("hedged")?, text(row, "output"));
            let detected =
                output.as_deref().map(|output| self.config.confidence.is_confident(output, hedged));
            Ok(Some(OnlineScore {
                trace_id: row.required("trace_id", Row::id)?,
                app: app.into(),
                at: row.time("at")?.unwrap_or(scored_at),
                scored_at,
                sample_reason: row.required("sample_reason", |row, field| row.choice(field, REASONS))?,
                prompt_version: row.name("prompt_version")?,
                model: row.name("model")?,
                criterion: row.name("criterion")?,
                verdict: row.required("verdict", Row::verdict)?,
                judge_id: row.name("judge_id")?,
                judge_version: row.name("judge_version")?,
                tags: row.tags("tags")?,
                confident: detected.or(hedged.map(|hedged| !hedged)),
                cost_usd: amount(row, "cost_usd")?,
                reason: text(row, "reason"),
                input: text(row, "input"),
                output,
                context: text(row, "context"),
                metadata: metadata(row),
            }))
        };
        let mut strays = Strays::default();
        let mut imported = self.import_with(files, SCORE_FIELDS, parse, |transaction, mut scores| {
            self.hide_ids(transaction, IdOf::Trace, scores.iter_mut().map(|score| &mut score.trace_id))?;
            strays.look_at(scores.iter().map(|score| (&score.trace_id, score.at)));
            transaction.before().fill_confidence(&mut scores)?;
            transaction.append_masked(self.config.masking.records(scores))
        })?;
        imported.notes.extend(strays.note());
        Ok(imported)
    }
}
