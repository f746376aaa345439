//! Looks for held-out inputs in prompts and training files.

use std::{
    io::Read,
    path::{Path, PathBuf},
};

use itertools::Itertools;
use rayon::prelude::*;
use serde::Serialize;
use walkdir::{DirEntry, WalkDir};

use crate::{
    Error, Progress, Result,
    analysis::golden::quotes::{Quote, QuoteFinder, Search},
    import::{ReadOptions, Records, Stream, display_name},
    model::{Name, Split},
    workbench::{WORKSPACE_FOLDER, Workbench},
};

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Leak {
    pub case_id: Name,
    pub path: String,
    /// Of the unpacked text. In a Parquet file, the row.
    pub line: u64,
    /// False when only a passage of the input is there.
    pub whole: bool,
}

#[derive(Debug, Clone, Default)]
pub struct LeakReport {
    pub dataset_version: String,
    pub heldout: usize,
    /// Held-out cases with too little input to look for.
    pub unsearchable: Vec<Name>,
    pub files: usize,
    pub leaks: Vec<Leak>,
    /// Files that could not be searched to their end. With no leak, the first is the error.
    pub unread: Vec<Error>,
}

impl Workbench {
    /// Each path is a file of any size, a folder, or `-`.
    pub fn golden_leaks(
        &self,
        app: &str,
        paths: &[PathBuf],
        encoding: Option<&str>,
        progress: &Progress,
    ) -> Result<LeakReport> {
        let set = self.golden_set(app, None)?;
        let finder = QuoteFinder::new(&set.cases, |case| case.split == Split::Heldout);
        let files: Vec<_> = paths.iter().map(|path| files_in(path)).flatten_ok().try_collect()?;
        let files = files.into_iter().unique().collect_vec();
        let searched = files.par_iter().with_max_len(1).map(|path| {
            let mut search = finder.search();
            let read = search_file(path, &mut search, encoding, progress);
            (display_name(path), search.quotes(), read)
        });
        let mut report = LeakReport {
            dataset_version: set.id().into(),
            heldout: set.cases.iter().filter(|case| case.split == Split::Heldout).count(),
            unsearchable: finder.unsearchable.clone(),
            files: files.len(),
            ..LeakReport::default()
        };
        for (path, quotes, read) in searched.collect::<Vec<_>>() {
            let leak = |Quote { case_id, line, is_whole }| Leak {
                case_id,
                path: path.clone(),
                line,
                whole: is_whole,
            };
            report.leaks.extend(quotes.into_iter().map(leak));
            report.unread.extend(read.err());
        }
        progress.check()?;
        match report.unread.first() {
            Some(error) if report.leaks.is_empty() => Err(error.clone()),
            _ => Ok(report),
        }
    }
}

/// A folder's files, without git's and Flipside's own.
fn files_in(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let is_wanted = |entry: &DirEntry| {
        entry.depth() == 0 || ![".git", WORKSPACE_FOLDER].iter().any(|name| entry.file_name() == *name)
    };
    let mut files = Vec::new();
    for entry in WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_wanted)
    {
        match entry {
            Ok(entry) => files.extend(entry.file_type().is_file().then(|| entry.into_path())),
            Err(cause) => {
                // A link that leads nowhere, or in a circle, hides no text.
                if let Some(io) = cause.io_error().filter(|io| io.kind() != std::io::ErrorKind::NotFound) {
                    return Err(Error::io("read", cause.path().unwrap_or(path), io));
                }
            }
        }
    }
    Ok(files)
}

fn search_file(path: &Path, search: &mut Search, encoding: Option<&str>, progress: &Progress) -> Result<()> {
    let named = |error: Error| error.at(display_name(path));
    let mut stream = Stream::open(path, progress)?.unpacked().map_err(named)?;
    match stream.peek(6).map_err(named)? {
        [b'P', b'A', b'R', b'1', ..] => {
            let rows = Records::open(path, &[], &ReadOptions::default(), progress)?.for_each(|row| {
                search.read_line(row.metadata().as_ref().map_or("", |json| json.as_str()));
                Ok(())
            });
            rows.map(drop)
        }
        [b'P', b'K', 3, 4, ..] => search_zip(stream, search, progress).map_err(named),
        [0xfd, b'7', b'z', b'X', ..]
        | [b'B', b'Z', b'h', _, b'1', b'A', ..]
        | [b'7', b'z', 0xbc, 0xaf, ..]
        | [4, 0x22, 0x4d, 0x18, ..] => {
            Err(named(Error::new("it is packed in a way that Flipside cannot undo"))
                .hint("Unpack it into a pipe, as in `xzcat FILE | flipside golden leaks -`."))
        }
        _ => search_text(stream.decoded(encoding)?, search).map_err(named),
    }
}

fn search_text(text: impl Read, search: &mut Search) -> Result<()> {
    search.read_all(text).map_err(|cause| cause.downcast().unwrap_or_else(cannot_read))
}

/// This covers .xlsx and .docx files too.
fn search_zip(stream: Stream, search: &mut Search, progress: &Progress) -> Result<()> {
    let mut archive = zip::ZipArchive::new(stream.into_file()?).map_err(cannot_read)?;
    (0..archive.len()).try_for_each(|index| {
        progress.check()?;
        search_text(archive.by_index(index).map_err(cannot_read)?, search)
    })
}

fn cannot_read(cause: impl std::fmt::Display) -> Error {
    Error::new(format!("cannot be searched: {cause}")).hint("The file may be damaged or cut short.")
}
