//! The live segments: those that some commit adds and none replaces.

use std::{
    collections::{BTreeMap, HashSet},
    fs,
    sync::Arc,
};

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{
    commit::{Commit, Segment, read_sealed, seal},
    folder::{self, Folder, damaged},
};
use crate::{Error, Result, error::OrCannot};

#[derive(Debug, Default)]
pub struct Catalog {
    pub commits: BTreeMap<String, Arc<Commit>>,
    /// Oldest commit first.
    pub live: Vec<Arc<Segment>>,
    pub damage: Vec<Error>,
    /// A hash of the records' names.
    pub version: u64,
    /// The commits that the checkpoint held when it was read.
    checkpointed: Arc<HashSet<String>>,
}

impl Catalog {
    /// `None` when the folder holds the same records as before. The records decide what exists; the
    /// checkpoint only saves opening each of them.
    pub fn refreshed(&self, folder: &Folder) -> Result<Option<Self>> {
        let names = folder::list(&folder.commits())?;
        let mut ids: Vec<&str> = names.iter().filter_map(|name| name.strip_suffix(".json")).collect();
        ids.sort_unstable();
        let version = ids.iter().fold(0, |hash, id| xxh3_64_with_seed(id.as_bytes(), hash));
        if version == self.version && self.damage.is_empty() {
            return Ok(None);
        }

        let mut known = self.commits.clone();
        let mut catalog = Self { version, checkpointed: self.checkpointed.clone(), ..Self::default() };
        if known.is_empty() {
            known = read_checkpoint(folder);
            catalog.checkpointed = Arc::new(known.keys().cloned().collect());
        }
        for id in ids {
            match known.remove(id).map_or_else(|| read_record(folder, id), Ok) {
                Ok(commit) => drop(catalog.commits.insert(id.into(), commit)),
                Err(error) => catalog.damage.push(error),
            }
        }
        let replaced = catalog.replaced();
        let added = catalog.commits.values().flat_map(|commit| &commit.adds);
        catalog.live = added.filter(|segment| !replaced.contains(&*segment.id)).cloned().collect();
        Ok(Some(catalog))
    }

    pub fn replaced(&self) -> HashSet<&str> {
        self.commits.values().flat_map(|commit| &commit.replaces).map(String::as_str).collect()
    }

    pub fn records_since_checkpoint(&self) -> usize {
        self.commits.keys().filter(|id| !self.checkpointed.contains(*id)).count()
    }

    /// Not synced: a checkpoint that is lost or torn is only ignored.
    pub fn write_checkpoint(&self, folder: &Folder) -> Result<()> {
        let (draft, path) = (folder.root().join("checkpoint.new"), folder.checkpoint());
        fs::write(&draft, seal(&self.commits.values().collect::<Vec<_>>())?).or_cannot("write", &draft)?;
        fs::rename(&draft, &path).or_cannot("write", &path)
    }
}

pub fn read_record(folder: &Folder, id: &str) -> Result<Arc<Commit>> {
    let path = folder.record(id);
    let commit: Commit = read_sealed(&path)?;
    if commit.id != id || !commit.has_plain_names() {
        return Err(damaged(&path, "it is not a commit record of that name"));
    }
    Ok(commit.found_in(folder))
}

pub fn read_checkpoint(folder: &Folder) -> BTreeMap<String, Arc<Commit>> {
    let commits: Vec<Commit> = read_sealed(&folder.checkpoint()).unwrap_or_default();
    commits
        .into_iter()
        .filter(Commit::has_plain_names)
        .map(|commit| (commit.id.clone(), commit.found_in(folder)))
        .collect()
}
