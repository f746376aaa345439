//! Readers of result files. Each format yields the same records, and no row is dropped silently.

mod assemble;
pub mod conversation;
mod folder;
pub(crate) mod json;
mod limits;
mod options;
mod peers;
mod records;
mod results;
mod source;
mod value;

use std::{collections::BTreeMap, path::Path, sync::Arc};

pub use folder::Folder;
pub use options::{ReadOptions, SavedMapping};
pub use records::{Field, FieldKey, Records, Row};
pub use results::{ColumnUse, Preview, PreviewColumn, preview};
pub use source::{Stream, display_name};
pub use value::{
    DateOrder, Decimal, Raw, case_id, case_id_apart, case_id_spelled, fingerprint, same_value, spelling,
    words,
};

use self::{
    assemble::Assembler,
    peers::TableWriter,
    records::{Sampled, known_names},
    source::{Format, Peer},
};
use crate::{
    Error, Progress, Result,
    model::{Attempt, Mode, Provenance, RunStatus, TextSource, Time},
};

/// A verdict needs no text, and skipping it is much quicker.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Keep {
    Facts,
    Text,
}

/// What a file says about one of its runs.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct RunFields {
    pub run_id: Option<String>,
    pub app: Option<String>,
    pub status: RunStatus,
    pub mode: Mode,
    pub created_at: Option<Time>,
    pub prompt_version: Option<String>,
    pub model: Option<String>,
    pub commit: Option<String>,
    pub branch: Option<String>,
    pub dataset_version: Option<String>,
    pub baseline_run_id: Option<String>,
    pub details: BTreeMap<String, String>,
    /// Only a bundle has any.
    pub provenance: Provenance,
}

pub struct FileRun {
    /// What `FILE#NAME` picks it by, when the file holds several runs.
    pub name: Option<String>,
    pub fields: RunFields,
    /// In any order, with each case and repeat once.
    pub attempts: Vec<Attempt>,
}

pub struct Reading {
    /// `jsonl`, `inspect`, `promptfoo` and so on.
    pub format: &'static str,
    pub runs: Vec<FileRun>,
    /// Empty under [`Keep::Facts`].
    pub texts: Arc<dyn TextSource>,
    /// Rows of the file.
    pub rows: usize,
    /// How the columns were read, for an import to show.
    pub mapping: Vec<String>,
    /// What the user should know whichever command read the file.
    pub notes: Vec<String>,
}

/// A result file whose format has been recognised.
enum Source {
    /// With the options that apply to it.
    Table(Sampled, ReadOptions),
    PeerTable(TableWriter, Sampled),
    Peer(Peer),
}

impl Source {
    fn open(path: &Path, options: &ReadOptions, saved: &SavedMapping, progress: &Progress) -> Result<Self> {
        let stream = Stream::open(path, progress)?;
        let is_known = known_names(results::FIELDS, &options.with_saved(saved, |_| true));
        let recognise = || match Format::of(stream, options, &is_known, progress)? {
            Format::Peer(peer) => Ok(Self::Peer(peer)),
            Format::Table(opened) => {
                let mut table = Sampled::of(opened, options)?;
                let options = options.for_table(saved, &mut table);
                Ok(match TableWriter::of(&table) {
                    Some(tool) => Self::PeerTable(tool, table),
                    None => Self::Table(table, options),
                })
            }
        };
        recognise().map_err(|error: Error| error.at(display_name(path)))
    }
}

/// Reads a whole result file, recognised by its content. `-` is standard input. A sound file that
/// holds no results gives [`ErrorKind::NotFound`](crate::error::ErrorKind).
pub fn read(path: &Path, options: &ReadOptions, keep: Keep, progress: &Progress) -> Result<Reading> {
    read_for_app(path, options, &SavedMapping::default(), keep, progress)
}

/// As [`read`], with the mapping that an app has saved.
pub fn read_for_app(
    path: &Path,
    options: &ReadOptions,
    saved: &SavedMapping,
    keep: Keep,
    progress: &Progress,
) -> Result<Reading> {
    let assembler = |options| Assembler::new(options, saved, keep, progress);
    let reading = match Source::open(path, options, saved, progress)? {
        Source::Table(table, options) => results::read(table, assembler(options)?),
        Source::PeerTable(tool, table) => tool.read(table, path, assembler(options.clone())?),
        Source::Peer(peer) => peers::read(peer, assembler(options.clone())?),
    };
    reading.map_err(|error| error.at(display_name(path)))
}
