//! Golden cases from the files that a command names.

use std::{collections::BTreeMap, path::Path};

use itertools::Itertools;

use super::{
    history::by_id,
    offer::{self, Absent, IfPresent, Offer},
    read::FIELDS,
    saving::{Draft, GoldenChange, Staged},
    sheet::{Known, ORIGIN_COLUMN, ORIGIN_PREFIX, Shape},
};
use crate::{
    Error, Result,
    import::Records,
    model::Name,
    present::text::some_of,
    workbench::{Workbench, files::check_name, import::Imported, records::RecordFiles},
};

/// What the files hold for one app.
#[derive(Default)]
struct Offered {
    offers: Vec<Offer>,
    /// The set's cases, once a row has come from a sheet or an export, which may be a part of them.
    known: Option<Known>,
    /// The versions that rows were exported from. `None` for one that this workspace does not have.
    origins: BTreeMap<String, Option<Known>>,
}

/// How a file's cells are taken.
#[derive(Clone, Copy, PartialEq)]
enum Cells {
    /// Those that were edited since the export count.
    Edited,
    /// The same, and an empty one says nothing.
    EditedAndFilled,
    All,
}

impl Workbench {
    /// The files' cases become the next version of each app that they name. A sheet or an export
    /// changes only its own rows.
    pub fn import_cases(&self, files: RecordFiles) -> Result<Imported> {
        self.import_cases_with(files, Cells::Edited)
    }

    /// The files are the whole set, whatever their kind.
    pub fn replace_cases_from(&self, files: RecordFiles) -> Result<Imported> {
        self.import_cases_with(files, Cells::All)
    }

    fn import_cases_with(&self, files: RecordFiles, cells: Cells) -> Result<Imported> {
        if let Some(imported) = self.import_own_file(files)? {
            return Ok(imported);
        }
        let mut imported = self.store_cases(files, "Imported", cells, |draft, offered| {
            let absent = match offered.known {
                _ if cells == Cells::All => Absent::Retire,
                Some(_) => Absent::Keep,
                None => Absent::RetireSome,
            };
            offer::replace(draft, offered.offers, absent)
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
        self.store_cases(files, "Added from", Cells::EditedAndFilled, |draft, offered| {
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
        cells: Cells,
        change: impl Fn(&mut Draft, Offered) -> Result<()>,
    ) -> Result<Imported> {
        let (mut imported, by_app) = self.read_offers(files, cells)?;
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

    fn read_offers(&self, files: RecordFiles, cells: Cells) -> Result<(Imported, BTreeMap<String, Offered>)> {
        let (mut imported, mut by_app) = (Imported::default(), BTreeMap::<String, Offered>::new());
        let (named, mut overtaken) = (files.selection.app.as_deref(), Vec::new());
        let usual_app = self.app_for_new_cases(named);
        for path in files.names.iter().unique().map(Path::new) {
            let records = Records::open(path, FIELDS, &files.selection.reading, files.progress)?;
            imported.mappings.push((path.into(), records.mapping()));
            let shape = Shape::of(&records, cells == Cells::EditedAndFilled);
            imported.rows += records.for_each(|row| {
                let stated = row.word("app").filter(|_| named.is_none());
                let app = stated.map_or_else(|| usual_app.clone(), |app| Ok(app.into()))?;
                check_name("app", &app)?;
                let offered = by_app.entry(app.clone()).or_default();
                if shape.may_be_part() && offered.known.is_none() {
                    offered.known = Some(Known::of(self.cases_to_change(&app)?));
                }
                let stated = row.id(ORIGIN_COLUMN)?.filter(|_| cells != Cells::All);
                let origin =
                    stated.as_deref().and_then(|text| text.strip_prefix(ORIGIN_PREFIX)).and_then(|id| {
                        let read =
                            || self.golden_set(&app, Some(id)).ok().map(|set| Known::of(by_id(set.cases)));
                        offered.origins.entry(id.into()).or_insert_with(read).as_ref()
                    });
                let offer = shape.offer(row, origin.or(offered.known.as_ref()))?;
                let id = offer.case.case_id;
                let [then, now] = [origin, offered.known.as_ref()].map(|set| set?.case(id));
                if stated.is_some() && origin.is_none() && now.is_some() && !offer.stated.is_empty() {
                    return Err(row.blame(ORIGIN_COLUMN, unknown_origin(id)));
                }
                if then.is_some_and(|then| now.is_none_or(|now| now != then && *now != offer.case)) {
                    overtaken.push(id);
                }
                let stays_retired = then.is_some() && now.is_none() && offer.stated.is_empty();
                offered.offers.extend((!stays_retired).then_some(offer));
                Ok(())
            })?;
        }
        if !overtaken.is_empty() {
            imported.notes.push(format!(
                "Changed or retired since the export: {}. Only the cells that were edited in the sheet count.",
                some_of(&overtaken, 5)
            ));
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

fn unknown_origin(id: Name) -> Error {
    Error::new(format!(
        "this workspace lacks that version, so it cannot tell whose edit of `{id}` is the newer"
    ))
    .hint("Sync, or export the set again. To take the sheet's cells as they are, delete this column.")
}

fn not_merged_yet(app: &str) -> Error {
    Error::new(format!("this pull request's cases would become the golden set of {app} on every branch"))
        .hint(format!("Name the file with `cases` under [apps.{app}] in flipside.toml, and drop this import. Nothing was stored."))
}
