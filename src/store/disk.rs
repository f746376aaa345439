//! Making writes last, and keeping temporary copies private.

use std::{
    fs::{self, File, Permissions},
    io::{self, Seek, Write},
    os::unix::fs::{MetadataExt, PermissionsExt},
    path::{Path, PathBuf},
    sync::{Mutex, Once},
    time::Duration,
};

use rustix::{
    io::Errno,
    process::{Resource, Rlimit, getrlimit, setrlimit},
};
use tempfile::{NamedTempFile, TempDir};

use crate::{Result, error::OrCannot, locked};

const PRIVATE_PREFIX: &str = "flipside-private-";
const PRIVATE_MODE: u32 = 0o700;
/// The limits on open files to ask for. macOS refuses more than the second.
const FILES_WANTED: [u64; 2] = [65_536, 10_240];

/// Waits until a file or folder is on disk. On macOS `sync_all` asks for `F_FULLFSYNC`, which network
/// shares refuse; they get a plain `fsync`.
pub fn flush(file: &File) -> io::Result<()> {
    let is_refusal = |cause| [Errno::NOTSUP, Errno::OPNOTSUPP, Errno::NOTTY, Errno::INVAL].contains(&cause);
    match file.sync_all() {
        Err(cause) if Errno::from_io_error(&cause).is_some_and(is_refusal) => Ok(rustix::fs::fsync(file)?),
        other => other,
    }
}

/// A file that appears whole or not at all. Dropped before [`WholeFile::commit`], it changes nothing.
pub struct WholeFile {
    draft: NamedTempFile,
    path: PathBuf,
}

impl WholeFile {
    /// A file that it replaces keeps its permissions.
    pub fn open(path: impl AsRef<Path>) -> io::Result<Self> {
        let path = std::path::absolute(path)?;
        let create = |draft: &Path| File::options().read(true).write(true).create_new(true).open(draft);
        let draft = tempfile::Builder::new().make_in(path.parent().unwrap_or(&path), create)?;
        if let Ok(replaced) = path.metadata() {
            draft.as_file().set_permissions(replaced.permissions())?;
        }
        Ok(Self { draft, path })
    }

    /// For content that is all at hand.
    pub fn replace(path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> io::Result<()> {
        let mut file = Self::open(path)?;
        file.write_all(bytes.as_ref())?;
        file.commit()
    }

    pub fn commit(self) -> io::Result<()> {
        flush(self.draft.as_file())?;
        self.draft.persist(&self.path)?;
        flush(&File::open(self.path.parent().unwrap_or(&self.path))?)
    }
}

impl Write for WholeFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.draft.as_file().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for WholeFile {
    fn seek(&mut self, to: io::SeekFrom) -> io::Result<u64> {
        self.draft.as_file().seek(to)
    }
}

/// A temporary folder that only this user can enter. It is locked while it is in use, so the next
/// process can tell, and clear away, one that a kill left behind.
pub fn private_folder(within: &Path) -> Result<TempDir> {
    static CLEARED: Once = Once::new();
    static LOCKS: Mutex<Vec<(PathBuf, File)>> = Mutex::new(Vec::new());
    CLEARED.call_once(clear_abandoned);
    let mut builder = tempfile::Builder::new();
    builder.prefix(PRIVATE_PREFIX).permissions(Permissions::from_mode(PRIVATE_MODE));
    let folder = builder.tempdir_in(within).or_cannot("write to", within)?;
    let lock = File::open(folder.path()).or_cannot("read", folder.path())?;
    // Where folders cannot be locked, none is ever taken for abandoned either.
    lock.lock().ok();
    let mut locks = locked(&LOCKS);
    locks.retain(|(path, _)| path.exists());
    locks.push((folder.path().into(), lock));
    Ok(folder)
}

/// Raises the limit on open files as far as is allowed, and gives it. macOS starts a program with 256.
pub fn allow_many_open_files() -> Option<u64> {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let mut allowed = current?;
    for wanted in FILES_WANTED {
        let wanted = wanted.min(maximum.unwrap_or(u64::MAX));
        if wanted > allowed && setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum }).is_ok()
        {
            allowed = wanted;
        }
    }
    Some(allowed)
}

fn clear_abandoned() {
    for entry in fs::read_dir(std::env::temp_dir()).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(PRIVATE_PREFIX) {
            remove_if_abandoned(&entry.path()).ok();
        }
    }
}

fn remove_if_abandoned(folder: &Path) -> io::Result<()> {
    let found = folder.symlink_metadata()?;
    if !found.is_dir() || found.uid() != rustix::process::geteuid().as_raw() {
        return Ok(());
    }
    // Its maker locks it before putting anything in, so an empty new one may not be locked yet.
    let is_old = found.modified()?.elapsed().is_ok_and(|age| age > Duration::from_secs(60));
    if is_old || fs::read_dir(folder)?.next().is_some() {
        let lock = File::open(folder)?;
        lock.try_lock()?;
        fs::remove_dir_all(folder)?;
    }
    Ok(())
}
