//! Answers of apps and judges, kept so that an equal request need not be paid for twice. There is a
//! folder for each commit and a file for each answer. Any of it may be lost without harm.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use serde::{Serialize, de::DeserializeOwned};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use super::{
    Store,
    journal::line::{checked, with_checksum},
};
use crate::{Result, error::OrCannot, model::secrets};

const FOLDER: &str = "cache";
/// A commit's answers go once none has been added for this long.
const KEPT_FOR: Duration = Duration::from_secs(14 * 86_400);

#[derive(Debug, Clone)]
pub struct CallCache {
    folder: PathBuf,
    reads: bool,
}

pub struct CacheEntry<'a> {
    cache: &'a CallCache,
    path: Option<PathBuf>,
}

impl Store {
    /// Without `reads`, every answer is fresh, and is kept for later.
    pub fn call_cache(&self, commit: &str, reads: bool) -> CallCache {
        CallCache {
            folder: self.root().join(FOLDER).join(format!("{:016x}", xxh3_64(commit.as_bytes()))),
            reads,
        }
    }

    /// For what one run has paid for in attempts that are not complete yet.
    pub fn held_calls(&self, run_id: &str) -> CallCache {
        self.call_cache(&format!("run {run_id}"), true)
    }

    pub fn clear_call_cache(&self) -> Result<()> {
        let folder = self.root().join(FOLDER);
        if folder.exists() { fs::remove_dir_all(&folder).or_cannot("remove", &folder) } else { Ok(()) }
    }

    pub fn prune_call_cache(&self) {
        let commits = fs::read_dir(self.root().join(FOLDER)).into_iter().flatten().flatten();
        for old in commits.map(|entry| entry.path()).filter(|path| is_older(path, KEPT_FOR)) {
            fs::remove_dir_all(old).ok();
        }
    }
}

pub(super) fn is_older(path: &Path, age: Duration) -> bool {
    let changed = path.metadata().and_then(|found| found.modified());
    changed.is_ok_and(|changed| changed.elapsed().is_ok_and(|elapsed| elapsed > age))
}

impl CallCache {
    pub fn clear(&self) {
        fs::remove_dir_all(&self.folder).ok();
    }

    /// `request` is everything that the answer depends on.
    pub fn entry(&self, request: &impl Serialize) -> CacheEntry<'_> {
        let key = serde_json::to_vec(request).ok().map(|bytes| xxh3_128(&bytes));
        CacheEntry { cache: self, path: key.map(|key| self.folder.join(format!("{key:032x}.json"))) }
    }
}

impl CacheEntry<'_> {
    pub fn is_known(&self) -> bool {
        self.cache.reads && self.path.as_ref().is_some_and(|path| path.exists())
    }

    /// A torn or damaged file is a miss.
    pub fn read<T: DeserializeOwned>(&self) -> Option<T> {
        let bytes = fs::read(self.path.as_ref().filter(|_| self.cache.reads)?).ok()?;
        serde_json::from_slice(checked(&bytes)?).ok()
    }

    /// An answer that holds a secret is not kept. With the secret hidden, it would pass a check for leaks.
    pub fn write(&self, answer: &impl Serialize) {
        let Some((path, bytes)) = self.path.as_ref().zip(serde_json::to_string(answer).ok()) else { return };
        if secrets::holds_any(&bytes) {
            return;
        }
        let bytes = with_checksum(bytes.into_bytes());
        // Renamed into place, so that two runs that write at once cannot blend their answers.
        let draft = path.with_extension(format!("{:x}", fastrand::u64(..)));
        let written = fs::write(&draft, &bytes)
            .or_else(|_| fs::create_dir_all(&self.cache.folder).and_then(|()| fs::write(&draft, &bytes)));
        written.and_then(|()| fs::rename(&draft, path)).ok();
    }
}
