//! Reads result files into runs, and gives each the id, app and time that its file leaves out.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use itertools::Itertools;
use rayon::prelude::*;

use super::{
    Workbench,
    resolve::{LATEST, Selection},
};
use crate::{
    Error, Progress, Result,
    import::{self, FileRun, Keep, RunFields},
    model::{Run, RunMeta, TextSource, Time},
};

/// For runs that name no app, in a workspace that has none or several.
const DEFAULT_APP: &str = "default";
const LONGEST_NAME: usize = 200;

/// `FILE` or `FILE#NAME`.
#[derive(Debug, Clone, PartialEq)]
pub struct FileSpec {
    pub path: PathBuf,
    pub name: Option<String>,
}

impl FileSpec {
    /// `None` when no such file exists. Both a path and a name may themselves hold a `#`.
    pub fn existing(spec: &str) -> Option<Self> {
        let exists =
            |path: &str| path == "-" || Path::new(path).metadata().is_ok_and(|found| !found.is_dir());
        let splits = spec.rmatch_indices('#').map(|(at, _)| (&spec[..at], Some(&spec[at + 1..])));
        let (path, name) = std::iter::once((spec, None)).chain(splits).find(|(path, _)| exists(path))?;
        Some(Self { path: path.into(), name: name.map(Into::into) })
    }
}

/// The runs of one file.
pub struct FileRuns {
    pub path: PathBuf,
    pub runs: Vec<NamedRun>,
    pub texts: Arc<dyn TextSource>,
    pub rows: usize,
    pub mapping: Vec<String>,
    pub notes: Vec<String>,
}

pub struct NamedRun {
    pub run: Run,
    /// What `FILE#NAME` picks it by.
    pub name: String,
    /// False when the id was made from the file's name.
    pub states_its_id: bool,
    pub stated_time: Option<Time>,
}

impl FileRuns {
    /// The index of the run that `name` picks: by its whole name, else by a part that only it has.
    pub fn pick(&self, name: Option<&str>) -> Result<usize> {
        let exact =
            self.runs.iter().position(|run| Some(&*run.name) == name || Some(&*run.run.meta.run_id) == name);
        let partial = || {
            self.runs.iter().positions(|run| run.name.contains(name.unwrap_or_default())).exactly_one().ok()
        };
        exact.or_else(partial).ok_or_else(|| {
            let path = self.path.display();
            let problem = match name {
                Some(name) => format!("`{name}` does not pick one run of {path}"),
                None => format!("{path} holds {} runs", self.runs.len()),
            };
            let choices = self.runs.iter().take(12).map(|run| format!("\n  '{path}#{}'", run.name)).join("");
            Error::new(problem).hint(format!("Pick one with FILE#NAME:{choices}"))
        })
    }
}

impl Workbench {
    /// Reads each of `paths`, which differ, side by side. Runs with no time follow the order given.
    pub(super) fn read_files(
        &self,
        paths: &[&Path],
        selection: &Selection,
        keep: Keep,
        progress: &Progress,
    ) -> Result<Vec<FileRuns>> {
        self.read_each(paths, selection, keep, progress).into_iter().collect()
    }

    pub(super) fn read_each(
        &self,
        paths: &[&Path],
        selection: &Selection,
        keep: Keep,
        progress: &Progress,
    ) -> Vec<Result<FileRuns>> {
        let saved = self.saved_mapping(selection);
        let readings: Vec<_> = paths
            .par_iter()
            .map(|path| {
                super::bundle::read(path)
                    .unwrap_or_else(|| import::read_for_app(path, &selection.reading, saved, keep, progress))
            })
            .collect();
        let (usual_app, mut clock) = (self.app_for_unnamed_runs(), Time::now().micros()..);
        let named = paths.iter().zip(readings).map(|(&path, reading)| {
            let reading = reading?;
            if reading.format == super::bundle::FORMAT {
                self.show_bundled_cases(path)?;
            }
            let (label, is_alone) = (label(path, paths), reading.runs.len() == 1);
            let mut runs = Vec::new();
            for FileRun { name, fields, attempts } in reading.runs {
                let own_label = name
                    .as_ref()
                    .filter(|_| !is_alone)
                    .map_or(label.clone(), |name| format!("{label}-{}", id_from(name)));
                let (states_its_id, stated_time) = (fields.run_id.is_some(), fields.created_at);
                let app = selection.app.clone().or(fields.app.clone()).unwrap_or_else(|| usual_app.clone());
                let meta = meta_from(
                    fields,
                    own_label,
                    app,
                    Time::from_micros(clock.next().unwrap_or_default()),
                    reading.format,
                );
                check_name("run id", &meta.run_id)
                    .and(check_name("app", &meta.app))
                    .map_err(|error| error.at(path.display()))?;
                runs.push(NamedRun {
                    name: name.unwrap_or(meta.run_id.clone()),
                    run: Run::new(meta, attempts),
                    states_its_id,
                    stated_time,
                });
            }
            let notes = reading.notes.into_iter().map(|note| format!("{}: {note}", path.display())).collect();
            Ok(FileRuns {
                path: path.into(),
                runs,
                texts: reading.texts,
                rows: reading.rows,
                mapping: reading.mapping,
                notes,
            })
        });
        named.collect()
    }

    /// The only app there is, else the default one.
    pub fn app_for_unnamed_runs(&self) -> String {
        self.app(None).unwrap_or_else(|_| DEFAULT_APP.into())
    }
}

fn meta_from(fields: RunFields, label: String, app: String, now: Time, format: &str) -> RunMeta {
    let RunFields {
        status,
        mode,
        prompt_version,
        model,
        commit,
        branch,
        dataset_version,
        baseline_run_id,
        mut details,
        provenance,
        ..
    } = fields;
    crate::model::secrets::hide_details(&mut details);
    RunMeta {
        run_id: Some(fields.run_id.unwrap_or(label)).filter(|id| id != LATEST).unwrap_or("latest-run".into()),
        created_at: fields.created_at.unwrap_or(now),
        source: format.into(),
        app,
        status,
        mode,
        prompt_version,
        model,
        commit,
        branch,
        dataset_version,
        baseline_run_id,
        details,
        provenance,
    }
}

/// The file's name, or its folder's where that is what tells it from the others.
fn label(path: &Path, all: &[&Path]) -> String {
    let stem = |path: &Path| {
        let plain = if path.extension().is_some_and(|end| end == "gz" || end == "zst") {
            path.with_extension("")
        } else {
            path.into()
        };
        plain.file_stem().map(|stem| stem.to_string_lossy().into_owned())
    };
    let folder = |path: &Path| Some(path.parent()?.file_name()?.to_string_lossy().into_owned());
    let whole = |path: &Path| Some(path.file_name()?.to_string_lossy().into_owned());
    let parts: [fn(&Path) -> Option<String>; 3] = [stem, folder, whole];
    let distinct = parts.iter().find_map(|part| {
        part(path).filter(|name| all.iter().filter(|other| part(other).as_ref() == Some(name)).count() == 1)
    });
    if path == "-" {
        "stdin".into()
    } else {
        id_from(&distinct.unwrap_or_else(|| path.to_string_lossy().into_owned()))
    }
}

/// Something that can be typed in a shell without quotes.
fn id_from(name: &str) -> String {
    let mut words = name
        .split(|letter: char| !letter.is_alphanumeric() && !"._-+".contains(letter))
        .filter(|word| !word.is_empty());
    let id: String = words.join("-").trim_start_matches(['-', '.']).chars().take(LONGEST_NAME / 3).collect();
    if id.is_empty() { "run".into() } else { id }
}

/// For an id that someone chose.
pub fn check_run_id(run_id: &str) -> Result<()> {
    if run_id == LATEST {
        return Err(
            Error::new("`latest` always means the newest run, so it cannot be an id").hint("Give another.")
        );
    }
    check_name("run id", run_id)
}

/// For run ids and app names, which are shown and typed everywhere.
pub fn check_name(kind: &str, name: &str) -> Result<()> {
    if name.trim().is_empty() || name.chars().count() > LONGEST_NAME || name.contains(char::is_control) {
        let start: String = name.chars().take(40).collect();
        return Err(Error::new(format!("{start:?} cannot be the {kind}"))
            .hint(format!("Use 1 to {LONGEST_NAME} characters on one line.")));
    }
    Ok(())
}
