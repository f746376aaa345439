//! Reads chosen rows and columns of a segment's file, decoding only the pages that hold them.
//! Every byte is checked first.

use std::{fs::File, ops::Range};

use arrow::{
    array::RecordBatch,
    datatypes::{Schema, SchemaRef},
};
use parquet::{
    arrow::{
        ProjectionMask,
        arrow_reader::{
            ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder, RowSelection,
            RowSelectionPolicy,
        },
    },
    errors::ParquetError,
    file::metadata::PageIndexPolicy,
};

pub use super::checked::{verify, verify_all};
use super::{
    checked::CheckedFile,
    commit::{DataFile, Segment},
    conform::conform,
    folder::{Folder, damaged},
    tables,
};
use crate::{Result, error::catching_panic};

/// Batches of whole rows are cut to about this size.
const BATCH_BYTES: usize = 4 << 20;
const MOST_BATCH_ROWS: usize = 8192;

#[derive(Clone, Copy)]
pub enum Columns<'a> {
    All,
    Named(&'a [&'a str]),
}

pub enum Rows {
    All,
    /// In ascending order.
    Within(Vec<Range<usize>>),
}

impl From<Range<usize>> for Rows {
    fn from(range: Range<usize>) -> Self {
        Self::Within(Vec::from([range]))
    }
}

/// Batches have the table's columns of today, in its order, whichever release wrote the file. A name
/// that the table does not have is ignored.
pub fn scan(
    segment: &Segment,
    table: &str,
    columns: Columns,
    rows: Rows,
    mut each: impl FnMut(RecordBatch) -> Result<()>,
) -> Result<()> {
    let (path, entry) = (segment.path(table), segment.file(table)?);
    let file = CheckedFile::open(segment, entry)?;
    let mut reader = decode(segment, table, || {
        let footer = match entry.footer.get() {
            Some(footer) => footer,
            None => {
                let options = ArrowReaderOptions::new().with_offset_index_policy(PageIndexPolicy::Optional);
                let footer = ArrowReaderMetadata::load(&file, options)?;
                entry.footer.get_or_init(|| footer)
            }
        };
        let batch_rows = (BATCH_BYTES * entry.rows / entry.weight.max(1)).clamp(1, MOST_BATCH_ROWS);
        let mut builder = ParquetRecordBatchReaderBuilder::new_with_metadata(file, footer.clone())
            .with_batch_size(batch_rows);
        if let Columns::Named(names) = columns {
            let fields = footer.schema().fields().iter().enumerate();
            let wanted =
                fields.filter(|(_, field)| names.contains(&field.name().as_str())).map(|(index, _)| index);
            builder = builder.with_projection(ProjectionMask::roots(footer.parquet_schema(), wanted));
        }
        if let Rows::Within(ranges) = rows {
            let (row_groups, selection) = select(footer, ranges, entry.rows);
            builder = builder.with_row_groups(row_groups).with_row_selection(selection);
        }
        builder.with_row_selection_policy(RowSelectionPolicy::Selectors).build()
    })?;
    let schema = wanted_schema(table, columns);
    while let Some(batch) = decode(segment, table, || Ok(reader.next().transpose()?))? {
        match &schema {
            Some(schema) => each(conform(&batch, schema.clone()).map_err(|cause| damaged(&path, cause))?)?,
            None => each(batch)?,
        }
    }
    Ok(())
}

/// `None` for a summary, which is worked out again when it no longer fits.
fn wanted_schema(table: &str, columns: Columns) -> Option<SchemaRef> {
    let schema = tables::current_schema(table)?;
    let Columns::Named(names) = columns else { return Some(schema) };
    let fields = schema.fields().iter().filter(|field| names.contains(&field.name().as_str()));
    Some(Schema::new(fields.cloned().collect::<Vec<_>>()).into())
}

/// Leaves out the row groups that hold none of the rows, whose dictionaries would be read otherwise.
fn select(
    footer: &ArrowReaderMetadata,
    ranges: Vec<Range<usize>>,
    rows: usize,
) -> (Vec<usize>, RowSelection) {
    let mut rest = RowSelection::from_consecutive_ranges(ranges.into_iter(), rows);
    let parts = footer.metadata().row_groups().iter().map(|group| rest.split_off(group.num_rows() as usize));
    let (row_groups, parts): (Vec<_>, Vec<_>) =
        parts.enumerate().filter(|(_, part)| part.selects_any()).unzip();
    (row_groups, parts.into_iter().flat_map(Vec::from).collect())
}

fn decode<T>(segment: &Segment, table: &str, step: impl FnOnce() -> Result<T, ParquetError>) -> Result<T> {
    let result =
        catching_panic(step).unwrap_or_else(|| Err(ParquetError::General("it cannot be decoded".into())));
    // A checksum that fails says more than the decoder's error does.
    result.map_err(|cause| {
        let of_checksum = segment.file(table).ok().and_then(|file| verify(segment, file).err());
        of_checksum.unwrap_or_else(|| damaged(&segment.path(table), cause))
    })
}

/// A segment that no record names, as far as its files describe it. Their checksums are unknown.
pub fn describe(folder: &Folder, id: String, tables: &[String]) -> Segment {
    let mut segment = Segment { id, home: folder.clone().into(), ..Segment::default() };
    for table in tables {
        let load = || ArrowReaderMetadata::load(&File::open(segment.path(table))?, ArrowReaderOptions::new());
        let Ok(footer) = decode(&segment, table, load) else { continue };
        let groups = || footer.metadata().row_groups().iter();
        let rows = groups().map(|group| group.num_rows() as usize).sum();
        let weight = groups().map(|group| group.total_byte_size() as usize).sum();
        segment.files.push(DataFile {
            table: table.clone(),
            rows,
            weight,
            is_suspect: true,
            ..DataFile::default()
        });
    }
    segment
}
