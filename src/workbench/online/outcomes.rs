//! The tasks of A/B tests. Exports overlap, and a user's two like tasks are still two, so each task
//! gets an `occurrence` that is the same whenever that task is imported.

use foldhash::HashMap;
use itertools::Itertools;
use serde::Deserialize;
use serde_json::Value;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::{ids::IdOf, ingest::amount, releases::RELEASE};
use crate::{
    Result,
    analysis::online::overlap::repeated_rows,
    import::{Field, Row},
    model::{AbOutcome, Arm, Time},
    present::text::plural,
    store::{Record, Transaction},
    workbench::{
        Workbench,
        import::Imported,
        records::{RecordFiles, metadata},
    },
};

const OUTCOME_FIELDS: &[Field] = &[
    RELEASE,
    Field::required("arm", &["variant", "?group"]),
    Field::required("user_id", &[]),
    Field::required("success", &["succeeded", "passed", "?resolved"]),
    Field::optional("app", &[]),
    Field::optional("thumbs_down", &[]),
    Field::optional("escalated", &[]),
    Field::optional("latency_ms", &[]),
    Field::optional("cost_usd", &[]),
    Field::optional("at", &[]),
];

/// All that is known of a task, apart from its occurrence.
fn content(task: &AbOutcome) -> Vec<u8> {
    let task = AbOutcome { occurrence: 0, metadata: None, user_id: task.user_id.clone(), ..*task };
    serde_json::to_vec(&(task.app, task.identity())).unwrap_or_default()
}

/// A hash of the task's own id, where one of its other columns gives it.
fn own_id(task: &AbOutcome) -> Option<u64> {
    #[derive(Deserialize)]
    struct Ids {
        task_id: Option<Value>,
        outcome_id: Option<Value>,
        trace_id: Option<Value>,
    }
    let Ids { task_id, outcome_id, trace_id } = serde_json::from_str(task.metadata.as_ref()?).ok()?;
    Some(xxh3_64(task_id.or(outcome_id).or(trace_id)?.to_string().trim_matches('"').as_bytes()))
}

/// With no time, a task is known by its own id, or else by the rows around it. Leaves out those of
/// one file's tasks of one release that `stored` holds in the same order.
fn number_untimed(tasks: Vec<AbOutcome>, stored: &[AbOutcome]) -> Vec<AbOutcome> {
    let hash = |task: &AbOutcome| xxh3_64_with_seed(&content(task), own_id(task).unwrap_or_default());
    let rows = tasks.iter().map(hash).collect_vec();
    let imports = stored.chunk_by(|a, b| a.imported_at == b.imported_at);
    let is_repeat = repeated_rows(&rows, imports.map(|earlier| earlier.iter().map(hash).collect()));
    // Another day's file may begin as this one does, and must not take its numbers.
    let first = xxh3_64_with_seed(&content(&tasks[0]), 0);
    let is_taken = !is_repeat[0] && stored.iter().any(|task| task.occurrence == first);
    let mut chain = if is_taken { xxh3_64(rows.iter().join(" ").as_bytes()) } else { 0 };
    let mut new = Vec::new();
    for (task, is_repeat) in tasks.into_iter().zip(is_repeat) {
        chain = xxh3_64_with_seed(&content(&task), chain);
        new.extend((!is_repeat).then(|| AbOutcome { occurrence: own_id(&task).unwrap_or(chain), ..task }));
    }
    new
}

impl Workbench {
    pub fn import_outcomes(&self, files: RecordFiles) -> Result<Imported> {
        let app_of = self.apps_of_releases(files)?;
        let parse = |row: &Row, app: &str| {
            let release = row.required("release", Row::name)?;
            let arms = [("control", Arm::Control), ("treatment", Arm::Treatment)];
            Ok(AbOutcome {
                app: app_of(row, &release, app),
                release,
                arm: row.required("arm", |row, field| row.choice(field, &arms))?,
                user_id: row.required("user_id", Row::id)?,
                success: row.required("success", Row::boolean)?,
                thumbs_down: row.boolean("thumbs_down")?,
                escalated: row.boolean("escalated")?,
                latency_ms: amount(row, "latency_ms")?,
                cost_usd: amount(row, "cost_usd")?,
                at: row.time("at")?,
                occurrence: 0,
                imported_at: Time::default(),
                metadata: metadata(row),
            })
        };
        self.store.write(|transaction| {
            let (mut imported, mut stored, mut repeats) = (Imported::default(), 0, 0);
            for name in files.names.iter().unique() {
                let (imported_at, mut untimed, mut counts) = (Time::now(), Vec::new(), HashMap::default());
                let file = RecordFiles { names: &[name], ..files };
                let read = self.read_records(file, OUTCOME_FIELDS, parse, |mut tasks| {
                    self.hide_ids(transaction, IdOf::User, tasks.iter_mut().map(|task| &mut task.user_id))?;
                    tasks.iter_mut().for_each(|task| task.imported_at = imported_at);
                    untimed.extend(tasks.extract_if(.., |task| task.at.is_none()));
                    for task in &mut tasks {
                        task.occurrence = *counts
                            .entry(xxh3_64(&content(task)))
                            .and_modify(|count| *count += 1)
                            .or_default();
                    }
                    self.store_tasks(transaction, tasks).map(|new| stored += new)
                })?;
                for ((app, release), tasks) in
                    untimed.into_iter().into_group_map_by(|task| (task.app, task.release))
                {
                    let (count, earlier) = (tasks.len(), transaction.stored().untimed_tasks(&app, &release)?);
                    let new = self.store_tasks(transaction, number_untimed(tasks, &earlier))?;
                    (stored, repeats) = (stored + new, repeats + count - new);
                }
                imported.rows += read.rows;
                imported.mappings.extend(read.mappings);
            }
            imported.notes.extend((repeats > 0).then(|| {
                format!(
                    "Counted once: {} with no time that an earlier file held too.",
                    plural(repeats, "task")
                )
            }));
            Ok(Imported { stored: Some(stored), ..imported })
        })
    }

    fn store_tasks(&self, transaction: &mut Transaction, tasks: Vec<AbOutcome>) -> Result<usize> {
        transaction.append_masked(self.config.masking.records(tasks))
    }
}
