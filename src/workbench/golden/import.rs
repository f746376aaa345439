//! Golden cases from the files that a command names.

use std::{collections::BTreeMap, path::Path};

use itertools::Itertools;

use super::{
    offer::{self, Absent, IfPresent, Offer},
    read::FIELDS,
    saving::{Draft, GoldenChange, Staged},
    sheet::{Known, Shape},
};
use crate::{
    Error, Result,
    import::Records,
    workbench::{Workbench, files::check_name, import::Imported, records::RecordFiles},
};

/// What the files hold for one app.
#[derive(Default)]
struct Offered {
    offers: Vec<Offer>,
    /// The set's cases, once a row has come from a sheet or an export, which may be a part of them.
    known: Option<Known>,
}

impl Workbench {
    /// The files' cases become the next version of each app that they name. A sheet or an export
    /// changes only its own rows.
    pub fn import_cases(&self, files: RecordFiles) -> Result<Imported> {
        self.import_cases_with(
            files,
            |may_be_part| if may_be_part { Absent::Keep } else { Absent::RetireSome },
        )
    }

    /// The files are the whole set, whatever their kind.
    pub fn replace_cases_from(&self, files: RecordFiles) -> Result<Imported> {
        self.import_cases_with(files, |_| Absent::Retire)
    }

    fn import_cases_with(&self, files: RecordFiles, absent: fn(bool) -> Absent) -> Result<Imported> {
        if let Some(imported) = self.import_own_file(files)? {
            return Ok(imported);
        }
        let mut imported = self.store_cases(files, "Imported", false, |draft, offered| {
            offer::replace(draft, offered.offers, absent(offered.known.is_some()))
        })?;
        if imported.golden.iter().any(|it| it.is_new && it.file.is_none() && !self.is_on_main(&it.app)) {
            imported.notes.push(
                "This version is every branch's. To give each branch its own set, name the file with `cases` \
                 in flipside.toml."
                    .into(),
            );
        }
        Ok(imported)
    }

    /// The files' cases join those that are there.
    pub fn add_cases_from(&self, files: RecordFiles, if_present: IfPresent) -> Result<Imported> {
        self.store_cases(files, "Added from", true, |draft, offered| {
            offer::add(draft, offered.offers, if_present)
        })
    }

    /// An app's cases file is its set already, so importing it only keeps that version.
    fn import_own_file(&self, files: RecordFiles) -> Result<Option<Imported>> {
        let [name] = files.names else { return Ok(None) };
        let Ok(path) = Path::new(name).canonicalize() else { return Ok(None) };
        let mut imported = Imported::default();
        for app in self.config.apps.keys() {
            let is_named = files.selection.app.as_ref().is_none_or(|named| named == app);
            let own = self.cases_path(app).and_then(|own| own.canonicalize().ok());
            if is_named && own.as_ref() == Some(&path) {
                let set = self.golden_set(app, None)?;
                self.keep_golden_set(&set)?;
                imported.rows += set.cases.len();
                imported.notes.extend(self.golden_warning(app)?);
                imported.golden.push(GoldenChange {
                    app: app.clone(),
                    dataset_version: set.id().into(),
                    file: Some((*name).into()),
                    cases: set.cases.len(),
                    ..GoldenChange::default()
                });
            }
        }
        Ok((!imported.golden.is_empty()).then(|| with_version(imported)))
    }

    fn store_cases(
        &self,
        files: RecordFiles,
        verb: &str,
        skips_empty: bool,
        change: impl Fn(&mut Draft, Offered) -> Result<()>,
    ) -> Result<Imported> {
        let (mut imported, by_app) = self.read_offers(files, skips_empty)?;
        let place = files.names.join(", ");
        if by_app.is_empty() {
            return Err(Error::new("there are no cases in it").at(place).hint("Nothing was stored."));
        }
        imported.notes.extend(note_on_missing_inputs(by_app.values().flat_map(|offered| &offered.offers)));
        let note =
            format!("{verb} {}", files.names.iter().filter_map(|name| name.rsplit('/').next()).join(", "));
        imported.golden = self.store.write(|transaction| {
            let (mut staged, mut with_a_set) = (Vec::new(), Vec::new());
            for (app, offered) in by_app {
                if files.selection.job.is_for_a_pull_request() && !self.golden_versions(&app)?.is_empty() {
                    with_a_set.push(app.clone());
                }
                let change = |draft: &mut Draft| change(draft, offered).map_err(|error| error.at(&place));
                staged.push(self.stage(transaction, &app, &note, change)?);
            }
            let changes: Vec<_> = staged.into_iter().map(Staged::finish).try_collect()?;
            let is_for_everyone =
                |it: &&GoldenChange| it.is_new && it.file.is_none() && with_a_set.contains(&it.app);
            changes
                .iter()
                .find(is_for_everyone)
                .map_or(Ok(changes.clone()), |it| Err(not_merged_yet(&it.app)))
        })?;
        Ok(with_version(imported))
    }

    /// With `skips_empty`, an empty cell says nothing. Without, it empties its field.
    fn read_offers(
        &self,
        files: RecordFiles,
        skips_empty: bool,
    ) -> Result<(Imported, BTreeMap<String, Offered>)> {
        let (mut imported, mut by_app) = (Imported::default(), BTreeMap::<String, Offered>::new());
        let named = files.selection.app.as_deref();
        let usual_app = self.app_for_new_cases(named);
        for path in files.names.iter().unique().map(Path::new) {
            let records = Records::open(path, FIELDS, &files.selection.reading, files.progress)?;
            imported.mappings.push((path.into(), records.mapping()));
            let shape = Shape::of(&records, skips_empty);
            imported.rows += records.for_each(|row| {
                let stated = row.word("app").filter(|_| named.is_none());
                let app = stated.map_or_else(|| usual_app.clone(), |app| Ok(app.into()))?;
                check_name("app", &app)?;
                let offered = by_app.entry(app.clone()).or_default();
                if shape.may_be_part() && offered.known.is_none() {
                    offered.known = Some(Known::of(self.cases_to_change(&app)?));
                }
                offered.offers.push(shape.offer(row, offered.known.as_ref())?);
                Ok(())
            })?;
        }
        Ok((imported, by_app))
    }
}

fn with_version(imported: Imported) -> Imported {
    let only = imported.golden.iter().exactly_one().ok();
    Imported { dataset_version: only.map(|change| change.dataset_version.clone()), ..imported }
}

fn note_on_missing_inputs<'a>(offers: impl Iterator<Item = &'a Offer>) -> Option<String> {
    let ids = offers.filter(|offer| offer.case.input.is_none()).map(|offer| offer.case.case_id).collect_vec();
    Some(format!(
        "Cases with no input: {}, such as `{}`. If it is in another column, add --map input=COLUMN.",
        ids.len(),
        ids.first()?
    ))
}

fn not_merged_yet(app: &str) -> Error {
    Error::new(format!("this pull request's cases would become the golden set of {app} on every branch"))
        .hint(format!("Name the file with `cases` under [apps.{app}] in flipside.toml, and drop this import. Nothing was stored."))
}
