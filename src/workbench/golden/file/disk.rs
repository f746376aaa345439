//! Reads and replaces the bytes of a cases file.

use std::{
    fs,
    io::ErrorKind,
    path::{Path, PathBuf},
};

use crate::{Error, Result, error::OrCannot, model::GoldenCase, store::disk::WholeFile};

/// The next content of a cases file.
pub struct Rewrite {
    /// As the file will be read.
    pub cases: Vec<GoldenCase>,
    pub(super) path: PathBuf,
    pub(super) before: Vec<u8>,
    pub(super) after: Vec<u8>,
}

impl Rewrite {
    /// All of it or none, and never over an edit that someone has made meanwhile.
    pub fn save(self) -> Result<()> {
        if self.after == self.before {
            return Ok(());
        }
        if bytes_of(&self.path)? != self.before {
            return Err(
                Error::new(format!("{} was changed meanwhile", self.path.display())).hint("Try again.")
            );
        }
        let write = || {
            self.path.parent().map_or(Ok(()), fs::create_dir_all)?;
            WholeFile::replace(self.path.canonicalize().unwrap_or(self.path.clone()), &self.after)
        };
        write().or_cannot("write", &self.path)
    }
}

/// Empty for a file that is not there.
pub fn bytes_of(path: &Path) -> Result<Vec<u8>> {
    match fs::read(path) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        read => read.or_cannot("read", path),
    }
}
