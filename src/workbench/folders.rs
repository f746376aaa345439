//! Folders of result files, and the column mapping that an app has saved.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::{
    Workbench,
    files::{FileRuns, check_name},
    resolve::Selection,
};
use crate::{
    Error, Progress, Result, config,
    error::ErrorKind,
    import::{Folder, Keep, Preview, SavedMapping},
};

/// What to do about a result file in a folder that cannot be read.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum OnFault {
    Stop,
    Note,
}

impl Workbench {
    /// As [`Workbench::read_files`], where a folder stands for the result files in it. Also gives
    /// notes on what was passed over.
    pub(super) fn read_files_and_folders(
        &self,
        named: &[&Path],
        selection: &Selection,
        on_fault: OnFault,
        progress: &Progress,
    ) -> Result<(Vec<FileRuns>, Vec<String>)> {
        let (mut paths, mut notes) = (Vec::new(), Vec::new());
        for &path in named {
            if !path.is_dir() {
                paths.push(path.to_owned());
                continue;
            }
            let Folder { results, others } =
                Folder::list(path, &selection.reading, self.saved_mapping(selection), progress)?;
            if results.is_empty() {
                return Err(Error::not_found(format!("{} holds no result files", path.display())).hint(
                    "Name a file to learn why it is not read as one. docs/formats.md lists the formats.",
                ));
            }
            if !others.is_empty() {
                let names =
                    others.iter().take(8).map(|other| other.strip_prefix(path).unwrap_or(other).display());
                let more =
                    if others.len() > 8 { format!(" and {} more", others.len() - 8) } else { String::new() };
                notes.push(format!(
                    "{}: passed over, as they hold no results: {}{more}",
                    path.display(),
                    names.format(", ")
                ));
            }
            paths.extend(results);
        }
        let paths = paths.iter().map(PathBuf::as_path).unique().collect_vec();
        let (mut files, mut faults) = (Vec::new(), Vec::new());
        for (path, file) in paths.iter().zip(self.read_each(&paths, selection, Keep::Text, progress)) {
            match file {
                Ok(file) => files.push(file),
                Err(error) if named.contains(path) || error.kind == ErrorKind::Cancelled => {
                    return Err(error);
                }
                Err(error) if on_fault == OnFault::Stop && error.kind != ErrorKind::NotFound => {
                    return Err(error);
                }
                Err(error) => faults.push(error),
            }
        }
        notes.extend(faults.iter().map(|fault| format!("Left out {fault}")));
        faults.into_iter().next().filter(|_| files.is_empty()).map_or(Ok((files, notes)), Err)
    }

    /// That of the app that was named, or else of the only one.
    pub(super) fn saved_mapping(&self, selection: &Selection) -> &SavedMapping {
        &self.config.app(&selection.app.clone().unwrap_or_else(|| self.app_for_unnamed_runs())).reading
    }

    /// Makes later commands read the app's files as `preview` does, and gives the file that it wrote.
    pub fn save_mapping(&self, app: &str, preview: &Preview) -> Result<PathBuf> {
        check_name("app", app)?;
        let beside_workspace = || self.root().with_file_name(config::FILE_NAME);
        let path = self.config.path.clone().unwrap_or_else(beside_workspace);
        config::save_mapping(&path, app, &preview.added_to(&self.config.app(app).reading)).map(|()| path)
    }
}
