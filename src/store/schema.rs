//! Short names for the column types that tables use, and the crossing between structs and Arrow.

use std::sync::Arc;

use arrow::{
    array::RecordBatch,
    compute::cast,
    datatypes::{DataType, Field, FieldRef, Schema, TimeUnit},
};
use serde::{Serialize, de::DeserializeOwned};
use xxhash_rust::xxh3::xxh3_64;

use crate::{Error, Result};

pub const TEXT: DataType = DataType::Utf8;
pub const FLAG: DataType = DataType::Boolean;
pub const NUMBER: DataType = DataType::Float64;
pub const COUNT: DataType = DataType::Int64;
pub const HASH: DataType = DataType::UInt64;
/// UTC with no zone attached, so that DuckDB needs no time-zone extension.
pub const TIME: DataType = DataType::Timestamp(TimeUnit::Microsecond, None);

pub type Columns = Vec<(&'static str, DataType)>;

pub fn list_of(item: DataType) -> DataType {
    DataType::new_list(item, true)
}

pub fn struct_of(columns: Columns) -> DataType {
    DataType::Struct(schema_of(columns).fields)
}

pub fn map_of(value: DataType) -> DataType {
    Field::new_map(
        "",
        "entries",
        Field::new("key", TEXT, false),
        Field::new("value", value, true),
        false,
        true,
    )
    .data_type()
    .clone()
}

pub fn schema_of(columns: Columns) -> Schema {
    Schema::new(
        columns.into_iter().map(|(name, data_type)| Field::new(name, data_type, true)).collect::<Vec<_>>(),
    )
}

/// Tells schemas apart. It only saves work, so it need not be the same in another release.
pub(super) fn layout(schema: &Schema) -> u64 {
    xxh3_64(format!("{:?}", schema.fields()).as_bytes())
}

pub fn to_batch<T: Serialize>(schema: Schema, rows: &[T]) -> Result<RecordBatch> {
    let zoned: Vec<_> = schema.fields().iter().map(with_zone).collect();
    let arrays = serde_arrow::to_arrow(&zoned, rows).map_err(cannot_convert)?;
    let arrays = arrays.iter().zip(schema.fields()).map(|(array, field)| cast(array, field.data_type()));
    let arrays = arrays.collect::<Result<_, _>>().map_err(cannot_convert)?;
    RecordBatch::try_new(Arc::new(schema), arrays).map_err(cannot_convert)
}

/// Columns that `T` does not name are ignored.
pub fn from_batch<T: DeserializeOwned>(batch: &RecordBatch) -> Result<Vec<T>> {
    serde_arrow::from_record_batch(batch).map_err(cannot_convert)
}

pub(super) fn cannot_convert(cause: impl std::fmt::Display) -> Error {
    Error::new(format!("the rows do not fit their table: {cause}"))
}

/// serde_arrow accepts a time that ends in Z only for a column that says it is UTC.
fn with_zone(field: &FieldRef) -> FieldRef {
    let data_type = match field.data_type() {
        DataType::Timestamp(unit, None) => DataType::Timestamp(*unit, Some("UTC".into())),
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(with_zone).collect()),
        DataType::List(item) => DataType::List(with_zone(item)),
        other => other.clone(),
    };
    Arc::new(field.as_ref().clone().with_data_type(data_type))
}
