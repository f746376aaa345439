//! Making writes last, and keeping temporary copies private.

use std::{
    fs::{File, Permissions},
    io,
    os::unix::fs::PermissionsExt,
    path::Path,
};

use rustix::io::Errno;
use tempfile::TempDir;

use crate::{Result, error::OrCannot};

/// Waits until a file or folder is on disk. On macOS `sync_all` asks for `F_FULLFSYNC`, which network
/// shares refuse; they get a plain `fsync`.
pub fn flush(file: &File) -> io::Result<()> {
    let is_refusal = |cause| [Errno::NOTSUP, Errno::OPNOTSUPP, Errno::NOTTY, Errno::INVAL].contains(&cause);
    match file.sync_all() {
        Err(cause) if Errno::from_io_error(&cause).is_some_and(is_refusal) => Ok(rustix::fs::fsync(file)?),
        other => other,
    }
}

/// A temporary folder that only this user can enter.
pub fn private_folder(within: &Path) -> Result<TempDir> {
    let mut folder = tempfile::Builder::new();
    folder.prefix("flipside-").permissions(Permissions::from_mode(0o700));
    folder.tempdir_in(within).or_cannot("write to", within)
}
