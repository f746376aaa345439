//! The file in the repository that holds an app's golden set.

mod delimited;
mod disk;
mod json;
mod pieces;
mod spelling;
mod writing;

use std::path::PathBuf;

pub use self::disk::Rewrite;
use self::disk::bytes_of;
use super::{
    history::in_order,
    identity,
    read::{FIELDS, case_of},
};
use crate::{
    Error, Result,
    analysis::golden::fields::Metadata,
    import::{ReadOptions, Records, Row, SavedMapping},
    model::{GoldenCase, Name, Time},
    workbench::Workbench,
};

#[derive(Clone, Default)]
pub struct CasesFile {
    pub app: String,
    /// As the configuration spells it.
    pub name: String,
    /// In order. There are none where the file is missing or empty.
    pub cases: Vec<GoldenCase>,
    path: PathBuf,
    /// The apps that name this file, with its own among them.
    apps: Vec<String>,
    options: ReadOptions,
    bytes: Vec<u8>,
    /// In the file's order.
    rows: Vec<FileRow>,
}

#[derive(Clone)]
struct FileRow {
    /// The line that it starts on, in a CSV file.
    position: usize,
    /// `None` for a case of another app.
    case_id: Option<Name>,
    states_id: bool,
}

impl Workbench {
    pub(super) fn cases_path(&self, app: &str) -> Option<PathBuf> {
        Some(self.config.project().join(self.config.app(app).cases.as_ref()?))
    }

    /// `None` for an app whose set lives in the workspace.
    pub(super) fn cases_file(&self, app: &str) -> Result<Option<CasesFile>> {
        let settings = self.config.app(app);
        let Some((path, name)) = self.cases_path(app).zip(settings.cases.as_ref()) else { return Ok(None) };
        let bytes = bytes_of(&path)?;
        let mut file =
            CasesFile { app: app.into(), name: name.display().to_string(), path, ..CasesFile::default() };
        let is_sharing = |other: &&String| self.cases_path(other).as_ref() == Some(&file.path);
        file.apps = self.config.apps.keys().filter(is_sharing).cloned().collect();
        file.adopt_mapping(&bytes, &settings.reading);
        file.holding(bytes).map(Some)
    }

    /// Takes cases out of the app's file and stores nothing. Gives the file and how many went, if any did.
    pub fn drop_from_golden_file(
        &self,
        app: &str,
        goes: &dyn Fn(&GoldenCase) -> bool,
        dry_run: bool,
    ) -> Result<Option<(PathBuf, usize)>> {
        let Some(file) = self.cases_file(app)? else { return Ok(None) };
        let kept: Vec<_> = file.cases.iter().filter(|case| !goes(case)).cloned().collect();
        let gone = file.cases.len() - kept.len();
        if gone == 0 {
            return Ok(None);
        }
        let rewrite = file.rewritten(&kept)?;
        if !dry_run {
            rewrite.save()?;
        }
        Ok(Some((file.path, gone)))
    }
}

impl CasesFile {
    fn records(&self, bytes: &[u8]) -> Result<Records> {
        Records::from_bytes(&self.name, bytes.into(), FIELDS, &self.options)
    }

    /// Takes the entries of the app's saved mapping that name a field of a case and a column of this file.
    fn adopt_mapping(&mut self, bytes: &[u8], saved: &SavedMapping) {
        self.options.dates = saved.dates;
        for (field, column) in saved.map.iter().filter(|_| !bytes.trim_ascii().is_empty()) {
            self.options.map.push((field.clone(), column.clone()));
            let has_column = |records: Records| column.is_empty() || records.columns().contains(column);
            let is_field = FIELDS.iter().any(|known| known.name == field);
            // A file that cannot be read with this entry may need a later one as well.
            let lacks_column = |error: Error| error.message.starts_with(&format!("{}: --map", self.name));
            if !is_field || !self.records(bytes).map_or_else(|error| !lacks_column(error), has_column) {
                self.options.map.pop();
            }
        }
    }

    /// This file, were these its bytes.
    fn holding(&self, bytes: Vec<u8>) -> Result<Self> {
        let (mut rows, mut cases) = (Vec::new(), Vec::new());
        if !bytes.trim_ascii().is_empty() {
            let read = self.records(&bytes).and_then(|records| {
                records.for_each(|row| {
                    let is_own = self.is_own(row)?;
                    if is_own {
                        cases.push(settled(case_of(row)?));
                    }
                    let states_id = row.word("case_id").is_some();
                    let case_id = is_own.then(Name::default);
                    rows.push(FileRow { position: row.position(), case_id, states_id });
                    Ok(())
                })
            });
            read.map_err(|error| self.with_setting_in_hint(error))?;
        }
        let is_first =
            identity::identify(cases.iter_mut().collect()).map_err(|error| error.at(&self.name))?;
        for (id, case) in rows.iter_mut().flat_map(|row| &mut row.case_id).zip(&cases) {
            *id = case.case_id;
        }
        let firsts = cases.into_iter().zip(is_first).filter_map(|(case, is_first)| is_first.then_some(case));
        let Self { app, name, path, apps, options, .. } = self;
        let (app, name, path, apps) = (app.clone(), name.clone(), path.clone(), apps.clone());
        Ok(Self { app, name, cases: in_order(firsts), path, apps, options: options.clone(), bytes, rows })
    }

    /// A row that no app would run is an error.
    fn is_own(&self, row: &Row) -> Result<bool> {
        match row.word("app") {
            Some(app) if !self.apps.iter().any(|known| *known == app) => {
                let error = Error::new(format!("no app named {app:?} has this file for its cases"));
                Err(row
                    .blame("app", error.hint("Correct it, or keep the column as metadata with --map app=")))
            }
            app => Ok(app.is_none_or(|app| app == self.app)),
        }
    }

    /// No command that reads this file takes the flags that the readers' hints name.
    fn with_setting_in_hint(&self, mut error: Error) -> Error {
        if let Some(hint) = error.hint.as_mut().filter(|hint| hint.contains("--map")) {
            *hint += &format!(
                "\nFor a cases file, --map FIELD=COLUMN is `FIELD = \"COLUMN\"` under [apps.{}.reading.map].",
                self.app
            );
        }
        error
    }

    pub fn modified(&self) -> Time {
        let modified = self.path.metadata().and_then(|metadata| metadata.modified()).ok();
        modified.and_then(|at| jiff::Timestamp::try_from(at).ok()).map(Time::from).unwrap_or_default()
    }

    pub fn lacks_cases(&self, workspace_has_some: bool) -> Error {
        let state =
            if self.path.exists() { "holds no cases of" } else { "is missing, and is the cases file of" };
        let remedy = match workspace_has_some {
            true => "`flipside golden merge` writes the workspace's latest set to it",
            false => "`flipside golden add` writes cases to it",
        };
        Error::new(format!("{} {state} {}", self.name, self.app))
            .hint(format!("Check `cases` in flipside.toml. If that is right, {remedy}."))
    }
}

/// In the one form that does not depend on the rest of its file, and that the store gives back.
fn settled(mut case: GoldenCase) -> GoldenCase {
    let mut metadata = Metadata::of(case.metadata.as_ref());
    metadata.0.sort_keys();
    case.metadata = metadata.payload();
    case.added_at.take_if(|at| *at == Time::default());
    case
}
