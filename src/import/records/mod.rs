//! Records of any kind, streamed from any tabular file. A kind declares its fields and gets rows:
//!
//! ```ignore
//! const FIELDS: &[Field] = &[
//!     Field::required("trace_id", &["id"]),
//!     Field::required("verdict", &[]),
//!     Field::optional("at", &[]),
//! ];
//! let records = Records::open(path, FIELDS, &options, &progress)?;
//! let mapping = records.mapping();
//! let rows = records.for_each(|row| {
//!     let verdict = row.required("verdict", Row::verdict)?;
//!     found.push((row.required("trace_id", Row::id)?, verdict, row.time("at")?));
//!     Ok(())
//! })?;
//! ```
//!
//! An error that a closure returns for a row gets the file and the row put in front of it.

mod binding;
mod fields;
mod row;
mod sample;

use std::{io::Cursor, path::Path};

pub(super) use binding::{Binding, Locator, argument, needs_mapping};
pub use fields::Field;
pub(super) use fields::known_names;
pub use row::{FieldKey, Row};
pub(super) use sample::{Column, Sampled};

use super::{
    ReadOptions,
    source::{Block, Format, Stream, display_name, drive},
};
use crate::{Error, Progress, Result};

pub struct Records {
    name: String,
    table: Sampled,
    binding: Binding,
    progress: Progress,
}

impl Records {
    /// Reads JSONL, a JSON array, CSV, TSV, xlsx or Parquet, also packed with gzip or zstd. `-` is
    /// standard input. Fails if no column is a required field.
    pub fn open(path: &Path, fields: &[Field], options: &ReadOptions, progress: &Progress) -> Result<Self> {
        Self::of(Stream::open(path, progress)?, display_name(path), fields, options, progress)
    }

    /// Reads an object, an array of them, JSONL or `{"cases": […]}` from memory. Errors start with `name`.
    pub fn from_json(name: &str, json: impl Into<Vec<u8>>, fields: &[Field]) -> Result<Self> {
        let json = json.into();
        if !matches!(json.trim_ascii_start().first(), Some(b'{' | b'[')) {
            return Err(Error::new("this is not a JSON object or array").at(name));
        }
        Self::of(
            Stream::of(Cursor::new(json)),
            name.into(),
            fields,
            &ReadOptions::default(),
            &Progress::default(),
        )
    }

    /// As [`Records::open`], from memory.
    pub fn from_bytes(name: &str, bytes: Vec<u8>, fields: &[Field], options: &ReadOptions) -> Result<Self> {
        Self::of(Stream::of(Cursor::new(bytes)), name.into(), fields, options, &Progress::default())
    }

    /// As [`Records::open`], from a pipe that the caller watches.
    pub fn from_reader(
        path: &Path,
        reader: impl std::io::Read + Send + 'static,
        fields: &[Field],
        options: &ReadOptions,
    ) -> Result<Self> {
        Self::of(Stream::of(reader), display_name(path), fields, options, &Progress::default())
    }

    /// The names of the columns, or the keys of the first records.
    pub fn columns(&self) -> &[String] {
        &self.table.names
    }

    /// The field that a column or a key of this name fills.
    pub fn field_of(&self, name: &str) -> Option<&'static str> {
        self.binding.field_of(name)
    }

    fn of(
        stream: Stream,
        name: String,
        fields: &[Field],
        options: &ReadOptions,
        progress: &Progress,
    ) -> Result<Self> {
        let bind = || {
            let Format::Table(opened) = Format::of(stream, options, &known_names(fields, options), progress)?
            else {
                return Err(Error::new("this is an eval tool's result file, not a table of records")
                    .hint("Import it as results, or name a JSONL, JSON, CSV, TSV, xlsx or Parquet table."));
            };
            let table = Sampled::of(opened, options)?;
            let binding = Binding::new(&table, fields, &options.map, |_, _| true);
            binding.check()?;
            Ok((table, binding))
        };
        let (table, binding) = bind().map_err(|error| error.at(&name))?;
        Ok(Self { name, table, binding, progress: progress.clone() })
    }

    /// `jsonl`, `json`, `csv`, `tsv`, `xlsx` or `parquet`.
    pub fn format(&self) -> &'static str {
        self.table.format
    }

    /// Whether some column among the first rows is this field.
    pub fn has(&self, field: impl FieldKey) -> bool {
        self.binding.locator(field).is_some()
    }

    /// How the columns are read, as lines for an import to show.
    pub fn mapping(&self) -> Vec<String> {
        let mut lines = self.binding.describe();
        lines.extend(self.binding.describe_others());
        lines.extend(self.table.note.clone());
        lines
    }

    /// Shows `visit` each row in the file's order, on this thread, and gives the number of rows.
    pub fn for_each(self, mut visit: impl FnMut(&Row<'_>) -> Result<()>) -> Result<usize> {
        let Self { name, table, binding, progress } = self;
        let mut rows = 0;
        let take = |block: Block| {
            rows += block.len();
            binding.each_row(&block, &mut visit)
        };
        let read = drive(table.into_jobs(), &progress, Ok, take).and_then(|()| binding.check_all_seen());
        read.map(|()| rows).map_err(|error| error.at(name))
    }

    /// Runs `map` on every core and in constant memory. `take` gets what it kept, some rows at a
    /// time, in the file's order and on this thread. Gives the number of rows.
    pub fn par_map<T: Send>(
        self,
        map: impl Fn(&Row<'_>) -> Result<Option<T>> + Sync,
        mut take: impl FnMut(Vec<T>) -> Result<()>,
    ) -> Result<usize> {
        let Self { name, table, binding, progress } = self;
        let work = |block: Block| {
            let mut kept = Vec::new();
            binding.each_row(&block, |row| map(row).map(|value| kept.extend(value)))?;
            Ok((block.len(), kept))
        };
        let (mut rows, mut taking_failed) = (0, false);
        let read = drive(table.into_jobs(), &progress, work, |(count, kept)| {
            rows += count;
            take(kept).inspect_err(|_| taking_failed = true)
        });
        let read = read.and_then(|()| binding.check_all_seen());
        read.map(|()| rows).map_err(|error| if taking_failed { error } else { error.at(name) })
    }
}
