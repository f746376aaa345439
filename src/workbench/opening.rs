//! What `flipside open` was given: runs, files or folders, and files whose columns need explaining.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::{Workbench, bundle, compare::Comparison, files::FileSpec, resolve::Selection};
use crate::{
    Error, Progress, Result,
    import::{self, Folder, Keep, Preview},
};

#[derive(Debug, Clone, Default)]
pub struct Opening {
    /// Of two runs, the first is the baseline.
    pub names: Vec<String>,
    pub selection: Selection,
}

#[derive(Debug, Clone, Default)]
pub struct Opened {
    /// `None` when there are several runs to choose among.
    pub comparison: Option<Comparison>,
    pub run_ids: Vec<String>,
    pub notes: Vec<String>,
}

/// One of the files that are being opened, as a picker of columns first shows it.
#[derive(Debug, Clone)]
pub struct Unmapped {
    pub opening: Opening,
    pub preview: Preview,
    /// The app that a mapping would be saved for.
    pub app: String,
}

impl Workbench {
    /// Brings what is named into view, without storing anything.
    pub fn open_named(&self, Opening { names, selection }: &Opening, progress: &Progress) -> Result<Opened> {
        let names = match &names[..] {
            [only] if let (run, Some(baseline)) = bundle::names_in(only) => vec![baseline, run],
            [_, _] => names.iter().map(|name| bundle::names_in(name).0).collect(),
            _ => names.clone(),
        };
        let paths = names.iter().map(Path::new).collect_vec();
        let is_browsing =
            paths.iter().any(|path| path.is_dir()) || matches!(paths[..], [only] if only.is_file());
        let found = if is_browsing {
            self.browse(&paths, selection, progress)?
        } else {
            self.resolve(&names.iter().map(String::as_str).collect_vec(), selection, Keep::Text, progress)?
        };
        let comparison = match &found.runs[..] {
            [only] => Some(self.compare(only.clone(), None)?),
            [baseline, run] if names.len() == 2 => Some(self.compare(run.clone(), Some(baseline.clone()))?),
            _ => None,
        };
        Ok(Opened {
            comparison,
            run_ids: found.runs.iter().map(|run| run.id().into()).collect(),
            notes: found.notes,
        })
    }

    /// The first table among the files that cannot be read as it is, or else the last one.
    pub fn file_to_map(&self, opening: Opening, progress: &Progress) -> Result<Unmapped> {
        let Selection { app, reading, .. } = &opening.selection;
        let saved = self.saved_mapping(&opening.selection);
        let mut paths = Vec::<PathBuf>::new();
        for name in &opening.names {
            if Path::new(name).is_dir() {
                paths.extend(Folder::list(Path::new(name), reading, saved, progress)?.results);
            }
            // A pipe cannot be read a second time.
            paths.extend(FileSpec::existing(name).map(|spec| spec.path).filter(|path| path.is_file()));
        }
        let previews = paths.iter().filter_map(|path| import::preview(path, reading, saved).ok());
        let preview =
            previews.into_iter().find_or_last(|preview| preview.outcome.is_err()).ok_or_else(|| {
                Error::new("there is no file here with columns to map")
                    .hint("Name a table on disk. For an eval tool's own file, use --pass-at and --criteria.")
            })?;
        Ok(Unmapped { app: app.clone().unwrap_or_else(|| self.app_for_unnamed_runs()), opening, preview })
    }
}
