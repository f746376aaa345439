//! Parquet. A query's columns keep their types. A table's are settled by all of their cells, so its
//! rows wait on disk until they are.

use std::{io, str::FromStr, sync::Arc};

use arrow::{
    array::{
        ArrayRef, BooleanArray, Float64Array, Int64Array, RecordBatch, StringArray, TimestampMicrosecondArray,
    },
    datatypes::{DataType, Field, Schema, SchemaRef},
};
use itertools::Itertools;
use parquet::{
    arrow::ArrowWriter,
    basic::{Compression, ZstdLevel},
    file::properties::WriterProperties,
};

use super::{
    Tab,
    destination::{Out, Written},
    spool::Spool,
    text::exact,
};
use crate::{
    Progress, Result,
    model::{Cell, Time},
    store::sql::cells,
};

const BATCH_BYTES: usize = 2 << 20;
const ROW_GROUP_BYTES: usize = 32 << 20;

type Row = Vec<Option<String>>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Unknown,
    Bool,
    Integer,
    Number,
    Time,
    Text,
}

impl Kind {
    fn widened_for(self, cell: &Cell) -> Self {
        let own = match cell {
            Cell::Empty => self,
            Cell::Bool(_) => Self::Bool,
            Cell::Integer(_) => Self::Integer,
            Cell::Time(_) => Self::Time,
            _ if cell.as_number().is_some() => Self::Number,
            _ => Self::Text,
        };
        match (self, own) {
            _ if self == own || self == Self::Unknown => own,
            (Self::Integer, Self::Number) | (Self::Number, Self::Integer) => Self::Number,
            _ => Self::Text,
        }
    }

    fn array(self, rows: &[Row], column: usize) -> ArrayRef {
        fn parsed<T: FromStr>(text: Option<&str>) -> Option<T> {
            text?.parse().ok()
        }
        let texts = rows.iter().map(|row| row[column].as_deref());
        match self {
            Self::Bool => Arc::new(BooleanArray::from_iter(texts.map(parsed::<bool>))),
            Self::Integer => Arc::new(Int64Array::from_iter(texts.map(parsed::<i64>))),
            Self::Number => Arc::new(Float64Array::from_iter(texts.map(parsed::<f64>))),
            Self::Time => Arc::new(TimestampMicrosecondArray::from_iter(
                texts.map(|text| parsed(text).map(Time::micros)),
            )),
            Self::Text | Self::Unknown => Arc::new(StringArray::from_iter(texts)),
        }
    }
}

pub(super) fn write(out: Out, mut tab: Tab, progress: &Progress) -> Written<usize> {
    let (mut spool, mut kinds) = (Spool::new()?, vec![Kind::Unknown; tab.head.columns.len()]);
    for row in tab.rows(progress) {
        let row = row?;
        kinds.iter_mut().zip(&row).for_each(|(kind, cell)| *kind = kind.widened_for(cell));
        spool.push_json(&row.iter().map(|cell| (*cell != Cell::Empty).then(|| exact(cell))).collect_vec())?;
    }
    let arrays =
        |rows: &[Row]| kinds.iter().enumerate().map(|(column, kind)| kind.array(rows, column)).collect_vec();
    let field = |(name, array): (&String, ArrayRef)| Field::new(name, array.data_type().clone(), true);
    let schema = Arc::new(Schema::new(tab.head.columns.iter().zip(arrays(&[])).map(field).collect_vec()));
    let mut writer = writer(out, schema.clone())?;

    let (total, mut rows, mut bytes) = (spool.count, Vec::new(), 0);
    for (index, line) in spool.lines()?.enumerate() {
        let line = line?;
        bytes += line.len();
        rows.push(serde_json::from_str(&line).map_err(io::Error::from)?);
        if bytes >= BATCH_BYTES || index + 1 == total {
            progress.check()?;
            let batch = RecordBatch::try_new(schema.clone(), arrays(&rows)).map_err(io::Error::other)?;
            append(&mut writer, &batch)?;
            (rows, bytes) = (Vec::new(), 0);
        }
    }
    writer.close().map_err(io::Error::other)?;
    Ok(total)
}

fn writer(out: Out, schema: SchemaRef) -> io::Result<ArrowWriter<Out>> {
    let properties =
        WriterProperties::builder().set_compression(Compression::ZSTD(ZstdLevel::default())).build();
    ArrowWriter::try_new(out, schema, Some(properties)).map_err(io::Error::other)
}

fn append(writer: &mut ArrowWriter<Out>, batch: &RecordBatch) -> io::Result<()> {
    writer.write(batch).map_err(io::Error::other)?;
    if writer.in_progress_size() >= ROW_GROUP_BYTES {
        writer.flush().map_err(io::Error::other)?;
    }
    Ok(())
}

/// `read` hands over a query's batches, at least one. Gives the number of rows.
pub(super) fn write_batches(
    out: Out,
    read: impl FnOnce(&mut dyn FnMut(RecordBatch) -> Result<()>) -> Result<()>,
    failed: impl Fn(io::Error) -> crate::Error,
) -> Result<usize> {
    let (mut out, mut open, mut rows) = (Some(out), None, 0);
    read(&mut |batch| {
        let batch = storable(&batch).map_err(&failed)?;
        if let Some(out) = out.take() {
            open = Some(writer(out, batch.schema()).map_err(&failed)?);
        }
        rows += batch.num_rows();
        open.iter_mut().try_for_each(|writer| append(writer, &batch)).map_err(&failed)
    })?;
    open.map(ArrowWriter::close).transpose().map_err(|cause| failed(io::Error::other(cause)))?;
    Ok(rows)
}

/// With no two names alike, and with text for what Parquet has no type for.
fn storable(batch: &RecordBatch) -> io::Result<RecordBatch> {
    let column = |(name, array): (String, &ArrayRef)| {
        if has_a_type(array.data_type()) {
            return (name, array.clone(), true);
        }
        let cells = cells::of_column(array);
        let texts = cells.iter().map(|cell| (*cell != Cell::Empty).then(|| exact(cell)));
        (name, Arc::new(StringArray::from_iter(texts)) as ArrayRef, true)
    };
    let columns = cells::column_names(batch).into_iter().zip(batch.columns()).map(column);
    RecordBatch::try_from_iter_with_nullable(columns).map_err(io::Error::other)
}

fn has_a_type(kind: &DataType) -> bool {
    match kind {
        DataType::Union(..) | DataType::Interval(_) => false,
        DataType::List(item) | DataType::FixedSizeList(item, _) | DataType::Map(item, _) => {
            has_a_type(item.data_type())
        }
        DataType::Struct(members) => members.iter().all(|member| has_a_type(member.data_type())),
        _ => true,
    }
}
