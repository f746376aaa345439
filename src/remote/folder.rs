//! Writes parcels into a shared folder, which may be on a network file system.

use std::{
    fs::{self, File},
    io::{self, ErrorKind, Seek},
    path::Path,
};

use walkdir::WalkDir;

use super::ParcelName;
use crate::{Result, error::OrCannot, store::disk::flush};

/// Between a parcel's name and a number, it marks a file that is still being written.
const DRAFT: char = '#';
/// Another machine's purge may remove a draft while it is written.
const TRIES: usize = 5;

pub fn write(path: &Path, mut parcel: File) -> Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder).or_cannot("create", folder)?;
    let mut tries = 1..TRIES;
    loop {
        let draft = format!("{}{DRAFT}{}", path.display(), fastrand::u64(..));
        match publish(Path::new(&draft), path, &mut parcel) {
            Ok(()) => return File::open(folder).and_then(|folder| flush(&folder)).or_cannot("write", path),
            Err(cause) if cause.kind() == ErrorKind::NotFound && tries.next().is_some() => {}
            Err(cause) => {
                fs::remove_file(draft).ok();
                return Err(cause).or_cannot("write", path);
            }
        }
    }
}

fn publish(draft: &Path, path: &Path, parcel: &mut File) -> io::Result<()> {
    let mut file = File::create_new(draft)?;
    parcel.rewind()?;
    io::copy(parcel, &mut file)?;
    flush(&file)?;
    fs::rename(draft, path)
}

pub fn remove_drafts(parcels: &Path) -> Result<()> {
    if !parcels.exists() {
        return Ok(());
    }
    for entry in WalkDir::new(parcels).min_depth(2).max_depth(2) {
        let path = match entry.map_err(io::Error::from) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => continue,
            other => other.or_cannot("read", parcels)?.into_path(),
        };
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if name.split_once(DRAFT).is_some_and(|(parcel, _)| ParcelName::parse(parcel).is_some())
            && let Err(cause) = fs::remove_file(&path)
            && cause.kind() != ErrorKind::NotFound
        {
            return Err(cause).or_cannot("remove", &path);
        }
    }
    Ok(())
}

/// Whether it holds anything but hidden files and a volume's `lost+found`.
pub fn has_other_files(folder: &Path) -> Result<bool> {
    let names = fs::read_dir(folder).or_cannot("read", folder)?.flatten().map(|entry| entry.file_name());
    let mut others = names.filter(|name| name != "lost+found" && name != super::PARCELS);
    Ok(others.any(|name| !name.to_string_lossy().starts_with('.')))
}
