//! A parcel is segments in one file: an uncompressed zip of their Parquet files, and after those
//! the commit record that names them.

use std::{
    fs::{self, File},
    io::{self, BufReader, BufWriter, Read, Seek, Write},
    path::Path,
    sync::Arc,
};

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use tempfile::TempDir;
use zip::{CompressionMethod, ZipArchive, ZipWriter, write::SimpleFileOptions};

use super::is_shared;
use crate::{
    Error, Progress, Result,
    error::OrCannot,
    model::GoldenSet,
    store::{
        RunReader, Segment, Shelf, Snapshot, StoredRun, Transaction,
        commit::{Commit, seal, unseal},
        disk,
        folder::{FORMAT_VERSION, Folder},
        parquet_read,
        purge::Search,
        runs,
        tables::{self, Purge},
    },
};

const RECORD: &str = "flipside-commit.json";

/// What a parcel says of itself.
#[derive(Default, Serialize, Deserialize)]
pub struct Label {
    /// The keys of the purges that were carried out before it was packed.
    pub honours: Vec<u64>,
    /// In a bundle, the ids of its run and its baseline.
    pub compared: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Record<C> {
    format: u32,
    label: Label,
    commit: C,
}

/// A zip, and the bytes that may still be read from it. Nothing in a parcel is compressed, so it
/// cannot hold more than its own size.
struct Archive {
    zip: ZipArchive<BufReader<File>>,
    room: u64,
}

impl Archive {
    fn open(file: File) -> Result<(Self, Record<serde_json::Value>)> {
        let room = file.metadata().map_err(broken)?.len();
        let mut zip = ZipArchive::new(BufReader::new(file)).map_err(broken)?;
        let mut record = Vec::new();
        zip.by_name(RECORD).map_err(broken)?.take(room).read_to_end(&mut record).map_err(broken)?;
        Ok((Self { zip, room }, unseal(&record).map_err(broken)?))
    }

    fn extract(&mut self, path: &Path) -> Result<()> {
        let mut entry = self.zip.by_name(&entry_name(path)).map_err(broken)?.take(self.room);
        let mut copy = File::create_new(path).or_cannot("write", path)?;
        self.room -= io::copy(&mut entry, &mut copy).map_err(|cause| match cause.kind() {
            io::ErrorKind::InvalidData | io::ErrorKind::UnexpectedEof => broken(cause),
            _ => Error::io("write", path, &cause),
        })?;
        Ok(())
    }
}

impl Label {
    /// `None` unless the file is a parcel.
    pub fn of_file(path: &Path) -> Option<Self> {
        // Opening a pipe would use it up.
        let (mut file, mut start) = (path.is_file().then(|| File::open(path))?.ok()?, [0; 128]);
        file.read_exact(&mut start).ok()?;
        // The name of a zip's first entry is near its start.
        memchr::memmem::find(&start, b".parquet").filter(|_| start.starts_with(b"PK"))?;
        Some(Archive::open(file).ok()?.1.label)
    }
}

/// A parcel's segments, in a folder that goes away with it.
pub struct Parcel {
    shelf: Shelf,
    pub honours: Vec<u64>,
    _folder: TempDir,
}

/// `path` is what errors call `out`.
pub fn pack(out: impl Write + Seek, path: &Path, segments: &[Arc<Segment>], label: Label) -> Result<()> {
    let commit = Commit { id: Commit::new_id(), adds: segments.to_vec(), replaces: Vec::new() };
    let record = seal(&Record { format: FORMAT_VERSION, label, commit })?;
    // Damage must not spread.
    segments.iter().try_for_each(|segment| parquet_read::verify_all(segment))?;
    let write = || -> io::Result<()> {
        let mut zip = ZipWriter::new(BufWriter::new(out));
        let options =
            SimpleFileOptions::default().compression_method(CompressionMethod::Stored).large_file(true);
        for source in segments.iter().flat_map(|segment| paths(segment)) {
            zip.start_file(entry_name(&source), options)?;
            io::copy(&mut File::open(&source)?, &mut zip)?;
        }
        zip.start_file(RECORD, options)?;
        zip.write_all(&record)?;
        zip.finish()?.flush()
    };
    write().or_cannot("write", path)
}

fn paths(segment: &Segment) -> impl Iterator<Item = std::path::PathBuf> {
    segment.files.iter().map(|file| segment.path(&file.table))
}

fn entry_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn broken(detail: impl std::fmt::Display) -> Error {
    Error::new(format!("it is damaged or incomplete: {detail}"))
}

impl Parcel {
    fn empty(within: &Path) -> Result<Self> {
        let temp = disk::private_folder(within)?;
        let folder = Folder::scratch(temp.path().into());
        folder.lock_for_writing()?;
        Ok(Self { shelf: Shelf::new(folder), honours: Vec::new(), _folder: temp })
    }

    fn filled(within: &Path, fill: impl FnOnce(&mut Transaction) -> Result<()>) -> Result<Self> {
        let parcel = Self::empty(within)?;
        Transaction::run(&parcel.shelf, fill)?;
        Ok(parcel)
    }

    /// With the golden set versions that the runs name, where `golden` has them.
    pub fn of_runs(
        within: &Path,
        runs: Vec<StoredRun>,
        golden: Option<&Snapshot>,
        progress: &Progress,
    ) -> Result<Self> {
        let readers: Vec<_> = runs.into_iter().map(RunReader::open).try_collect()?;
        Self::filled(within, |transaction| {
            for meta in readers.iter().map(|reader| reader.run.meta()) {
                if let Some((from, version)) = golden.zip(meta.dataset_version.as_ref()) {
                    transaction.copy_golden_version(from, &meta.app, version)?;
                }
            }
            transaction.copy_runs(&readers, progress)
        })
    }

    /// `wanted` has a flag for each of the segment's [`keys`](super::keys).
    pub fn of_part(within: &Path, segment: &Arc<Segment>, wanted: &[bool]) -> Result<Self> {
        if let Some(table) = tables::named(&segment.family) {
            return Self::filled(within, |transaction| transaction.copy_rows(segment, table, wanted));
        }
        let runs = runs::runs_in(segment)?.zip(wanted).filter_map(|(run, wanted)| wanted.then_some(run));
        Self::of_runs(within, runs.collect(), None, &Progress::default())
    }

    /// Errors do not name the file, which may be a download.
    pub fn unpack(within: &Path, file: File) -> Result<Self> {
        Self::unpack_some(within, file, |_| true)
    }

    /// Those of a bundle. Its runs are not unpacked.
    pub fn golden_sets(within: &Path, file: File) -> Result<Vec<GoldenSet>> {
        let parcel = Self::unpack_some(within, file, |family| family != runs::RUNS)?;
        Transaction::run(&parcel.shelf, |transaction| {
            let snapshot = transaction.before();
            let versions = snapshot.golden_apps().into_iter().map(|app| snapshot.golden_versions(&app));
            versions.flatten_ok().map(|version| snapshot.golden_set(&version?)).collect()
        })
    }

    fn unpack_some(within: &Path, file: File, is_wanted: fn(&str) -> bool) -> Result<Self> {
        let (mut archive, Record { format, label, commit }) = Archive::open(file)?;
        let commit = serde_json::from_value::<Commit>(commit);
        let has_new_table = |commit: &Commit| commit.adds.iter().any(|segment| !is_shared(&segment.family));
        if format > FORMAT_VERSION || commit.as_ref().is_ok_and(has_new_table) {
            return Err(Error::new("a newer Flipside wrote it").hint("Upgrade Flipside to read it."));
        }
        let mut commit =
            commit.ok().filter(Commit::has_plain_names).ok_or_else(|| broken("its record is not valid"))?;
        commit.adds.retain(|segment| is_wanted(&segment.family));

        let parcel = Self { honours: label.honours, ..Self::empty(within)? };
        let folder = &parcel.shelf.folder;
        let commit = Commit { id: Commit::new_id(), ..commit }.found_in(folder);
        for segment in &commit.adds {
            paths(segment).try_for_each(|path| archive.extract(&path))?;
            parquet_read::verify_all(segment).map_err(|_| broken("a checksum does not match"))?;
        }
        let record = folder.record(&commit.id);
        fs::write(&record, seal(&commit)?).or_cannot("write", &record)?;
        Ok(parcel)
    }

    pub fn segments(&self) -> Result<Vec<Arc<Segment>>> {
        Ok(self.shelf.current()?.live.iter().filter(|segment| is_shared(&segment.family)).cloned().collect())
    }

    pub fn runs(&self) -> Result<Vec<StoredRun>> {
        let segments = self.segments()?;
        let of_runs = segments.iter().filter(|segment| segment.family == runs::RUNS);
        of_runs.map(runs::runs_in).flatten_ok().collect()
    }

    /// Of all its runs and records.
    pub fn keys(&self) -> Result<Vec<u64>> {
        self.segments()?.iter().map(super::keys).flatten_ok().collect()
    }

    pub fn purges(&self) -> Result<Vec<Purge>> {
        Transaction::run(&self.shelf, |transaction| transaction.before().purges())
    }

    /// Removes what the purges reach, and says what that was.
    pub fn purge(&self, purges: &[Purge]) -> Result<Search> {
        Transaction::run(&self.shelf, |transaction| {
            let search = transaction.before().search(purges, &Progress::default())?;
            transaction.cut(&search, &Progress::default())?;
            Ok(search)
        })
    }
}
