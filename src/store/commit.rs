//! Commit records, and the segments that they add and replace.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    os::fd::AsRawFd,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use memchr::memmem::Finder;
use parquet::arrow::arrow_reader::ArrowReaderMetadata;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use xxhash_rust::xxh3::xxh3_64;

use super::{
    checked::Proof,
    folder::{Folder, damaged},
    runs::RunEntry,
};
use crate::{Error, Result, error::OrCannot, model::Time};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Commit {
    pub id: String,
    pub adds: Vec<Arc<Segment>>,
    /// Ids of segments that compaction or a purge has made obsolete.
    pub replaces: Vec<String>,
}

/// Rows of one app and one family of tables, with a Parquet file for each table.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Segment {
    pub id: String,
    pub app: String,
    pub family: String,
    #[serde(flatten)]
    pub contents: Contents,
    pub files: Vec<DataFile>,
    #[serde(skip)]
    pub(super) home: OnceLock<Folder>,
    #[serde(skip)]
    pub(super) runs: OnceLock<Arc<[RunEntry]>>,
}

/// What a query can know of a segment without opening it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Contents {
    pub first: Time,
    pub last: Time,
    /// Run ids, each after a [`Contents::SEPARATOR`]. One string, because a year's catalog then
    /// loads without 55,000 allocations.
    keys: String,
    /// Facts that may hold for some row. One that is not here holds for none.
    pub marks: BTreeSet<String>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct DataFile {
    pub table: String,
    pub rows: usize,
    /// Bytes in memory, before encoding.
    pub weight: usize,
    /// XXH3 of the file.
    pub checksum: u64,
    /// Equal for files that have the same columns. Format 1 has none, and one layout for each table.
    pub layout: Option<u64>,
    #[serde(skip)]
    pub(super) footer: OnceLock<ArrowReaderMetadata>,
    #[serde(skip)]
    pub(super) proof: OnceLock<Arc<Proof>>,
    /// It is read although it fails its checksum or has none, to see what a repair can save.
    #[serde(skip)]
    pub(super) is_suspect: bool,
    /// The open file, once it has no name on disk.
    #[serde(skip)]
    pub(super) unnamed: OnceLock<File>,
}

impl Contents {
    /// A control character, which no id may hold, and the only one that JSON does not escape.
    const SEPARATOR: char = '\u{7f}';

    pub fn at(time: Time) -> Self {
        Self { first: time, last: time, ..Self::default() }
    }

    pub fn with_key(mut self, key: &str) -> Self {
        self.keys = format!("{}{key}", Self::SEPARATOR);
        self
    }

    pub fn merge(mut self, other: Self) -> Self {
        (self.first, self.last) = (self.first.min(other.first), self.last.max(other.last));
        self.keys += &other.keys;
        self.marks.extend(other.marks);
        self
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.keys.split(Self::SEPARATOR).skip(1)
    }

    /// Finds the keys that begin with `prefix`.
    pub fn key_finder(prefix: &str) -> Finder<'static> {
        Finder::new(&format!("{}{prefix}", Self::SEPARATOR)).into_owned()
    }

    pub fn keys_found_by<'a>(&'a self, finder: &Finder) -> impl Iterator<Item = &'a str> {
        finder
            .find_iter(self.keys.as_bytes())
            .filter_map(|start| self.keys[start + 1..].split(Self::SEPARATOR).next())
    }
}

impl Segment {
    pub fn path(&self, table: &str) -> PathBuf {
        if let Some(file) =
            self.files.iter().find(|file| file.table == table).and_then(|file| file.unnamed.get())
        {
            return format!("/dev/fd/{}", file.as_raw_fd()).into();
        }
        self.home.get().map(Folder::data).unwrap_or_default().join(format!("{}.{table}.parquet", self.id))
    }

    pub fn file(&self, table: &str) -> Result<&DataFile> {
        self.files
            .iter()
            .find(|file| file.table == table)
            .ok_or_else(|| damaged(&self.path(table), "no record names it"))
    }

    pub fn is_scratch(&self) -> bool {
        self.home.get().is_some_and(Folder::is_scratch)
    }

    pub fn weight(&self) -> usize {
        self.files.iter().map(|file| file.weight).sum()
    }
}

impl Commit {
    /// Unique across machines.
    pub fn new_id() -> String {
        Self::id_after(None)
    }

    /// Sorts after `last`, even when the clock was set back.
    pub fn id_after(last: Option<&str>) -> String {
        let last = last.and_then(|id| i64::from_str_radix(id.get(..14)?, 16).ok());
        let micros = Time::now().micros().max(last.map_or(0, |last| last + 1));
        format!("{micros:014x}{:08x}", fastrand::u32(..) ^ std::process::id())
    }

    pub fn is_id(name: &str) -> bool {
        name.len() == 22 && name.bytes().all(|byte| byte.is_ascii_hexdigit())
    }

    /// The id of the commit that wrote a segment, if `name` is a segment's id.
    pub fn of_segment(name: &str) -> Option<&str> {
        let (id, number) = name.split_once('-')?;
        (Self::is_id(id) && number.parse::<usize>().is_ok()).then_some(id)
    }

    pub fn found_in(self, folder: &Folder) -> Arc<Self> {
        for segment in &self.adds {
            segment.home.get_or_init(|| folder.clone());
        }
        Arc::new(self)
    }

    /// Ids become file names, so a record from elsewhere must not be able to name another path.
    pub fn has_plain_names(&self) -> bool {
        let is_plain =
            |name: &String| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
        self.adds
            .iter()
            .all(|segment| is_plain(&segment.id) && segment.files.iter().all(|file| is_plain(&file.table)))
    }
}

/// One line of JSON, then a line with its checksum.
pub fn seal(value: &impl Serialize) -> Result<Vec<u8>> {
    let mut bytes = serde_json::to_vec(value).map_err(|cause| Error::new(cause.to_string()))?;
    bytes.extend(checksum_line(&bytes).bytes());
    Ok(bytes)
}

pub fn unseal<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, String> {
    let (json, checksum) = bytes.split_at(memchr::memchr(b'\n', bytes).unwrap_or(0));
    if checksum != checksum_line(json).as_bytes() {
        return Err("its checksum does not match".into());
    }
    serde_json::from_slice(json).map_err(|cause| cause.to_string())
}

pub fn read_sealed<T: DeserializeOwned>(path: &Path) -> Result<T> {
    unseal(&fs::read(path).or_cannot("read", path)?).map_err(|cause| damaged(path, cause))
}

fn checksum_line(json: &[u8]) -> String {
    format!("\n\"{:016x}\"\n", xxh3_64(json))
}
