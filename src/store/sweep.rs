//! Removes files that nothing needs any more. The caller holds the writers' lock.
//!
//! A file is removed only on positive evidence, a draft or a record that replaces it, and never
//! because no record names it: that would turn one lost record into lost data.

use std::collections::HashSet;

use super::{
    Shelf,
    folder::{self, Folder},
};
use crate::Result;

pub const DRAFT: &str = "draft";

/// The checkpoint is rewritten once this many records lie outside it.
const CHECKPOINT_EVERY: usize = 32;

/// Clears up after a write that failed or was killed.
pub fn remove_abandoned(folder: &Folder) -> Result<()> {
    for name in folder::list(&folder.commits())? {
        let Some((commit_id, DRAFT)) = name.split_once('.') else { continue };
        if !folder.record(commit_id).exists() {
            let unfinished = folder::list(&folder.data())?
                .into_iter()
                .filter(|file| file.starts_with(&format!("{commit_id}-")));
            unfinished.into_iter().try_for_each(|file| folder::remove(&folder.data().join(file)))?;
        }
        folder::remove(&folder.commits().join(&name))?;
    }
    Ok(())
}

/// False when a reader may still hold replaced files, which then wait for the next writer.
pub fn sweep(shelf: &Shelf) -> Result<bool> {
    let is_clean = remove_replaced(shelf)?;
    let catalog = shelf.current()?;
    if catalog.damage.is_empty() && catalog.records_since_checkpoint() >= CHECKPOINT_EVERY {
        write_checkpoint(shelf)?;
    }
    Ok(is_clean)
}

pub fn write_checkpoint(shelf: &Shelf) -> Result<()> {
    shelf.current()?.write_checkpoint(&shelf.folder)?;
    shelf.forget();
    Ok(())
}

fn remove_replaced(shelf: &Shelf) -> Result<bool> {
    let catalog = shelf.current()?;
    let replaced = catalog.replaced();
    let mut named: HashSet<&str> =
        catalog.commits.values().flat_map(|commit| &commit.adds).map(|segment| &*segment.id).collect();
    if replaced.is_disjoint(&named) && catalog.commits.values().all(|commit| !commit.adds.is_empty()) {
        return Ok(true);
    }
    let Some(_no_readers) = shelf.folder.try_lock_out_readers()? else { return Ok(false) };

    for commit in catalog.commits.values() {
        let obsolete: Vec<_> = commit.adds.iter().filter(|segment| replaced.contains(&*segment.id)).collect();
        for segment in &obsolete {
            segment.files.iter().try_for_each(|file| folder::remove(&segment.path(&file.table)))?;
        }
        // A record stays while it is all that keeps another record's segment from coming back.
        let hides_a_segment =
            commit.replaces.iter().any(|id| named.contains(&**id)) || !catalog.damage.is_empty();
        if obsolete.len() == commit.adds.len() && !hides_a_segment {
            if !commit.replaces.is_empty() {
                shelf.folder.sync(&shelf.folder.commits())?;
            }
            folder::remove(&shelf.folder.record(&commit.id))?;
            named.retain(|id| !id.starts_with(&commit.id));
        }
    }
    Ok(true)
}
