//! Finds the result files in a folder.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use walkdir::{DirEntry, WalkDir};

use super::{ReadOptions, SavedMapping, Source, results};
use crate::{Error, Progress, Result, error::ErrorKind};

const EXTENSIONS: [&str; 9] = ["jsonl", "ndjson", "json", "csv", "tsv", "xlsx", "parquet", "eval", "xml"];
const SKIPPED_FOLDERS: [&str; 4] = ["node_modules", "target", "venv", "__pycache__"];

/// Both lists are in order of path.
#[derive(Debug, Default)]
pub struct Folder {
    /// These look like results from their first rows, or are too damaged to tell.
    pub results: Vec<PathBuf>,
    /// Data files that hold something else, such as settings or a summary.
    pub others: Vec<PathBuf>,
}

fn is_searched(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    let is_hidden = name.starts_with('.') && name != ".deepeval";
    entry.depth() == 0 || !entry.file_type().is_dir() || !(is_hidden || SKIPPED_FOLDERS.contains(&&*name))
}

fn is_data(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let unpacked = name.trim_end_matches(".gz").trim_end_matches(".zst");
    // macOS and Excel leave such files beside the real ones.
    let is_litter = name.starts_with("._") || name.starts_with("~$");
    !is_litter
        && unpacked.rsplit_once('.').is_some_and(|(_, extension)| EXTENSIONS.contains(&extension))
        && path.is_file()
}

impl Folder {
    /// Searches `root` and the folders in it, but for hidden ones and those of package managers.
    pub fn list(
        root: &Path,
        options: &ReadOptions,
        saved: &SavedMapping,
        progress: &Progress,
    ) -> Result<Self> {
        let mut paths = Vec::new();
        for entry in WalkDir::new(root).sort_by_file_name().into_iter().filter_entry(is_searched) {
            progress.check()?;
            let entry =
                entry.map_err(|cause| Error::new(format!("cannot search {}: {cause}", root.display())))?;
            paths.extend(Some(entry.into_path()).filter(|path| is_data(path)));
        }
        let holds_results = |path: &PathBuf| match Source::open(path, options, saved, &Progress::default()) {
            Ok(Source::Table(table, options)) => results::seems_to_be(&table, &options),
            Ok(_) => true,
            Err(error) => error.kind != ErrorKind::NotFound,
        };
        let (results, others) =
            paths.into_par_iter().partition(|path| progress.is_cancelled() || holds_results(path));
        progress.check().map(|()| Self { results, others })
    }
}
