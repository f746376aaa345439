//! Gives rows of an older file the columns that their table has today. Columns and the fields of
//! structs are matched by name, and one that the file lacks is null.

use std::sync::Arc;

use arrow::{
    array::{ArrayRef, AsArray, ListArray, RecordBatch, RecordBatchOptions, StructArray, new_null_array},
    compute::cast,
    datatypes::{DataType, Fields, SchemaRef},
    error::ArrowError,
};

pub fn conform(batch: &RecordBatch, schema: SchemaRef) -> Result<RecordBatch, ArrowError> {
    let rows = batch.num_rows();
    let columns = by_name(schema.fields(), rows, |name| batch.column_by_name(name))?;
    RecordBatch::try_new_with_options(schema, columns, &RecordBatchOptions::new().with_row_count(Some(rows)))
}

fn by_name<'a>(
    fields: &Fields,
    rows: usize,
    stored: impl Fn(&str) -> Option<&'a ArrayRef>,
) -> Result<Vec<ArrayRef>, ArrowError> {
    let mut columns = Vec::new();
    for field in fields {
        columns.push(match stored(field.name()) {
            Some(column) => as_type(column, field.data_type())?,
            None => new_null_array(field.data_type(), rows),
        });
    }
    Ok(columns)
}

fn as_type(column: &ArrayRef, wanted: &DataType) -> Result<ArrayRef, ArrowError> {
    match wanted {
        _ if column.data_type() == wanted => Ok(column.clone()),
        DataType::Struct(fields) if let Some(stored) = column.as_struct_opt() => {
            let members = by_name(fields, column.len(), |name| stored.column_by_name(name))?;
            Ok(Arc::new(StructArray::try_new(fields.clone(), members, column.nulls().cloned())?))
        }
        DataType::List(item) if let Some(stored) = column.as_list_opt::<i32>() => {
            let (offsets, items) = (stored.offsets().clone(), as_type(stored.values(), item.data_type())?);
            Ok(Arc::new(ListArray::try_new(item.clone(), offsets, items, column.nulls().cloned())?))
        }
        _ => cast(column, wanted),
    }
}
