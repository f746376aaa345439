//! Reads a data file so that no damaged byte gets through.
//!
//! A commit record has one checksum for a whole file. The first reader compares it, and notes a hash
//! for each block on the way. For a large file that proof is kept, so that later readers check only
//! the blocks that they read.

use std::{
    fs::{self, File, Metadata},
    io::{self, BufReader, Read},
    os::unix::fs::{FileExt, MetadataExt},
    path::PathBuf,
    sync::{Arc, Mutex},
};

use bytes::Bytes;
use parquet::file::reader::{ChunkReader, Length};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::{
    commit::{DataFile, Segment, read_sealed, seal},
    folder::damaged,
};
use crate::{Result, locked, model::Time};

const BLOCK: usize = 32 << 10;
/// Up to this size, hashing a file costs about as much as finding its proof.
const SMALL_FILE: usize = 8 * BLOCK;
/// Some file systems note a change only to the nearest two seconds.
const COARSEST_CLOCK_S: i64 = 2;
const MISMATCH: &str = "its checksum does not match";

/// What was seen of a file when all of it matched its checksum.
#[derive(Debug, Serialize, Deserialize)]
pub struct Proof {
    checksum: u64,
    length: u64,
    blocks: Vec<u64>,
    stamp: Stamp,
    at: Time,
}

/// Any write to a file changes this, even one that puts its modification time back.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Stamp {
    inode: u64,
    changed_s: i64,
    changed_ns: i64,
}

impl Stamp {
    fn of(found: &Metadata) -> Self {
        Self { inode: found.ino(), changed_s: found.ctime(), changed_ns: found.ctime_nsec() }
    }
}

impl Proof {
    fn make(file: &File) -> io::Result<Self> {
        let (at, found) = (Time::now(), file.metadata()?);
        let (mut whole, mut blocks) = (Xxh3::new(), Vec::new());
        let mut buffer = vec![0; SMALL_FILE.min(found.len() as usize)];
        for start in (0..found.len()).step_by(SMALL_FILE) {
            let bytes = &mut buffer[..SMALL_FILE.min((found.len() - start) as usize)];
            file.read_exact_at(bytes, start)?;
            whole.update(bytes);
            blocks.extend(bytes.chunks(BLOCK).map(xxh3_64));
        }
        Ok(Self { checksum: whole.digest(), length: found.len(), blocks, stamp: Stamp::of(&found), at })
    }

    /// It is less than a day old, and nothing has written to the file since.
    fn still_holds(&self, found: &Metadata) -> bool {
        let would_show_a_write = self.at.micros() / 1_000_000 > self.stamp.changed_s + COARSEST_CLOCK_S;
        let is_recent = (self.at..self.at.plus_days(1)).contains(&Time::now());
        would_show_a_write && is_recent && self.stamp == Stamp::of(found)
    }
}

/// One of a segment's files, open.
struct Opened<'a> {
    segment: &'a Segment,
    entry: &'a DataFile,
    file: File,
    found: Metadata,
}

impl<'a> Opened<'a> {
    fn new(segment: &'a Segment, entry: &'a DataFile) -> Result<Self> {
        let path = segment.path(&entry.table);
        let file = entry.unnamed.get().map_or_else(|| File::open(&path), File::try_clone);
        let (found, file) =
            file.and_then(|file| Ok((file.metadata()?, file))).map_err(|cause| damaged(&path, cause))?;
        Ok(Self { segment, entry, file, found })
    }

    fn proof_path(&self) -> Option<PathBuf> {
        let is_worth_keeping = self.found.len() > SMALL_FILE as u64 && !self.segment.is_scratch();
        let folder = self.segment.home.get().filter(|_| is_worth_keeping)?;
        Some(folder.proofs().join(format!("{}.{}", self.segment.id, self.entry.table)))
    }

    fn kept_proof(&self) -> Option<Proof> {
        let proof: Proof = read_sealed(&self.proof_path()?).ok()?;
        (proof.checksum == self.entry.checksum && proof.length == self.found.len()).then_some(proof)
    }

    fn prove(&self) -> Result<Proof> {
        let path = || self.segment.path(&self.entry.table);
        let proof = Proof::make(&self.file).map_err(|cause| damaged(&path(), cause))?;
        if proof.checksum == self.entry.checksum || self.entry.is_suspect {
            return Ok(proof);
        }
        // SQL must not go on trusting it.
        self.proof_path().map(fs::remove_file);
        Err(damaged(&path(), MISMATCH))
    }

    /// A proof that is torn, or cannot be written, is only made again.
    fn prove_and_keep(&self) -> Result<Proof> {
        let proof = self.prove()?;
        if let Some(path) = self.proof_path().filter(|_| !self.entry.is_suspect) {
            path.parent().map(fs::create_dir);
            fs::write(path, seal(&proof)?).ok();
        }
        Ok(proof)
    }
}

/// Reads the whole file and compares it with the checksum in its commit record.
pub fn verify(segment: &Segment, file: &DataFile) -> Result<()> {
    Opened::new(segment, file)?.prove().map(drop)
}

pub fn verify_all(segment: &Segment) -> Result<()> {
    segment.files.iter().try_for_each(|file| verify(segment, file))
}

/// As [`verify`] unless a kept proof still holds. It is for DuckDB, which reads files by itself.
pub fn vouch_for(segment: &Segment, file: &DataFile) -> Result<()> {
    let opened = Opened::new(segment, file)?;
    if !opened.kept_proof().is_some_and(|proof| proof.still_holds(&opened.found)) {
        opened.prove_and_keep()?;
    }
    Ok(())
}

#[derive(Clone)]
pub struct CheckedFile(Arc<Blocks>);

struct Blocks {
    file: File,
    proof: Arc<Proof>,
    /// Where the last read began, and its bytes. Narrow columns lie side by side in one block.
    last: Mutex<(usize, Bytes)>,
}

impl CheckedFile {
    pub fn open(segment: &Segment, entry: &DataFile) -> Result<Self> {
        let opened = Opened::new(segment, entry)?;
        let proof = match entry.proof.get() {
            Some(proof) => proof,
            None => {
                let kept = opened.kept_proof().filter(|_| !entry.is_suspect);
                let proof = kept.map_or_else(|| opened.prove_and_keep(), Ok)?;
                entry.proof.get_or_init(|| Arc::new(proof))
            }
        };
        Ok(Self(Arc::new(Blocks { file: opened.file, proof: proof.clone(), last: Mutex::default() })))
    }
}

impl Blocks {
    fn read(&self, start: usize, length: usize) -> io::Result<Bytes> {
        let (end, file_end) = (start.saturating_add(length), self.proof.length as usize);
        if end > file_end {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        let mut last = locked(&self.last);
        if start < last.0 || end > last.0 + last.1.len() {
            let first = start / BLOCK;
            let mut bytes = vec![0; end.next_multiple_of(BLOCK).min(file_end) - first * BLOCK];
            self.file.read_exact_at(&mut bytes, (first * BLOCK) as u64)?;
            if bytes
                .chunks(BLOCK)
                .zip(&self.proof.blocks[first..])
                .any(|(block, &hash)| xxh3_64(block) != hash)
            {
                return Err(io::Error::other(MISMATCH));
            }
            *last = (first * BLOCK, bytes.into());
        }
        Ok(last.1.slice(start - last.0..end - last.0))
    }
}

impl Length for CheckedFile {
    fn len(&self) -> u64 {
        self.0.proof.length
    }
}

impl ChunkReader for CheckedFile {
    type T = BufReader<Stream>;

    fn get_read(&self, start: u64) -> parquet::errors::Result<Self::T> {
        Ok(BufReader::new(Stream { file: self.clone(), at: start as usize }))
    }

    fn get_bytes(&self, start: u64, length: usize) -> parquet::errors::Result<Bytes> {
        Ok(self.0.read(start as usize, length)?)
    }
}

pub struct Stream {
    file: CheckedFile,
    at: usize,
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let left = (self.file.len() as usize).saturating_sub(self.at);
        let length = buffer.len().min(left).min(BLOCK - self.at % BLOCK);
        buffer[..length].copy_from_slice(&self.file.0.read(self.at, length)?);
        self.at += length;
        Ok(length)
    }
}
