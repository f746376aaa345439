//! Writes one Parquet file, with its row groups and their columns encoded side by side.

use std::{
    fs::File,
    io::{self, Write},
    path::{Path, PathBuf},
};

use arrow::{array::RecordBatch, datatypes::SchemaRef};
use parquet::{
    arrow::arrow_writer::{
        ArrowColumnChunk, ArrowColumnWriter, ArrowRowGroupWriterFactory, ArrowWriter, ArrowWriterOptions,
        compute_leaves,
    },
    basic::{Compression, ZstdLevel},
    errors::ParquetError,
    file::{
        properties::{EnabledStatistics, WriterProperties},
        writer::SerializedFileWriter,
    },
};
use rayon::prelude::*;
use xxhash_rust::xxh3::Xxh3;

use super::{commit::DataFile, schema};
use crate::{Error, Result};

/// Pages are small and indexed, so reading one case's text decodes about this much of each column.
const PAGE_BYTES: usize = 128 << 10;
const PAGE_ROWS: usize = 4096;
/// zstd is set up for each column, which takes longer than reading a file of less than this.
const SMALL_FILE_BYTES: usize = 1 << 20;
/// Row groups wait in memory, this many at most, to be encoded together. One long column would
/// otherwise keep one core busy and the others idle.
const MOST_GROUPS_AT_ONCE: usize = 4;

/// The columns that are the same in every run of a golden set.
const CASE_COLUMNS: [&str; 4] = ["input", "context", "expected", "preview"];
const CASE_DICTIONARY_BYTES: usize = 8 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sharing {
    None,
    /// The file holds many runs, so each case's text is stored once for a row group.
    AcrossRuns,
}

impl Sharing {
    /// The weight of a row group, and how many are encoded at once.
    fn row_groups(self) -> (usize, usize) {
        match self {
            Self::None => (8 << 20, rayon::current_num_threads().min(MOST_GROUPS_AT_ONCE)),
            Self::AcrossRuns => (48 << 20, 1),
        }
    }
}

type Opened = (SerializedFileWriter<Checksummed>, ArrowRowGroupWriterFactory);

pub struct TableWriter {
    path: PathBuf,
    schema: SchemaRef,
    /// Made with the first row group, when it is known whether the file is a small one.
    file: Option<Opened>,
    sharing: Sharing,
    /// Row groups, each with its weight. The last may have room.
    waiting: Vec<(Vec<RecordBatch>, usize)>,
    rows: usize,
    weight: usize,
}

impl TableWriter {
    pub fn new(path: PathBuf, schema: SchemaRef, sharing: Sharing) -> Self {
        Self { path, schema, file: None, sharing, waiting: Vec::new(), rows: 0, weight: 0 }
    }

    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        self.add(batch).map_err(|cause| failed(&self.path, cause))
    }

    pub fn weight(&self) -> usize {
        self.weight
    }

    pub fn finish(mut self, table: &str) -> Result<DataFile> {
        let close = |(mut file, _): Opened| file.finish().map(|_| file.inner().hash.digest());
        let checksum = self.flush().and_then(close).map_err(|cause| failed(&self.path, cause))?;
        Ok(DataFile {
            table: table.into(),
            rows: self.rows,
            weight: self.weight,
            checksum,
            layout: Some(schema::layout(&self.schema)),
            ..DataFile::default()
        })
    }

    fn add(&mut self, batch: &RecordBatch) -> Result<(), ParquetError> {
        if batch.num_rows() == 0 {
            return Ok(());
        }
        let sizes = batch.columns().iter().map(|array| array.to_data().get_slice_memory_size());
        let weight = sizes.sum::<Result<usize, _>>()?;
        (self.rows, self.weight) = (self.rows + batch.num_rows(), self.weight + weight);
        let (full, at_once) = self.sharing.row_groups();
        match self.waiting.last_mut().filter(|group| group.1 < full) {
            Some((batches, so_far)) => {
                batches.push(batch.clone());
                *so_far += weight;
            }
            None => self.waiting.push((vec![batch.clone()], weight)),
        }
        if self.waiting.iter().filter(|group| group.1 >= full).count() == at_once {
            self.file = Some(self.flush()?);
        }
        Ok(())
    }

    fn open(&self) -> Result<Opened, ParquetError> {
        let file = Checksummed { file: File::create_new(&self.path)?, hash: Xxh3::new() };
        let properties = properties(self.sharing, self.weight < SMALL_FILE_BYTES);
        let options = ArrowWriterOptions::new().with_properties(properties).with_skip_arrow_metadata(true);
        ArrowWriter::try_new_with_options(file, self.schema.clone(), options)?.into_serialized_writer()
    }

    fn flush(&mut self) -> Result<Opened, ParquetError> {
        let (mut file, factory) = self.file.take().map_or_else(|| self.open(), Ok)?;
        let first = file.flushed_row_groups().len();
        let groups = std::mem::take(&mut self.waiting).into_par_iter().enumerate();
        let encoded = groups
            .map(|(index, (batches, _))| encode(factory.create_column_writers(first + index)?, &batches));
        for chunks in encoded.collect::<Result<Vec<_>, _>>()? {
            let mut row_group = file.next_row_group()?;
            chunks.into_iter().try_for_each(|chunk| chunk.append_to_row_group(&mut row_group))?;
            row_group.close()?;
        }
        Ok((file, factory))
    }
}

fn encode(
    columns: Vec<ArrowColumnWriter>,
    batches: &[RecordBatch],
) -> Result<Vec<ArrowColumnChunk>, ParquetError> {
    let mut columns: Vec<_> = columns.into_iter().map(|column| (column, Vec::new())).collect();
    for batch in batches {
        let fields = batch.schema_ref().fields().iter().zip(batch.columns());
        let leaves =
            fields.map(|(field, array)| compute_leaves(field, array)).collect::<Result<Vec<_>, _>>()?;
        columns.iter_mut().zip(leaves.into_iter().flatten()).for_each(|((_, own), leaf)| own.push(leaf));
    }
    let chunks = columns.into_par_iter().with_max_len(1).map(|(mut column, leaves)| {
        leaves.iter().try_for_each(|leaf| column.write(leaf))?;
        column.close()
    });
    chunks.collect()
}

fn properties(sharing: Sharing, is_small: bool) -> WriterProperties {
    let mut properties = WriterProperties::builder()
        .set_compression(if is_small { Compression::SNAPPY } else { Compression::ZSTD(ZstdLevel::default()) })
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_data_page_size_limit(PAGE_BYTES)
        .set_data_page_row_count_limit(PAGE_ROWS)
        .set_dictionary_page_size_limit(PAGE_BYTES)
        // Page sizes are checked only this often.
        .set_write_batch_size(32);
    for column in CASE_COLUMNS.into_iter().filter(|_| sharing == Sharing::AcrossRuns) {
        properties = properties.set_column_dictionary_page_size_limit(column.into(), CASE_DICTIONARY_BYTES);
    }
    properties.build()
}

fn failed(path: &Path, cause: ParquetError) -> Error {
    match &cause {
        ParquetError::External(inner) if let Some(cause) = inner.downcast_ref::<io::Error>() => {
            Error::io("write", path, cause)
        }
        _ => Error::new(format!("cannot write {}: {cause}", path.display())),
    }
}

struct Checksummed {
    file: File,
    hash: Xxh3,
}

impl Write for Checksummed {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.file.write(bytes)?;
        self.hash.update(&bytes[..written]);
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
