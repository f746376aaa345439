//! Writes one Parquet file, with its columns encoded side by side.

use std::{
    fs::File,
    io::{self, Write},
    path::{Path, PathBuf},
};

use arrow::{array::RecordBatch, datatypes::SchemaRef};
use parquet::{
    arrow::arrow_writer::{
        ArrowColumnWriter, ArrowRowGroupWriterFactory, ArrowWriter, ArrowWriterOptions, compute_leaves,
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

use super::commit::DataFile;
use crate::{Error, Result, error::OrCannot};

/// Pages are small and indexed, so reading one case's text decodes about this much of each column.
const PAGE_BYTES: usize = 128 << 10;
const PAGE_ROWS: usize = 4096;
/// A row group is held in memory, encoded, until it reaches one of these.
const ROW_GROUP_BYTES: usize = 24 << 20;
const ROW_GROUP_ROWS: usize = 1 << 18;

/// The columns that are the same in every run of a golden set.
const CASE_COLUMNS: [&str; 4] = ["input", "context", "expected", "preview"];
const CASE_DICTIONARY_BYTES: usize = 8 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sharing {
    None,
    /// The file holds many runs, so each case's text is stored once for a row group.
    AcrossRuns,
}

pub struct TableWriter {
    path: PathBuf,
    file: SerializedFileWriter<Checksummed>,
    factory: ArrowRowGroupWriterFactory,
    columns: Vec<ArrowColumnWriter>,
    rows_in_group: usize,
    rows: usize,
    weight: usize,
}

impl TableWriter {
    pub fn create(path: PathBuf, schema: SchemaRef, sharing: Sharing) -> Result<Self> {
        let file =
            Checksummed { file: File::create_new(&path).or_cannot("write", &path)?, hash: Xxh3::new() };
        let options =
            ArrowWriterOptions::new().with_properties(properties(sharing)).with_skip_arrow_metadata(true);
        let (file, factory) = ArrowWriter::try_new_with_options(file, schema, options)
            .and_then(ArrowWriter::into_serialized_writer)
            .map_err(|cause| failed(&path, cause))?;
        Ok(Self { path, file, factory, columns: Vec::new(), rows_in_group: 0, rows: 0, weight: 0 })
    }

    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        self.encode(batch).map_err(|cause| failed(&self.path, cause))
    }

    pub fn weight(&self) -> usize {
        self.weight
    }

    pub fn finish(mut self, table: &str) -> Result<DataFile> {
        self.close_row_group()
            .and_then(|()| self.file.finish())
            .map_err(|cause| failed(&self.path, cause))?;
        Ok(DataFile {
            table: table.into(),
            rows: self.rows,
            weight: self.weight,
            checksum: self.file.inner().hash.digest(),
            ..DataFile::default()
        })
    }

    fn encode(&mut self, batch: &RecordBatch) -> Result<(), ParquetError> {
        if batch.num_rows() == 0 {
            return Ok(());
        }
        if self.columns.is_empty() {
            self.columns = self.factory.create_column_writers(self.file.flushed_row_groups().len())?;
        }
        let mut leaves = Vec::new();
        for (field, array) in batch.schema_ref().fields().iter().zip(batch.columns()) {
            leaves.extend(compute_leaves(field, array)?);
            self.weight += array.to_data().get_slice_memory_size()?;
        }
        self.columns
            .par_iter_mut()
            .zip(leaves)
            .with_max_len(1)
            .try_for_each(|(column, leaf)| column.write(&leaf))?;
        self.rows += batch.num_rows();
        self.rows_in_group += batch.num_rows();
        let encoded: usize = self.columns.iter().map(ArrowColumnWriter::get_estimated_total_bytes).sum();
        if encoded >= ROW_GROUP_BYTES || self.rows_in_group >= ROW_GROUP_ROWS {
            self.close_row_group()
        } else {
            Ok(())
        }
    }

    fn close_row_group(&mut self) -> Result<(), ParquetError> {
        if std::mem::take(&mut self.rows_in_group) == 0 {
            return Ok(());
        }
        let chunks = std::mem::take(&mut self.columns).into_par_iter().map(ArrowColumnWriter::close);
        let mut row_group = self.file.next_row_group()?;
        for chunk in chunks.collect::<Result<Vec<_>, _>>()? {
            chunk.append_to_row_group(&mut row_group)?;
        }
        row_group.close().map(drop)
    }
}

fn properties(sharing: Sharing) -> WriterProperties {
    let mut properties = WriterProperties::builder()
        .set_compression(Compression::ZSTD(ZstdLevel::default()))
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
