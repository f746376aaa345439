//! Begins journals, and finds those that a workspace has.

use std::{
    fs::{self, File},
    io::Write,
    os::unix::fs::MetadataExt,
    path::PathBuf,
    time::Duration,
};

use serde::Serialize;
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use super::{Header, Journal, is_held, line::with_checksum};
use crate::{
    Error, Result,
    error::OrCannot,
    model::{RunMeta, json_line},
    store::{Store, call_cache::is_older, folder::list},
};

const FOLDER: &str = "journal";
const EXTENSION: &str = "run";

impl Store {
    fn journal_path(&self, run_id: &str) -> PathBuf {
        self.root().join(FOLDER).join(format!("{:032x}.{EXTENSION}", xxh3_128(run_id.as_bytes())))
    }

    fn journal_paths(&self) -> impl Iterator<Item = PathBuf> {
        let folder = self.root().join(FOLDER);
        let paths = list(&folder).unwrap_or_default().into_iter().map(move |name| folder.join(name));
        paths.filter(|path| path.extension().is_some_and(|end| end == EXTENSION))
    }

    pub(in crate::store) fn damaged_journals(&self) -> Vec<PathBuf> {
        self.journal_paths().filter(|path| Journal::look_at(path.clone()).is_err()).collect()
    }

    pub fn has_journal(&self, run_id: &str) -> bool {
        self.journal_path(run_id).exists()
    }

    /// `recipe` is what it takes to resume the run.
    pub fn begin_journal(&self, meta: &RunMeta, recipe: &impl Serialize) -> Result<Journal> {
        let (path, folder) = (self.journal_path(&meta.run_id), self.root().join(FOLDER));
        drop(self.workspace.folder.lock_for_writing()?);
        fs::create_dir_all(&folder).or_cannot("create", &folder)?;
        let recipe =
            serde_json::value::to_raw_value(recipe).map_err(|cause| Error::new(cause.to_string()))?;
        let header = Header { meta: meta.clone(), recipe, has_checksums: true };
        let line = with_checksum(json_line(&header)?.trim_ascii_end().into());
        // Nobody sees it before it is locked and has its first line.
        let mut draft = tempfile::Builder::new()
            .make_in(&folder, |path| File::options().read(true).append(true).create_new(true).open(path))
            .or_cannot("write to", &folder)?;
        draft.as_file().lock().and_then(|()| draft.write_all(&line)).or_cannot("write", &path)?;
        let file = draft.persist_noclobber(&path).map_err(|cause| cause.error).or_cannot("write", &path)?;
        let end = line.len() as u64;
        Ok(Journal { path, file, header, attempts: Vec::new(), texts: Vec::new(), end, spent_usd: None })
    }

    /// As it is now, for reading.
    pub fn journal(&self, run_id: &str) -> Result<Option<Journal>> {
        Journal::look_at(self.journal_path(run_id))
    }

    pub fn journals(&self) -> impl Iterator<Item = Result<Journal>> {
        self.journal_paths().filter_map(|path| Journal::look_at(path).transpose())
    }

    /// Those that nothing has been added to for `age`, now held by this process.
    pub fn abandoned_journals(&self, age: Duration) -> impl Iterator<Item = Journal> {
        self.journal_paths()
            .filter(move |path| is_older(path, age))
            .filter_map(|path| Journal::take(path).ok())
    }

    /// For adding to. It fails while another process does so.
    pub fn take_journal(&self, run_id: &str) -> Result<Journal> {
        Journal::take(self.journal_path(run_id)).map_err(|error| error.at(run_id))
    }

    /// Changes when a run starts or stops, and once a second while it goes on.
    pub fn journals_version(&self) -> u64 {
        let of_one = |path: PathBuf| {
            let file = File::open(&path).ok()?;
            let changed = file.metadata().ok()?.mtime();
            Some(xxh3_64(format!("{}{changed}{}", path.display(), is_held(&file)).as_bytes()))
        };
        self.journal_paths().filter_map(of_one).fold(0, u64::wrapping_add)
    }
}
