//! What a workspace remembers of one remote. It holds keys and no text, and losing it costs only a
//! longer sync.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::Clash;
use crate::{
    Result,
    error::OrCannot,
    store::{
        Store,
        commit::{read_sealed, seal},
        disk::WholeFile,
        folder,
    },
};

const FOLDER: &str = "sync";

/// One sync or purge at a time, so that a sync cannot bring in what a purge is removing.
pub struct SyncLock {
    staging: PathBuf,
    _lock: File,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Ledger {
    /// Segments that have nothing more to send.
    pub settled: BTreeSet<String>,
    /// Keys of the purges that came from the remote.
    pub learned: BTreeSet<u64>,
    /// Keys of the purges that this workspace has carried out on the remote.
    pub honoured: BTreeSet<u64>,
    /// Keys of the purges that the remote has, or may have.
    #[serde(default)]
    pub sent: BTreeSet<u64>,
    pub clashes: BTreeSet<Clash>,
    #[serde(skip)]
    folder: PathBuf,
}

fn remove_folder(path: &Path) -> Result<()> {
    match fs::remove_dir_all(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(()),
        other => other.or_cannot("remove", path),
    }
}

impl Store {
    /// Waits for its turn, and clears away the downloads of a sync that was killed.
    pub fn lock_for_sync(&self) -> Result<SyncLock> {
        drop(self.workspace.folder.lock_for_writing()?);
        let path = self.root().join("sync.lock");
        let lock = File::options().create(true).append(true).open(&path).or_cannot("write", &path)?;
        lock.lock().or_cannot("lock", &path)?;
        let staging = self.root().join("staging");
        remove_folder(&staging)?;
        fs::create_dir(&staging).or_cannot("create", &staging)?;
        Ok(SyncLock { staging, _lock: lock })
    }

    pub fn ledger(&self, remote: &str, _turn: &SyncLock) -> Result<Ledger> {
        Ledger::open(self.root().join(FOLDER).join(format!("{:016x}", xxh3_64(remote.as_bytes()))))
    }

    /// One for each remote that the workspace has synced with.
    pub fn ledgers(&self, _turn: &SyncLock) -> Result<Vec<Ledger>> {
        let folders = fs::read_dir(self.root().join(FOLDER)).into_iter().flatten().flatten();
        folders.map(|entry| entry.path()).filter(|path| path.is_dir()).map(Ledger::open).collect()
    }

    /// The next sync looks at every parcel again, and so brings back what was lost here.
    pub fn forget_parcels(&self, turn: &SyncLock) -> Result<()> {
        for mut ledger in self.ledgers(turn)? {
            ledger.settled.clear();
            ledger.save()?;
            remove_folder(&ledger.receipts_folder())?;
        }
        Ok(())
    }
}

impl SyncLock {
    /// For parcels on their way in or out.
    pub fn staging(&self) -> &Path {
        &self.staging
    }
}

impl Drop for SyncLock {
    fn drop(&mut self) {
        remove_folder(&self.staging).ok();
    }
}

impl Ledger {
    fn open(folder: PathBuf) -> Result<Self> {
        let saved = read_sealed(&folder.join("ledger.json")).unwrap_or_default();
        let ledger = Self { folder, ..saved };
        fs::create_dir_all(ledger.receipts_folder()).or_cannot("create", &ledger.folder)?;
        Ok(ledger)
    }

    pub fn has_spread(&self, purge: &u64) -> bool {
        [&self.sent, &self.learned, &self.honoured].iter().any(|keys| keys.contains(purge))
    }

    pub fn save(&self) -> Result<()> {
        let (path, bytes) = (self.folder.join("ledger.json"), seal(self)?);
        WholeFile::replace(&path, bytes).or_cannot("write", &path)
    }

    fn receipts_folder(&self) -> PathBuf {
        self.folder.join("receipts")
    }

    /// The names of the parcels that were sent or taken in.
    pub fn receipts(&self) -> Result<Vec<String>> {
        folder::list(&self.receipts_folder())
    }

    /// The keys in that parcel.
    pub fn receipt(&self, parcel: &str) -> Result<Vec<u64>> {
        let path = self.receipts_folder().join(parcel);
        let bytes = fs::read(&path).or_cannot("read", &path)?;
        Ok(bytes.as_chunks().0.iter().map(|&key| u64::from_le_bytes(key)).collect())
    }

    pub fn add_receipt(&self, parcel: &str, keys: &[u64]) -> Result<()> {
        let (draft, path) = (self.folder.join("receipt.new"), self.receipts_folder().join(parcel));
        let bytes: Vec<u8> = keys.iter().flat_map(|key| key.to_le_bytes()).collect();
        fs::write(&draft, bytes).and_then(|()| fs::rename(&draft, &path)).or_cannot("write", &path)
    }

    pub fn remove_receipt(&self, parcel: &str) -> Result<()> {
        folder::remove(&self.receipts_folder().join(parcel))
    }
}
