//! Zip archives, which both workbooks and Inspect logs are.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    os::unix::fs::FileExt,
    sync::Arc,
};

use zip::{ZipArchive, result::ZipError};

use super::stream::from_io;
use crate::{Error, Result, import::limits};

/// A buffered reader whose clones keep their own positions, so that threads can share one file.
#[derive(Clone)]
pub struct SharedFile {
    file: Arc<File>,
    length: u64,
    position: u64,
    window: Vec<u8>,
    window_start: u64,
}

impl Read for SharedFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if !(self.window_start..self.window_start + self.window.len() as u64).contains(&self.position) {
            self.window.resize(32 << 10, 0);
            let count = self.file.read_at(&mut self.window, self.position)?;
            self.window.truncate(count);
            self.window_start = self.position;
        }
        let count = (&self.window[(self.position - self.window_start) as usize..]).read(buffer)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for SharedFile {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => self.length.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

#[derive(Clone)]
pub struct Archive(ZipArchive<SharedFile>);

pub struct Entry {
    pub index: usize,
    pub name: String,
    pub size: u64,
    pub packed_size: u64,
}

fn damaged(cause: ZipError) -> Error {
    from_io(io::Error::other(cause))
}

impl Archive {
    pub fn open(file: File) -> Result<Self> {
        let length = file.metadata().map_err(from_io)?.len();
        let shared =
            SharedFile { file: Arc::new(file), length, position: 0, window: Vec::new(), window_start: 0 };
        let archive = Self(ZipArchive::new(shared).map_err(damaged)?);
        limits::check_expansion(
            length,
            archive.entries().map(|entry| entry.size).fold(0, u64::saturating_add),
        )?;
        Ok(archive)
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.index_for_name(name).is_some()
    }

    /// Of members with one name, only the last: a log appends a sample that it ran again.
    pub fn entries(&self) -> impl Iterator<Item = Entry> {
        (0..self.0.len()).filter_map(|index| {
            let entry = self.0.by_index_data(index).ok()?;
            let name = String::from_utf8_lossy(entry.name_raw()).into_owned();
            Some(Entry { index, name, size: entry.size(), packed_size: entry.compressed_size() })
        })
    }

    /// Unpacks a member, which may be no larger than the archive's directory says.
    pub fn copy(&mut self, entry: &Entry, to: &mut impl io::Write) -> Result<()> {
        let member = self.0.by_index(entry.index).map_err(damaged)?;
        match io::copy(&mut member.take(entry.size.saturating_add(1)), to).map_err(from_io)? {
            size if size == entry.size => Ok(()),
            _ => Err(from_io(io::Error::other("a member is not of the size that the archive states"))),
        }
    }

    /// Unpacks a member that is one record.
    pub fn append(&mut self, entry: &Entry, bytes: &mut Vec<u8>) -> Result<()> {
        if entry.size > limits::RECORD_BYTES as u64 {
            return Err(limits::record_too_large());
        }
        bytes.reserve(entry.size as usize + 1);
        self.copy(entry, bytes)
    }

    pub fn into_reader(self) -> SharedFile {
        self.0.into_inner()
    }
}
