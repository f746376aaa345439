//! Turns a query's Arrow batch, of whatever column types, into cells.

use std::{collections::HashSet, sync::Arc};

use arrow::{
    array::{Array, ArrayRef, AsArray, ListArray, RecordBatch, StructArray},
    compute::cast,
    datatypes::{DataType, Decimal128Type, Decimal256Type, FieldRef, Float64Type, Int64Type, TimeUnit, i256},
    util::display::array_value_to_string,
};
use duckdb::core::{LogicalTypeHandle, LogicalTypeId};
use itertools::Itertools;
use serde_json::Value;

use crate::{
    Result,
    model::{Cell, Table, Time},
};

/// The digits that a float keeps.
const FLOAT_DIGITS: usize = 15;

pub fn table(batch: &RecordBatch) -> Table {
    let mut rows = vec![Vec::new(); batch.num_rows()];
    for column in batch.columns() {
        rows.iter_mut().zip(of_column(column)).for_each(|(row, cell)| row.push(cell));
    }
    Table { title: "Query".into(), columns: column_names(batch), rows }
}

/// A query may give two columns one name, and a table may not.
pub fn column_names(batch: &RecordBatch) -> Vec<String> {
    let mut taken = HashSet::new();
    let unique = |name: &String| {
        let numbered = (2..).map(|number| format!("{name}_{number}"));
        std::iter::once(name.clone())
            .chain(numbered)
            .find(|name| taken.insert(name.clone()))
            .unwrap_or_default()
    };
    batch.schema_ref().fields().iter().map(|field| field.name()).map(unique).collect()
}

/// DuckDB gives Arrow the bits of a UHUGEINT as a signed number. `types` are the columns' own.
pub fn with_unsigned(batch: RecordBatch, types: &[LogicalTypeHandle]) -> Result<RecordBatch> {
    Ok(unsigned_members(&batch.into(), types).into())
}

fn unsigned_members(whole: &StructArray, types: &[LogicalTypeHandle]) -> StructArray {
    let columns: Vec<_> = whole.columns().iter().zip(types).map(|(one, kind)| unsigned(one, kind)).collect();
    let fields = whole.fields().iter().zip(&columns).map(|(field, column)| holding(field, column));
    StructArray::new(fields.collect(), columns, whole.nulls().cloned())
}

fn unsigned(array: &ArrayRef, kind: &LogicalTypeHandle) -> ArrayRef {
    match kind.id() {
        LogicalTypeId::UHugeint if let Some(signed) = array.as_primitive_opt::<Decimal128Type>() => {
            let wide = signed.unary::<_, Decimal256Type>(|bits| i256::from_parts(bits as u128, 0));
            Arc::new(wide.with_data_type(DataType::Decimal256(39, 0)))
        }
        LogicalTypeId::List if let Some(list) = array.as_list_opt::<i32>() => {
            let (field, offsets, items, nulls) = list.clone().into_parts();
            let items = unsigned(&items, &kind.child(0));
            Arc::new(ListArray::new(holding(&field, &items), offsets, items, nulls))
        }
        LogicalTypeId::Struct
            if let Some(whole) = array.as_struct_opt().filter(|one| one.num_columns() > 0) =>
        {
            let types: Vec<_> = (0..kind.num_children()).map(|member| kind.child(member)).collect();
            Arc::new(unsigned_members(whole, &types))
        }
        _ => array.clone(),
    }
}

fn holding(field: &FieldRef, array: &ArrayRef) -> FieldRef {
    Arc::new(field.as_ref().clone().with_data_type(array.data_type().clone()))
}

pub fn of_column(array: &dyn Array) -> Vec<Cell> {
    let text = |row| array_value_to_string(array, row).unwrap_or_else(|_| format!("({})", array.data_type()));
    let each =
        |cell: &dyn Fn(usize) -> Cell| {
            let nulls = array.logical_nulls();
            (0..array.len())
                .map(|row| {
                    if nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) {
                        Cell::Empty
                    } else {
                        cell(row)
                    }
                })
                .collect()
        };
    match array.data_type() {
        DataType::Boolean => each(&|row| Cell::Bool(array.as_boolean().value(row))),
        kind if (kind.is_integer()
            || matches!(kind, DataType::Decimal128(_, 0) | DataType::Decimal256(_, 0)))
            && let Ok(small) = cast(array, &DataType::Int64) =>
        {
            each(&|row| {
                if small.is_null(row) {
                    // Arrow would print 38 digits at most.
                    let huge = array.as_primitive_opt::<Decimal128Type>();
                    Cell::Json(huge.map_or_else(|| text(row), |huge| huge.value(row).to_string()))
                } else {
                    Cell::Integer(small.as_primitive::<Int64Type>().value(row))
                }
            })
        }
        DataType::Decimal128(..) => each(&|row| {
            let digits = text(row);
            let significant = digits.trim_matches(['-', '0', '.']).replace('.', "").len();
            match digits.parse() {
                Ok(number) if significant <= FLOAT_DIGITS => Cell::Number(number),
                _ => Cell::Json(digits),
            }
        }),
        kind if kind.is_numeric()
            && let Ok(floats) = cast(array, &DataType::Float64) =>
        {
            each(&|row| Cell::Number(floats.as_primitive::<Float64Type>().value(row)))
        }
        DataType::Timestamp(TimeUnit::Microsecond, _) if let Ok(micros) = cast(array, &DataType::Int64) => {
            each(&|row| Cell::Time(Time::from_micros(micros.as_primitive::<Int64Type>().value(row))))
        }
        DataType::List(_) => each(&|row| list(&array.as_list::<i32>().value(row))),
        DataType::FixedSizeList(..) => each(&|row| list(&array.as_fixed_size_list().value(row))),
        DataType::Struct(fields) => each(&|row| {
            let members = array.as_struct().columns().iter().flat_map(|column| values(&column.slice(row, 1)));
            object(fields.iter().map(|field| field.name().clone()).zip(members))
        }),
        DataType::Map(..) => each(&|row| {
            let entries = array.as_map().value(row);
            let keys = values(entries.column(0)).map(|key| serde_json::from_str(&key).unwrap_or(key));
            object(keys.zip(values(entries.column(1))))
        }),
        _ => each(&|row| Cell::Text(text(row))),
    }
}

/// As JSON text, in which a long number keeps its digits.
fn values(array: &dyn Array) -> impl Iterator<Item = String> + use<> {
    of_column(array).into_iter().map(|cell| serde_json::to_string(&cell).unwrap_or_default())
}

fn list(items: &dyn Array) -> Cell {
    Cell::Json(format!("[{}]", values(items).join(",")))
}

fn object(members: impl Iterator<Item = (String, String)>) -> Cell {
    Cell::Json(format!("{{{}}}", members.map(|(key, json)| format!("{}:{json}", Value::from(key))).join(",")))
}
