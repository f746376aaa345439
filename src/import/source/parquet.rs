//! Parquet files. Text stays text, and every other value becomes JSON.

use std::{fs::File, io, sync::Arc};

use arrow::{
    array::{Array, ArrayRef, AsArray, RecordBatch},
    compute::cast,
    datatypes::{DataType, TimeUnit},
    error::ArrowError,
    util::display::{ArrayFormatter, FormatOptions},
};
use parquet::arrow::arrow_reader::{ArrowReaderOptions, ParquetRecordBatchReaderBuilder};

use super::{BLOCK_BYTES, Block, Job, Jobs, Unit, header, stream::from_io};
use crate::{
    Error, Progress, Result,
    error::catching_panic,
    import::{json, limits},
};

fn guarded<T, E: ToString>(read: impl FnOnce() -> Result<T, E>) -> Result<T> {
    let read = catching_panic(read)
        .map_or(Err("it is not valid Parquet".into()), |read| read.map_err(|cause| cause.to_string()));
    read.map_err(|cause| from_io(io::Error::other(cause)))
}

pub fn open(file: File, progress: &Progress) -> Result<(Vec<String>, Jobs)> {
    let length = file.metadata().map_err(from_io)?.len();
    // Without the writer's Arrow schema, dictionaries and views arrive as plain columns.
    let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
    let builder = guarded(|| ParquetRecordBatchReaderBuilder::try_new_with_options(file, options))?;
    let groups = builder.metadata().row_groups();
    let unpacked =
        groups.iter().map(|group| group.total_byte_size().unsigned_abs()).fold(0, u64::saturating_add);
    limits::check_expansion(length, unpacked)?;
    let rows = builder.metadata().file_metadata().num_rows().unsigned_abs().max(1);
    let batch_rows = (BLOCK_BYTES as u64 / (unpacked / rows).max(1)).clamp(1, 512);
    let names: Vec<_> = builder.schema().fields().iter().map(|field| field.name().clone()).collect();
    if names.len() > limits::COLUMNS {
        return Err(limits::too_many_columns());
    }
    let names = header::names(&names);
    let mut batches = guarded(|| builder.with_batch_size(batch_rows as usize).build())?;
    let (shared, progress) = (Arc::new(names.clone()), progress.clone());
    let mut done = 0;
    let mut next = move || {
        let Some(batch) = guarded(|| batches.next().transpose())? else { return Ok(None) };
        let (first_row, names, size) = (done + 1, shared.clone(), batch.get_array_memory_size());
        done += batch.num_rows();
        progress.advance((length as f64 * batch.num_rows() as f64 / rows as f64) as u64)?;
        Ok::<_, Error>(Some(Job::new(size, move || {
            guarded(|| to_block(&batch, &names, first_row))?.finish()
        })))
    };
    Ok((names, Box::new(std::iter::from_fn(move || next().transpose()))))
}

fn to_block(
    batch: &RecordBatch,
    names: &[String],
    first_row: usize,
) -> Result<super::block::Builder, ArrowError> {
    let columns = batch.columns().iter().map(Column::of).collect::<Result<Vec<_>, _>>()?;
    let mut block = Block::sheet(Unit::Row, names);
    let mut json = String::new();
    for row in 0..batch.num_rows() {
        for (index, column) in columns.iter().enumerate() {
            if let Kind::Text = column.kind {
                let texts = column.array.as_string::<i32>();
                block.push_cell(
                    index,
                    if texts.is_null(row) { b"" } else { texts.value(row).as_bytes() },
                    false,
                );
            } else {
                json.clear();
                column.write(row, &mut json);
                block.push_cell(index, json.as_bytes(), true);
            }
        }
        block.end_record(first_row + row);
    }
    Ok(block)
}

/// An array whose values are ready to be written.
struct Column {
    array: ArrayRef,
    kind: Kind,
}

enum Kind {
    Text,
    /// Numbers and booleans, already spelled.
    Literal,
    List(Box<Column>),
    Struct(Vec<(String, Column)>),
    Map(Box<(Column, Column)>),
}

impl Column {
    fn of(array: &ArrayRef) -> Result<Self, ArrowError> {
        let spelled = |array: &ArrayRef, kind| Ok(Self { array: cast(array, &DataType::Utf8)?, kind });
        let kind = match array.data_type() {
            DataType::List(_) => Kind::List(Box::new(Self::of(array.as_list::<i32>().values())?)),
            DataType::Struct(fields) => {
                let columns = fields.iter().zip(array.as_struct().columns());
                let columns = columns.map(|(field, column)| Ok((field.name().clone(), Self::of(column)?)));
                Kind::Struct(columns.collect::<Result<_, ArrowError>>()?)
            }
            DataType::Map(..) => {
                let keys = spelled(array.as_map().keys(), Kind::Text)?;
                Kind::Map(Box::new((keys, Self::of(array.as_map().values())?)))
            }
            // The stored moment is in UTC, whichever zone it is to be shown in.
            DataType::Timestamp(unit, Some(_)) => return Self::of(&without_zone(array, *unit)?),
            DataType::FixedSizeBinary(_) => {
                let formatter = ArrayFormatter::try_new(array, &FormatOptions::new())?;
                let hex =
                    (0..array.len()).map(|row| array.is_valid(row).then(|| formatter.value(row).to_string()));
                return Self::of(&(Arc::new(hex.collect::<arrow::array::StringArray>()) as ArrayRef));
            }
            kind if kind.is_numeric() || *kind == DataType::Boolean => return spelled(array, Kind::Literal),
            _ => return spelled(array, Kind::Text),
        };
        Ok(Self { array: array.clone(), kind })
    }

    fn write(&self, row: usize, out: &mut String) {
        if self.array.is_null(row) {
            return out.push_str("null");
        }
        let text = || self.array.as_string::<i32>().value(row);
        let span = |offsets: &[i32]| offsets[row] as usize..offsets[row + 1] as usize;
        match &self.kind {
            Kind::Text => json::push_string(out, text()),
            Kind::Literal => out.push_str(if text().ends_with("inf") { "NaN" } else { text() }),
            Kind::List(items) => {
                let rows = span(self.array.as_list::<i32>().value_offsets());
                enclose(out, ['[', ']'], rows, |item, out| items.write(item, out));
            }
            Kind::Struct(fields) => enclose(out, ['{', '}'], fields.iter(), |(name, column), out| {
                json::push_string(out, name);
                out.push(':');
                column.write(row, out);
            }),
            Kind::Map(entries) => {
                enclose(out, ['{', '}'], span(self.array.as_map().value_offsets()), |entry, out| {
                    entries.0.write(entry, out);
                    out.push(':');
                    entries.1.write(entry, out);
                });
            }
        }
    }
}

fn without_zone(array: &ArrayRef, unit: TimeUnit) -> Result<ArrayRef, ArrowError> {
    cast(&cast(array, &DataType::Int64)?, &DataType::Timestamp(unit, None))
}

fn enclose<T>(
    out: &mut String,
    ends: [char; 2],
    parts: impl Iterator<Item = T>,
    write: impl Fn(T, &mut String),
) {
    out.push(ends[0]);
    for (index, part) in parts.enumerate() {
        if index > 0 {
            out.push(',');
        }
        write(part, out);
    }
    out.push(ends[1]);
}
