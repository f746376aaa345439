//! The workspace: immutable Parquet files, the commit records that name them, and DuckDB over both.
//! docs/storage.md describes the format.

mod call_cache;
mod catalog;
mod checked;
mod commit;
mod compact;
mod conform;
mod copies;
pub mod disk;
mod doctor;
mod folder;
mod journal;
mod lake;
mod notices;
pub mod online;
mod order;
mod parquet_read;
mod parquet_write;
pub mod purge;
mod records;
mod runs;
pub mod schema;
pub mod sharing;
pub mod sql;
mod sweep;
pub mod tables;
mod transaction;

use std::{
    fs::File,
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

pub use call_cache::CacheEntry;
pub use call_cache::CallCache;
use catalog::Catalog;
pub use commit::Segment;
pub use doctor::{Checkup, Finding, Remedy};
use folder::Folder;
pub use journal::Journal;
pub use lake::LakeTable;
pub use notices::send_notices_to;
pub use purge::Removal;
pub use records::{Record, Scope};
pub use runs::{NewRun, RecordedGate, RunReader, StoredRun, content_digest, facts_digest};
pub use transaction::Transaction;

use crate::{Result, error::OrCannot, locked};

pub struct Store {
    workspace: Shelf,
    /// Result files that are only being looked at.
    scratch: Mutex<Arc<Vec<Arc<Segment>>>>,
}

/// A folder, and its catalog as last read.
struct Shelf {
    folder: Folder,
    catalog: Mutex<Arc<Catalog>>,
}

impl Shelf {
    fn new(folder: Folder) -> Self {
        Self { folder, catalog: Mutex::default() }
    }

    fn current(&self) -> Result<Arc<Catalog>> {
        let mut catalog = locked(&self.catalog);
        if let Some(newer) = catalog.refreshed(&self.folder)? {
            *catalog = Arc::new(newer);
        }
        Ok(catalog.clone())
    }

    /// The next reader starts again from the checkpoint.
    fn forget(&self) {
        *locked(&self.catalog) = Arc::default();
    }
}

impl Store {
    /// Touches nothing: a workspace that does not exist is empty until the first write.
    pub fn at(root: PathBuf) -> Self {
        Self { workspace: Shelf::new(Folder::workspace(root)), scratch: Mutex::default() }
    }

    pub fn root(&self) -> &Path {
        self.workspace.folder.root()
    }

    /// Take one for each operation and let it go: while it lives, no file that it names is removed.
    pub fn snapshot(&self) -> Result<Snapshot> {
        let hold = self.workspace.folder.hold_for_reading()?;
        let workspace = if hold.is_some() { self.workspace.current()? } else { Arc::default() };
        workspace.check_is_whole()?;
        let scratch = locked(&self.scratch).clone();
        Ok(Snapshot { workspace, scratch, _hold: hold })
    }

    /// Runs `change` as the only writer. All of it is stored, or none of it.
    pub fn write<T>(&self, change: impl FnOnce(&mut Transaction) -> Result<T>) -> Result<T> {
        let writer = self.workspace.folder.lock_for_writing()?;
        let result = Transaction::run(&self.workspace, |transaction| {
            transaction.before().workspace.check_is_whole()?;
            change(transaction)
        })?;
        // The change is safe by now, and housekeeping that fails is tried again by the next writer.
        let mut faults = compact::compact(&self.workspace);
        faults.extend(sweep::sweep(&self.workspace).err());
        if copies::log_is_long(&self.workspace.folder) {
            faults.extend(sweep::write_checkpoint(&self.workspace).err());
        }
        for fault in faults {
            notices::notify(format!("The change is stored, but tidying the workspace failed: {fault}"));
        }
        drop(writer);
        Ok(result)
    }

    /// As [`Store::write`], but what is written is seen by this process alone. Its files are kept
    /// open and lose their names, so they leave the disk however the process ends.
    pub fn write_scratch<T>(&self, change: impl FnOnce(&mut Transaction) -> Result<T>) -> Result<T> {
        let temp = disk::private_folder(&std::env::temp_dir())?;
        let shelf = Shelf::new(Folder::scratch(temp.path().into()));
        let _writer = shelf.folder.lock_for_writing()?;
        let earlier = locked(&self.scratch).clone();
        let result = Transaction::run_after(&shelf, earlier, change)?;
        disk::allow_many_open_files();
        let written = shelf.current()?.live.clone();
        for segment in &written {
            for file in &segment.files {
                let path = segment.path(&file.table);
                file.unnamed.set(File::open(&path).or_cannot("read", &path)?).ok();
            }
        }
        Arc::make_mut(&mut locked(&self.scratch)).extend(written);
        Ok(result)
    }
}

/// The store at one moment.
pub struct Snapshot {
    workspace: Arc<Catalog>,
    scratch: Arc<Vec<Arc<Segment>>>,
    _hold: Option<File>,
}

impl Snapshot {
    fn all_segments(&self) -> impl Iterator<Item = &Arc<Segment>> {
        self.workspace.live.iter().chain(self.scratch.iter())
    }

    /// The segments of one family that can hold rows within `scope`.
    pub fn segments<'a>(
        &'a self,
        family: &'a str,
        scope: &'a Scope,
    ) -> impl Iterator<Item = &'a Arc<Segment>> {
        self.all_segments().filter(move |segment| segment.family == family && scope.touches(segment))
    }

    /// Every app that has data of any kind, in order of name.
    pub fn apps(&self) -> Vec<String> {
        let names: std::collections::BTreeSet<_> = self.all_segments().map(|segment| &segment.app).collect();
        names.into_iter().filter(|name| !name.is_empty()).cloned().collect()
    }

    /// Differs between two snapshots when something was written in between.
    pub fn version(&self) -> u64 {
        self.workspace.version.wrapping_add(self.scratch.len() as u64)
    }
}
