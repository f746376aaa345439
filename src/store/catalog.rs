//! The live segments: those that some commit adds and none replaces.

use std::{
    cell::LazyCell,
    collections::{BTreeMap, HashSet},
    sync::Arc,
};

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{
    commit::{Commit, Segment, read_sealed},
    copies::{self, Commits},
    folder::{self, Folder, damaged},
};
use crate::{Error, Result};

#[derive(Debug, Default)]
pub struct Catalog {
    pub commits: Commits,
    /// Oldest commit first.
    pub live: Vec<Arc<Segment>>,
    /// Records that are damaged or lost, and have no copy.
    pub damage: Vec<Error>,
    /// A hash of the records' names.
    pub version: u64,
    /// The commits that the checkpoint held when it was read.
    checkpointed: Arc<HashSet<String>>,
}

impl Catalog {
    /// `None` when the folder holds the same records as before.
    pub fn refreshed(&self, folder: &Folder) -> Result<Option<Self>> {
        let ids = record_ids(folder)?;
        let version = ids.iter().fold(0, |hash, id| xxh3_64_with_seed(id.as_bytes(), hash));
        if version == self.version && !ids.is_empty() && self.damage.is_empty() {
            return Ok(None);
        }

        let mut known = self.commits.clone();
        let mut catalog = Self { version, checkpointed: self.checkpointed.clone(), ..Self::default() };
        if known.is_empty() {
            known = copies::read_checkpoint(folder);
            catalog.checkpointed = Arc::new(known.keys().cloned().collect());
        }
        let mut unread = BTreeMap::new();
        for id in &ids {
            match known.remove(id).map_or_else(|| read_record(folder, id), Ok) {
                Ok(commit) => drop(catalog.commits.insert(id.clone(), commit)),
                Err(error) => drop(unread.insert(id.clone(), error)),
            }
        }
        let copies = LazyCell::new(|| copies::read_all(folder));
        let lost = if folder.is_scratch() { Vec::new() } else { segments_without_a_record(folder, &ids)? };
        for id in unread.keys().map(String::as_str).chain(lost.iter().filter_map(|id| Commit::of_segment(id)))
        {
            catalog.commits.extend(copies.get(id).map(|copy| (id.to_owned(), copy.clone())));
        }

        let replaced = catalog.replaced();
        let still_needed = lost.iter().filter(|id| !replaced.contains(id.as_str()));
        for id in still_needed.filter_map(|id| Commit::of_segment(id)) {
            unread
                .insert(id.into(), damaged(&folder.record(id), "it is missing, and its data files are not"));
        }
        unread.retain(|id, _| !catalog.commits.contains_key(id));
        let added = catalog.commits.values().flat_map(|commit| &commit.adds);
        catalog.live = added.filter(|segment| !replaced.contains(&*segment.id)).cloned().collect();
        catalog.damage = unread.into_values().collect();
        Ok(Some(catalog))
    }

    /// What a lost record held is unknown, so with one, any answer could be wrong.
    pub fn check_is_whole(&self) -> Result<()> {
        self.damage.first().map_or(Ok(()), |damage| Err(damage.clone()))
    }

    pub fn replaced(&self) -> HashSet<&str> {
        self.commits.values().flat_map(|commit| &commit.replaces).map(String::as_str).collect()
    }

    pub fn records_since_checkpoint(&self) -> usize {
        self.commits.keys().filter(|id| !self.checkpointed.contains(*id)).count()
    }
}

/// In order. Other names in the folder are litter, such as a file manager's copies.
pub fn record_ids(folder: &Folder) -> Result<Vec<String>> {
    let names = folder::list(&folder.commits())?;
    let stems = names.iter().filter_map(|name| name.strip_suffix(".json"));
    let mut ids: Vec<String> = stems.filter(|id| Commit::is_id(id)).map(Into::into).collect();
    ids.sort_unstable();
    Ok(ids)
}

/// The commit, segment and table that a data file's name tells of, unless it is litter.
pub fn data_file_parts(name: &str) -> Option<(&str, &str, &str)> {
    let (segment, table) = name.strip_suffix(".parquet")?.split_once('.')?;
    let commit = Commit::of_segment(segment)?;
    table.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_').then_some((commit, segment, table))
}

/// Data files come after their commit's draft and go before its record, so one with neither shows
/// that the record was lost.
fn segments_without_a_record(folder: &Folder, ids: &[String]) -> Result<Vec<String>> {
    let (ids, mut lost) = (ids.iter().map(String::as_str).collect::<foldhash::HashSet<_>>(), Vec::new());
    for name in folder::list(&folder.data())? {
        // A writer may be at work, and these looks follow the order of its steps.
        if let Some((commit, segment, _)) = data_file_parts(&name)
            && !ids.contains(commit)
            && !folder.draft(commit).exists()
            && !folder.record(commit).exists()
            && folder.data().join(&name).exists()
        {
            lost.push(segment.to_owned());
        }
    }
    Ok(lost)
}

pub fn read_record(folder: &Folder, id: &str) -> Result<Arc<Commit>> {
    let path = folder.record(id);
    let commit: Commit = read_sealed(&path)?;
    if commit.id != id || !commit.has_plain_names() {
        return Err(damaged(&path, "it is not a commit record of that name"));
    }
    Ok(commit.found_in(folder))
}
