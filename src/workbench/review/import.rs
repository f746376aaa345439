//! Files of labels, judges' verdicts and overrides.

use foldhash::HashSet;
use itertools::Itertools;
use serde::Serialize;
use strum::VariantArray;

use crate::{
    Error, Result,
    import::{Field, Row},
    model::{Cause, JudgeVerdict, JudgeVersion, Label, Name, Override, Time, Verdict, digest},
    store::{Record, Scope, Transaction},
    workbench::{Workbench, import::Imported, records::RecordFiles},
};

const TARGET: Field = Field::required("target_id", &["trace_id", "target", "?id", "?case_id"]);
const APP: Field = Field::optional("app", &[]);
const AT: Field = Field::optional("at", &["labelled_at", "labeled_at"]);
const RUBRIC: Field = Field::optional("rubric_version", &[]);

const LABELS: &[Field] = &[
    TARGET,
    Field::required("label", &["human_label", "verdict", "?passed", "?acceptable"]),
    Field::required("labeller", &[]),
    Field::optional("cause", &[]),
    Field::optional("note", &["notes", "comment"]),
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

/// A record as its row gave it, and the row's time.
type Dated<R> = (R, Option<Time>);

/// Gives each row an id, its own time and the time of its import, which keeps the file's order.
/// A row with no time is the same event only in the same file, since its twin in another file may
/// be a change of mind.
fn stamps<R: Serialize>(rows: &[Dated<R>]) -> Vec<(String, Time, Time)> {
    let file = rows.iter().fold(String::new(), |so_far, row| digest(&(so_far, row)));
    let start = Time::now().micros() - rows.len() as i64;
    let stamp = |(index, row): (usize, &Dated<R>)| {
        let recorded_at = Time::from_micros(start + index as i64);
        (
            row.1.map_or_else(|| digest(&(&file, index)), |_| digest(row)),
            row.1.unwrap_or(recorded_at),
            recorded_at,
        )
    };
    rows.iter().enumerate().map(stamp).collect()
}

/// An event's app is known only once its target is, so it is looked for under every app.
fn without_stored<R: Record>(
    transaction: &Transaction,
    records: &mut Vec<R>,
    id: fn(&R) -> &String,
) -> Result<()> {
    let stored: Vec<R> = transaction.before().records(&Scope::default())?;
    let stored: HashSet<&String> = stored.iter().map(id).collect();
    records.retain(|record| !stored.contains(id(record)));
    Ok(())
}

impl Workbench {
    /// `parse` gets the row's target, and its app if one was named.
    fn import_events<R: Record>(
        &self,
        files: RecordFiles,
        fields: &[Field],
        parse: impl Fn(&Row, String, Name) -> Result<R> + Sync,
        store: impl FnOnce(&mut Transaction, Vec<(R, (String, Time, Time))>) -> Result<usize>,
    ) -> Result<Imported> {
        let parse = |row: &Row, app: &str| {
            let is_named = files.selection.app.is_some() || row.word("app").is_some();
            let app = if is_named { app.into() } else { Name::default() };
            Ok((parse(row, row.required("target_id", Row::id)?, app)?, row.time("at")?))
        };
        let mut rows = Vec::new();
        let read = self.read_records(files, fields, parse, |batch| {
            rows.extend(batch);
            Ok(())
        })?;
        let stamps = stamps(&rows);
        let stamped = rows.into_iter().map(|(record, _)| record).zip(stamps).collect();
        Ok(Imported { stored: Some(self.store.write(|transaction| store(transaction, stamped))?), ..read })
    }

    pub fn import_labels(&self, files: RecordFiles) -> Result<Imported> {
        let causes = Cause::VARIANTS.iter().map(|&cause| (cause.into(), cause)).collect_vec();
        let parse = |row: &Row, target_id, app| {
            let label = row.required("label", Row::verdict)?;
            if label == Verdict::Error {
                return Err(row.blame(
                    "label",
                    Error::new("a label is PASS or FAIL").hint("Correct or remove that row."),
                ));
            }
            Ok(Label {
                target_id,
                app,
                labeller: row.required("labeller", Row::name)?,
                label: Some(label),
                cause: row.choice("cause", &causes)?,
                note: row.word("note").map(|note| self.config.masking.text(&note)),
                rubric_version: row.name("rubric_version")?,
                metadata: self.masked_metadata(row),
                ..Label::default()
            })
        };
        self.import_events(files, LABELS, parse, |transaction, rows| {
            let stamp = |(label, (label_id, at, recorded_at))| Label { label_id, at, recorded_at, ..label };
            let mut labels = rows.into_iter().map(stamp).collect();
            without_stored(transaction, &mut labels, |label| &label.label_id)?;
            self.store_labels(transaction, &mut labels)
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
            Ok(JudgeVerdict {
                rubric_version: row.name("rubric_version")?,
                criterion: row.name("criterion")?,
                reason: row.word("reason").map(|reason| self.config.masking.text(&reason)),
                metadata: self.masked_metadata(row),
                ..JudgeVerdict::new(&target_id, app, judge, verdict, Time::default())
            })
        };
        self.import_events(files, VERDICTS, parse, |transaction, rows| {
            let stamp = |(verdict, (verdict_id, at, _))| JudgeVerdict { verdict_id, at, ..verdict };
            let mut verdicts = rows.into_iter().map(stamp).collect_vec();
            without_stored(transaction, &mut verdicts, |verdict| &verdict.verdict_id)?;
            self.fill_apps(verdicts.iter_mut().map(|verdict| (&*verdict.target_id, &mut verdict.app)))?;
            transaction.append(&verdicts)
        })
    }

    pub fn import_overrides(&self, files: RecordFiles) -> Result<Imported> {
        let parse = |row: &Row, target_id, app| {
            Ok(self.masked(Override {
                target_id,
                app,
                criterion: row.required("criterion", Row::name)?,
                corrected: row.required("corrected", Row::id)?,
                reason: row.required("reason", Row::id)?,
                labeller: row.name("labeller")?,
                metadata: self.masked_metadata(row),
                ..Override::default()
            }))
        };
        let mut untrusted = Vec::new();
        let mut imported = self.import_events(files, OVERRIDES, parse, |transaction, rows| {
            let stamp =
                |(own, (override_id, at, recorded_at))| Override { override_id, at, recorded_at, ..own };
            let mut overrides = rows.into_iter().map(stamp).collect_vec();
            without_stored(transaction, &mut overrides, |own| &own.override_id)?;
            self.fill_apps(overrides.iter_mut().map(|own| (&*own.target_id, &mut own.app)))?;
            untrusted = overrides
                .iter()
                .filter(|own| !self.is_trusted(own))
                .map(|own| own.reason.clone())
                .unique()
                .take(8)
                .collect();
            transaction.append(&overrides)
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

    fn fill_apps<'a>(&self, records: impl Iterator<Item = (&'a str, &'a mut Name)>) -> Result<()> {
        let (target_ids, apps): (Vec<_>, Vec<_>) = records.filter(|(_, app)| app.is_empty()).unzip();
        let known = self.known(None, &target_ids)?;
        target_ids.into_iter().zip(apps).for_each(|(target_id, app)| *app = known.app_of(target_id));
        Ok(())
    }
}
