//! Files of labels, judges' verdicts and overrides.

use itertools::Itertools;
use strum::VariantArray;

use super::events::{Event, History, stored_events};
use crate::{
    Error, Result,
    analysis::masking::Masked,
    import::{Field, Row},
    model::{Cause, JudgeVerdict, JudgeVersion, Label, Name, Override, Time, Verdict},
    present::text::{plural, some_of},
    store::Transaction,
    workbench::{
        Workbench,
        import::Imported,
        records::{RecordFiles, metadata},
    },
};

const TARGET: Field = Field::required("target_id", &["trace_id", "target", "?id", "?case_id"]);
const APP: Field = Field::optional("app", &[]);
const AT: Field = Field::optional("at", &["labelled_at", "labeled_at"]);
const RUBRIC: Field = Field::optional("rubric_version", &[]);

const LABELS: &[Field] = &[
    TARGET,
    // Both are needed, except on a row of a sheet that is a skip or is still to be labelled.
    Field::optional("label", &["human_label", "verdict", "?passed", "?acceptable"]),
    Field::optional("labeller", &[]),
    Field::optional("cause", &[]),
    Field::optional("note", &["notes", "comment"]),
    // The labels view has it, and it is no fact about a label.
    Field::optional("latest", &[]),
    RUBRIC,
    AT,
    APP,
];
const VERDICTS: &[Field] = &[
    TARGET,
    Field::required("judge_id", &["judge"]),
    Field::required("verdict", &["judge_verdict"]),
    Field::optional("judge_version", &["?version"]),
    Field::optional("criterion", &[]),
    Field::optional("reason", &["reasoning"]),
    RUBRIC,
    AT,
    APP,
];
const OVERRIDES: &[Field] = &[
    TARGET,
    Field::required("criterion", &["field"]),
    Field::required("corrected", &["corrected_value", "correction", "new_value"]),
    Field::required("reason", &["override_reason"]),
    Field::optional("labeller", &["operator"]),
    AT,
    APP,
];

fn lacking(what_lacks: &str, field: &str) -> Error {
    Error::new(format!("{what_lacks} {field}"))
        .hint(format!("Fill it in, or name its column with --map {field}=COLUMN."))
}

impl Workbench {
    /// `parse` gets the row's target, and its app if one was named. `store` gets the new events.
    fn import_events<R: Event>(
        &self,
        files: RecordFiles,
        fields: &[Field],
        parse: impl Fn(&Row, String, Name) -> Result<Option<R>> + Sync,
        mask: impl FnOnce(&Transaction, Vec<R>) -> Result<Vec<Masked<R>>>,
        store: impl FnOnce(&mut Transaction, Vec<Masked<R>>) -> Result<usize>,
    ) -> Result<Imported> {
        let parse = |row: &Row, app: &str| {
            let is_named = files.selection.app.is_some() || row.word("app").is_some();
            let app = if is_named { app.into() } else { Name::default() };
            Ok(parse(row, row.required("target_id", Row::id)?, app)?.zip(Some(row.time("at")?)))
        };
        let (mut events, mut times) = (Vec::new(), Vec::new());
        let mut imported = self.read_records(files, fields, parse, |batch| {
            for (event, at) in batch.into_iter().flatten() {
                events.push(event);
                times.push(at);
            }
            Ok(())
        })?;
        if events.is_empty() && imported.rows > 0 {
            return Err(lacking("no record has a", "label").at(files.names.join(", ")));
        }
        if events.len() < imported.rows {
            let blank = plural(imported.rows - events.len(), "row");
            imported.notes.push(format!("{blank} had no label, and changed nothing."));
        }
        self.store.write(|transaction| {
            self.hide_targets(transaction, &mut events)?;
            let rows = mask(transaction, events)?.into_iter().zip(times).collect();
            let (new, outranked) = History::of(&stored_events(transaction)?).news(rows);
            imported.notes.extend((!outranked.is_empty()).then(|| {
                format!(
                    "What was said later still counts for {}: {}. To replace it, give the row a later `at`.",
                    plural(outranked.len(), "target"),
                    some_of(&outranked, 6)
                )
            }));
            Ok(Imported { stored: Some(store(transaction, new)?), ..imported })
        })
    }

    pub fn import_labels(&self, files: RecordFiles) -> Result<Imported> {
        let causes = Cause::VARIANTS.iter().map(|&cause| (cause.into(), cause)).collect_vec();
        let parse = |row: &Row, target_id, app| {
            let Some(label) = row.verdict("label")? else { return Ok(None) };
            if label == Verdict::Error {
                return Err(row.blame(
                    "label",
                    Error::new("a label is PASS or FAIL").hint("Correct or remove that row."),
                ));
            }
            Ok(Some(Label {
                target_id,
                app,
                labeller: row.name("labeller")?.ok_or_else(|| lacking("this record has no", "labeller"))?,
                label: Some(label),
                cause: row.choice("cause", &causes)?,
                note: row.id("note")?,
                rubric_version: row.name("rubric_version")?,
                metadata: metadata(row),
                ..Label::default()
            }))
        };
        let mask = |_: &Transaction, labels| Ok(self.config.masking.records(labels));
        self.import_events(files, LABELS, parse, mask, |transaction, mut new| {
            self.store_labels(transaction, &mut new)
        })
    }

    pub fn import_verdicts(&self, files: RecordFiles) -> Result<Imported> {
        let parse = |row: &Row, target_id: String, app| {
            let judge = JudgeVersion {
                judge_id: row.required("judge_id", Row::name)?,
                judge_version: row.name("judge_version")?,
            };
            // A judge that gave no verdict made an error.
            let verdict = row.verdict("verdict")?.unwrap_or(Verdict::Error);
            Ok(Some(JudgeVerdict {
                rubric_version: row.name("rubric_version")?,
                criterion: row.name("criterion")?,
                reason: row.id("reason")?,
                metadata: metadata(row),
                ..JudgeVerdict::new(&target_id, app, judge, verdict, Time::default())
            }))
        };
        let mask = |_: &Transaction, verdicts| Ok(self.config.masking.records(verdicts));
        self.import_events(files, VERDICTS, parse, mask, |transaction, mut new| {
            self.fill_apps(&mut new)?;
            transaction.append_masked(new)
        })
    }

    pub fn import_overrides(&self, files: RecordFiles) -> Result<Imported> {
        let parse = |row: &Row, target_id, app| {
            Ok(Some(Override {
                target_id,
                app,
                criterion: row.required("criterion", Row::name)?,
                corrected: row.required("corrected", Row::id)?,
                reason: row.required("reason", Row::id)?,
                labeller: row.name("labeller")?,
                metadata: metadata(row),
                ..Override::default()
            }))
        };
        let mut untrusted = Vec::new();
        let mask = |transaction: &Transaction, overrides| self.masked_overrides(transaction, overrides);
        let mut imported =
            self.import_events(files, OVERRIDES, parse, mask, |transaction, mut overrides| {
                self.fill_apps(&mut overrides)?;
                untrusted = overrides
                    .iter()
                    .filter(|own| !self.is_trusted(own))
                    .map(|own| own.reason.clone())
                    .unique()
                    .take(8)
                    .collect();
                transaction.append_masked(overrides)
            })?;
        imported.notes.push("`flipside fix` makes the next golden set version from the overrides.".into());
        imported.notes.extend((!untrusted.is_empty()).then(|| {
            format!(
                "These reasons are not among the app's trusted_reasons, and change no expected value: {}.",
                untrusted.join(", ")
            )
        }));
        Ok(imported)
    }

    fn fill_apps<R: Event>(&self, events: &mut [Masked<R>]) -> Result<()> {
        let homeless = events.iter().filter(|event| event.app().is_empty());
        self.known(None, &homeless.map(|event| event.subject().0).collect_vec())?.fill_apps(events);
        Ok(())
    }
}
