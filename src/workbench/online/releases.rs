//! Releases and their incidents.

use foldhash::HashMap;
use itertools::Itertools;

use super::{ids::IdOf, ingest::text};
use crate::{
    Error, Result,
    analysis::masking::{Masked, Personal},
    import::{Field, Row},
    model::{CaseSource, GoldenCase, Incident, Name, Release, Time, Trace},
    present::text::{plural, some_of},
    store::{Record, Scope, Snapshot, Transaction},
    workbench::{
        Workbench,
        golden::change::{GoldenChange, IfPresent},
        import::Imported,
        records::{RecordFiles, metadata},
    },
};

pub(super) const RELEASE: Field = Field::required("release", &["release_id", "release_name", "?version"]);

const RELEASE_FIELDS: &[Field] = &[
    RELEASE,
    Field::required("run_id", &["run"]),
    Field::optional("app", &[]),
    Field::optional("baseline_run_id", &["baseline"]),
    Field::optional("released_at", &["?at"]),
];

const INCIDENT_FIELDS: &[Field] = &[
    Field::required("incident_id", &["id", "?incident"]),
    RELEASE,
    Field::required("at", &[]),
    Field::optional("app", &[]),
    Field::optional("trace_id", &[]),
    Field::optional("input", &[]),
    Field::optional("context", &[]),
    Field::optional("expected", &[]),
    Field::optional("tags", &[]),
];

/// A record that a later import can correct.
pub(super) trait Revised: Record + Personal + Clone + PartialEq {
    fn name(&self) -> &str;
    fn trace_id(&mut self) -> Option<&mut String> {
        None
    }
    fn imported_at(&mut self) -> &mut Time;
}

impl Revised for Release {
    fn name(&self) -> &str {
        &self.release
    }

    fn imported_at(&mut self) -> &mut Time {
        &mut self.imported_at
    }
}

impl Revised for Incident {
    fn name(&self) -> &str {
        &self.incident_id
    }

    fn trace_id(&mut self) -> Option<&mut String> {
        self.trace_id.as_mut()
    }

    fn imported_at(&mut self) -> &mut Time {
        &mut self.imported_at
    }
}

/// Each as it was last imported, in no order.
pub(super) fn standing<R: Revised>(snapshot: &Snapshot, app: Option<&str>) -> Result<Vec<R>> {
    let mut records = snapshot.records::<R>(&Scope { app: app.map(Into::into), ..Scope::default() })?;
    let times = records.iter_mut().map(|record| *record.imported_at()).collect_vec();
    let newest_first = records.into_iter().zip(times).sorted_by_key(|pair| pair.1).rev().map(|pair| pair.0);
    Ok(newest_first.unique_by(|record| (record.app().to_owned(), record.name().to_owned())).collect())
}

/// Stores those that are new or changed.
fn revise<R: Revised>(transaction: &mut Transaction, records: Vec<Masked<R>>) -> Result<usize> {
    let key = |record: &R| (record.app().to_owned(), record.name().to_owned());
    let mut known: HashMap<_, R> =
        standing(&transaction.before(), None)?.into_iter().map(|record| (key(&record), record)).collect();
    let (mut changed, mut times) = (Vec::new(), HashMap::default());
    for app in records.iter().map(|record| record.app()).unique() {
        times.insert(app.to_owned(), transaction.next_time::<R>(app, "imported_at")?);
    }
    for (key, mut alike) in records.into_iter().into_group_map_by(|record| key(record)) {
        if !alike.iter().all_equal() {
            return Err(
                Error::new(format!("`{}` is on several rows that differ", key.1)).hint("Keep one of them.")
            );
        }
        let (mut record, mut stored) = (alike.swap_remove(0), known.remove(&key));
        record.stamp(|record| *record.imported_at() = times[&key.0]);
        stored.iter_mut().for_each(|stored| *stored.imported_at() = times[&key.0]);
        changed.extend((stored.as_ref() != Some(&record)).then_some(record));
    }
    transaction.append_masked(changed)
}

impl Workbench {
    pub fn import_releases(&self, files: RecordFiles) -> Result<Imported> {
        let (snapshot, imported_at) = (self.store.snapshot()?, Time::now());
        let parse = |row: &Row, app: &str| {
            let run_id = row.required("run_id", Row::id)?;
            let run = snapshot.run(&run_id)?.filter(|_| !names_its_app(files, row));
            Ok(Release {
                app: run.map_or_else(|| app.into(), |run| run.meta().app.clone()),
                release: row.required("release", Row::id)?,
                run_id,
                baseline_run_id: row.id("baseline_run_id")?,
                released_at: row.time("released_at")?,
                imported_at,
                metadata: metadata(row),
            })
        };
        let (mut imported, releases) = self.import_revised(files, RELEASE_FIELDS, parse)?;
        let runs =
            releases.iter().flat_map(|release| release.baseline_run_id.iter().chain([&release.run_id]));
        let absent = runs.filter(|id| !snapshot.has_run(id)).unique().collect_vec();
        if !absent.is_empty() {
            imported.notes.push(format!(
                "Offline changes need these runs, which are not imported yet: {}",
                some_of(&absent, 6)
            ));
        }
        Ok(imported)
    }

    pub fn import_incidents(&self, files: RecordFiles) -> Result<Imported> {
        let (app_of, imported_at) = (self.apps_of_releases(files)?, Time::now());
        let parse = |row: &Row, app: &str| {
            let release = row.required("release", Row::id)?;
            Ok(Incident {
                app: app_of(row, &release, app).to_string(),
                incident_id: row.required("incident_id", Row::id)?,
                release,
                at: row.required("at", Row::time)?,
                trace_id: row.id("trace_id")?,
                input: text(row, "input"),
                context: text(row, "context"),
                expected: text(row, "expected"),
                tags: row.tags("tags")?,
                imported_at,
                metadata: metadata(row),
            })
        };
        let (mut imported, incidents) = self.import_revised(files, INCIDENT_FIELDS, parse)?;
        let offered = incidents.iter().filter(|incident| incident.input.is_some()).count();
        if offered > 0 && imported.stored != Some(0) {
            let offer = "can join the golden set: `flipside harness adopt` adds them.";
            imported.notes.push(format!("{} {offer}", plural(offered, "incident")));
        }
        Ok(imported)
    }

    /// Adds these incidents to the golden set, or with none named, all that have an input.
    pub fn adopt_incidents(&self, app: &str, ids: &[String]) -> Result<GoldenChange> {
        let mut incidents = standing::<Incident>(&self.store.snapshot()?, Some(app))?;
        incidents.retain(|incident| {
            incident.input.is_some() && (ids.is_empty() || ids.contains(&incident.incident_id))
        });
        let unknown = ids.iter().find(|&id| incidents.iter().all(|incident| incident.incident_id != *id));
        if unknown.is_some() || incidents.is_empty() {
            let which = unknown.map_or_else(String::new, |id| format!(" `{id}`"));
            return Err(Error::not_found(format!("{app} has no incident{which} with an input"))
                .hint("Import it with `flipside import FILE --kind incidents`, with an input and an expected value."));
        }
        let cases = incidents.into_iter().sorted_by_key(|incident| incident.at).map(|incident| GoldenCase {
            input: Trace::payload(&incident.input),
            context: Trace::payload(&incident.context),
            expected: Trace::payload(&incident.expected),
            tags: incident.tags,
            source: CaseSource::Incident,
            target_id: Some(incident.trace_id.unwrap_or(incident.incident_id)),
            ..GoldenCase::default()
        });
        self.add_golden_cases(app, cases.collect(), IfPresent::Keep, "Added from incidents")
    }

    fn import_revised<R: Revised>(
        &self,
        files: RecordFiles,
        fields: &[Field],
        parse: impl Fn(&Row, &str) -> Result<R> + Sync,
    ) -> Result<(Imported, Vec<R>)> {
        let mut records = Vec::new();
        let imported = self.read_records(files, fields, parse, |some| {
            records.extend(some);
            Ok(())
        })?;
        let stored = self.store.write(|transaction| {
            self.hide_ids(transaction, IdOf::Trace, records.iter_mut().filter_map(R::trace_id))?;
            revise(transaction, self.config.masking.records(records.clone()))
        })?;
        Ok((Imported { stored: Some(stored), ..imported }, records))
    }

    /// A row that names no app belongs to the one app that has a release of that name.
    pub(super) fn apps_of_releases<'a>(
        &self,
        files: RecordFiles<'a>,
    ) -> Result<impl Fn(&Row, &str, &str) -> Name + Sync + use<'a>> {
        let releases = standing::<Release>(&self.store.snapshot()?, None)?;
        let apps =
            releases.into_iter().map(|release| (release.release, Name::from(&release.app))).into_group_map();
        Ok(move |row: &Row, release: &str, otherwise: &str| match apps.get(release).map(Vec::as_slice) {
            Some(&[only]) if !names_its_app(files, row) => only,
            _ => otherwise.into(),
        })
    }
}

fn names_its_app(files: RecordFiles, row: &Row) -> bool {
    files.selection.app.is_some() || row.word("app").is_some()
}
