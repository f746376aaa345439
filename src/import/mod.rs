//! Readers of result files. Each format yields the same records, and no row is dropped silently.

mod assemble;
mod conversation;
mod json;
mod limits;
mod peers;
mod records;
mod results;
mod source;
mod value;

use std::{collections::BTreeMap, path::Path, sync::Arc};

pub use records::{Field, FieldKey, Records, Row};
pub use source::display_name;
pub use value::{DateOrder, Decimal, Raw, case_id, case_id_apart, fingerprint};

use self::{
    assemble::Assembler,
    peers::TableWriter,
    records::{Sampled, known_names},
    source::Format,
};
use crate::{
    Progress, Result,
    model::{Attempt, Mode, RunStatus, TextSource, Time},
};

/// How to read a file whose columns do not speak for themselves.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ReadOptions {
    /// Field, then column.
    pub map: Vec<(String, String)>,
    pub criteria: Vec<String>,
    pub pass_at: Vec<(String, f64)>,
    pub runs_from: Vec<String>,
    pub encoding: Option<String>,
    /// Of a workbook.
    pub sheet: Option<String>,
    pub dates: Option<DateOrder>,
    pub decimal: Option<Decimal>,
}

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

/// Reads a whole result file, recognised by its content.
pub fn read(path: &Path, options: &ReadOptions, keep: Keep, progress: &Progress) -> Result<Reading> {
    let format = Format::of_file(path, options, &known_names(results::FIELDS, options), progress)?;
    let file = Assembler::new(options, keep, progress)?;
    let reading = match format {
        Format::Peer(peer) => peers::read(peer, file),
        Format::Table(opened) => {
            Sampled::of(opened, options).and_then(|table| match TableWriter::of(&table) {
                Some(tool) => tool.read(table, path, file),
                None => results::read(table, file),
            })
        }
    };
    reading.map_err(|error| error.at(display_name(path)))
}
