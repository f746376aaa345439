//! A workspace's folder: where things are, its format version, and its two locks.

use std::{
    fs::{self, File},
    io::{ErrorKind, Read, Write},
    path::{Path, PathBuf},
    sync::mpsc,
    time::Duration,
};

use super::{disk, notices, sweep};
use crate::{Error, Result, error::OrCannot};

/// A release that adds a table or a column raises it, since an older one would drop them when it compacts.
pub const FORMAT_VERSION: u32 = 2;

/// A writer that waits this long for another says so.
const QUIET_WAIT: Duration = Duration::from_secs(1);

#[derive(Debug, Clone)]
pub struct Folder {
    root: PathBuf,
    is_scratch: bool,
}

impl Folder {
    pub fn workspace(root: PathBuf) -> Self {
        Self { root, is_scratch: false }
    }

    pub fn scratch(root: PathBuf) -> Self {
        Self { root, is_scratch: true }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn is_scratch(&self) -> bool {
        self.is_scratch
    }

    pub fn commits(&self) -> PathBuf {
        self.root.join("commits")
    }

    pub fn record(&self, commit_id: &str) -> PathBuf {
        self.commits().join(format!("{commit_id}.json"))
    }

    /// While it exists, data files that bear the commit's id are known to be unfinished.
    pub fn draft(&self, commit_id: &str) -> PathBuf {
        self.commits().join(format!("{commit_id}.{}", sweep::DRAFT))
    }

    pub fn data(&self) -> PathBuf {
        self.root.join("data")
    }

    pub fn checkpoint(&self) -> PathBuf {
        self.root.join("checkpoint.json")
    }

    pub fn checkpoint_log(&self) -> PathBuf {
        self.root.join("checkpoint.log")
    }

    pub fn proofs(&self) -> PathBuf {
        self.root.join("checked")
    }

    fn format(&self) -> PathBuf {
        self.root.join("format")
    }

    /// The format file, with its version, which is one that we know; `None` when there is no workspace yet.
    fn open_format(&self) -> Result<Option<(File, u32)>> {
        let path = self.format();
        let mut file = match File::open(&path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return self.check_is_new(),
            other => other.or_cannot("read", &path)?,
        };
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).or_cannot("read", &path)?;
        match String::from_utf8_lossy(&bytes).trim().parse::<u32>() {
            Ok(version @ 1..=FORMAT_VERSION) => Ok(Some((file, version))),
            Ok(newer) if newer > FORMAT_VERSION => Err(Error::new(format!(
                "{} is a workspace of format {newer}, and this Flipside knows formats up to {FORMAT_VERSION}",
                self.root.display()
            ))
            .hint("Upgrade Flipside to open it. The workspace was not touched.")),
            _ => Err(self.lost_format()),
        }
    }

    /// The format file is written before any record, so records without it mean that it was lost.
    fn check_is_new(&self) -> Result<Option<(File, u32)>> {
        let has_records = list(&self.commits()).is_ok_and(|names| !names.is_empty());
        match (has_records, self.format().exists()) {
            (false, _) => Ok(None),
            (true, true) => self.open_format(),
            (true, false) => Err(self.lost_format()),
        }
    }

    fn lost_format(&self) -> Error {
        Error::new(format!("{} should hold the workspace's format version", self.format().display()))
            .hint(format!("If this release wrote the workspace, write {FORMAT_VERSION} into that file."))
    }

    /// Readers share a lock on the format file, which works in a read-only folder too.
    pub fn hold_for_reading(&self) -> Result<Option<File>> {
        let file = self.open_format()?.map(|(file, _)| file);
        file.iter().try_for_each(File::lock_shared).or_cannot("lock", &self.format())?;
        Ok(file)
    }

    /// `None` while anyone reads.
    pub fn try_lock_out_readers(&self) -> Result<Option<File>> {
        Ok(self.open_format()?.map(|(file, _)| file).filter(|file| file.try_lock().is_ok()))
    }

    /// Waits for other writers, and creates the workspace or raises its format. The system drops the
    /// lock when its holder dies.
    pub fn lock_for_writing(&self) -> Result<File> {
        self.open_format()?;
        for folder in [self.commits(), self.data()] {
            fs::create_dir_all(&folder).or_cannot("create", &folder)?;
        }
        let path = self.root.join("lock");
        let lock = File::options().create(true).append(true).open(&path).or_cannot("write to", &self.root)?;
        if lock.try_lock().is_err() {
            self.wait_for(&lock).or_cannot("lock", &path)?;
        }
        match self.open_format()? {
            Some((_, FORMAT_VERSION)) => {}
            Some(_) => self.raise_format().or_cannot("write", &self.format())?,
            None => self.create()?,
        }
        Ok(lock)
    }

    fn wait_for(&self, lock: &File) -> std::io::Result<()> {
        let (waiting, watch) = mpsc::channel::<()>();
        let notice = format!("Waiting for another flipside that is writing to {}.", self.root.display());
        std::thread::spawn(move || {
            if watch.recv_timeout(QUIET_WAIT) == Err(mpsc::RecvTimeoutError::Timeout) {
                notices::notify(notice);
            }
        });
        let _waiting = waiting;
        lock.lock()
    }

    fn create(&self) -> Result<()> {
        let ignore = self.root.join(".gitignore");
        if self.root.ends_with(".flipside") && !ignore.exists() {
            fs::write(&ignore, "*\n").or_cannot("write", &ignore)?;
        }
        self.publish(&self.root.join("format.new"), &self.format(), format!("{FORMAT_VERSION}\n").as_bytes())
    }

    /// In place, because readers hold their lock on this very file.
    fn raise_format(&self) -> std::io::Result<()> {
        let mut file = File::options().write(true).open(self.format())?;
        file.write_all(format!("{FORMAT_VERSION}\n").as_bytes())?;
        disk::flush(&file)
    }

    /// Makes `path` appear whole or not at all, and survive a power cut once it has.
    pub fn publish(&self, draft: &Path, path: &Path, bytes: &[u8]) -> Result<()> {
        let mut file = File::create(draft).or_cannot("write", draft)?;
        file.write_all(bytes).or_cannot("write", draft)?;
        self.sync(draft)?;
        fs::rename(draft, path).or_cannot("write", path)?;
        path.parent().map_or(Ok(()), |parent| self.sync(parent))
    }

    pub fn sync(&self, path: &Path) -> Result<()> {
        if self.is_scratch {
            Ok(())
        } else {
            File::open(path).and_then(|file| disk::flush(&file)).or_cannot("write", path)
        }
    }
}

/// The names in a folder, without hidden ones such as the `._NAME` that macOS leaves on shares.
/// A folder that is not there is empty.
pub fn list(folder: &Path) -> Result<Vec<String>> {
    let entries = match fs::read_dir(folder) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        other => other.or_cannot("read", folder)?,
    };
    let mut names = Vec::new();
    for entry in entries {
        names.push(entry.or_cannot("read", folder)?.file_name().to_string_lossy().into_owned());
    }
    names.retain(|name| !name.starts_with('.'));
    Ok(names)
}

/// A file that is already gone is not an error.
pub fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(()),
        other => other.or_cannot("remove", path),
    }
}

pub fn damaged(path: &Path, detail: impl std::fmt::Display) -> Error {
    Error::of(crate::error::ErrorKind::Storage, format!("{} is damaged: {detail}", path.display()))
        .hint("Run `flipside doctor` to see what it held and what can be rebuilt.")
}
