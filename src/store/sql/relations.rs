//! The statements that confine a new database and show it the snapshot's files as views.

use std::{
    collections::{BTreeMap, HashSet},
    path::Path,
    sync::Arc,
};

use arrow::datatypes::{DataType, Fields};
use itertools::Itertools;
use rayon::prelude::*;

use super::library::{self, SqlFile};
use crate::{
    Result,
    store::{
        Scope, Segment, Snapshot, checked, schema,
        tables::{self, StoredTable},
    },
};

/// Lets the database read the snapshot's files and no others.
pub fn confinement(snapshot: &Snapshot) -> Result<String> {
    let folder = snapshot.workspace.live.first().and_then(|segment| segment.home.get());
    let folder = folder.map(|folder| path_literal(&folder.data())).unwrap_or_default();
    let mut unnamed = Vec::new();
    for segment in snapshot.scratch.iter() {
        unnamed.extend(segment.files.iter().map(|file| path_literal(&segment.path(&file.table))));
    }
    Ok(library::internal("confine")?.replace("$files", &unnamed.join(", ")).replace("$folder", &folder))
}

/// As [`views`], once the files behind them are known to be sound.
pub fn checked_views(snapshot: &Snapshot, scope: &Scope, sql: &str) -> Result<String> {
    for table in needed_by(sql).0 {
        let segments: Vec<_> = snapshot.segments(table.family, scope).collect();
        segments.par_iter().try_for_each(|segment| checked::vouch_for(segment, segment.file(table.name)?))?;
    }
    Ok(views(snapshot, scope, sql))
}

/// The stored tables that `sql` reads, and the views over them in the order of their making.
fn needed_by(sql: &str) -> (Vec<StoredTable>, Vec<SqlFile>) {
    let (mut mentioned, mut views) = (words(sql), Vec::new());
    for view in mentioned_in(sql, library::views()) {
        add_after_its_sources(view, &mut views);
    }
    mentioned.extend(views.iter().flat_map(|view| words(view.sql)));
    (tables::all().filter(|table| mentioned.contains(&format!("stored_{}", table.name))).collect(), views)
}

/// Making a view opens a file, so only the views that `sql` mentions are made.
pub fn views(snapshot: &Snapshot, scope: &Scope, sql: &str) -> String {
    let ((tables, views), mut statements) = (needed_by(sql), String::new());
    for table in tables {
        let segments: Vec<_> = snapshot.segments(table.family, scope).collect();
        let rows = stored_rows(&segments, &table);
        statements += &format!("CREATE OR REPLACE VIEW stored_{} AS {rows};\n", table.name);
    }
    for view in views {
        statements += &format!("CREATE OR REPLACE VIEW {} AS\n{};\n", view.name, view.sql);
    }
    statements
}

/// Files are read in groups of one layout, since `union_by_name` would open every one of them twice.
fn stored_rows(segments: &[&Arc<Segment>], table: &StoredTable) -> String {
    let columns = (table.schema)();
    let mut by_layout = BTreeMap::<_, Vec<_>>::new();
    for segment in segments {
        let layout = segment.file(table.name).ok().and_then(|file| file.layout);
        by_layout.entry(layout).or_default().push(path_literal(&segment.path(table.name)));
    }
    let mut parts = Vec::new();
    if !by_layout.keys().eq([&Some(schema::layout(&columns))]) {
        // No rows, but every column of today, in order.
        parts.push(format!("SELECT unnest(NULL::STRUCT({})) WHERE false", column_types(columns.fields())));
    }
    for files in by_layout.values() {
        parts.push(format!("FROM read_parquet([{}], hive_partitioning = false)", files.join(", ")));
    }
    parts.join(" UNION ALL BY NAME ")
}

/// A query about the catalog needs them all.
pub fn mentioned_in(sql: &str, views: impl Iterator<Item = SqlFile>) -> Vec<SqlFile> {
    let mentioned = words(sql);
    let is_about_the_catalog = ["show", "information_schema", "duckdb_views", "duckdb_columns"]
        .iter()
        .any(|word| mentioned.contains(*word));
    views.filter(|view| is_about_the_catalog || mentioned.contains(view.name)).collect()
}

fn add_after_its_sources(view: SqlFile, views: &mut Vec<SqlFile>) {
    let mentioned = words(view.sql);
    if views.iter().all(|added| added.name != view.name) {
        let sources =
            library::views().filter(|other| other.name != view.name && mentioned.contains(other.name));
        sources.for_each(|source| add_after_its_sources(source, views));
        views.push(view);
    }
}

fn words(sql: &str) -> HashSet<String> {
    let code = sql.lines().filter(|line| !line.trim_start().starts_with("--"));
    code.flat_map(|line| line.split(|letter: char| !letter.is_alphanumeric() && letter != '_'))
        .map(str::to_lowercase)
        .collect()
}

fn path_literal(path: &Path) -> String {
    literal(&path.to_string_lossy())
}

pub fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

fn column_types(fields: &Fields) -> String {
    fields.iter().map(|field| format!("\"{}\" {}", field.name(), sql_type(field.data_type()))).join(", ")
}

fn sql_type(data_type: &DataType) -> String {
    match data_type {
        DataType::Boolean => "BOOLEAN".into(),
        DataType::UInt32 => "UINTEGER".into(),
        DataType::UInt64 => "UBIGINT".into(),
        DataType::Int64 => "BIGINT".into(),
        DataType::Float64 => "DOUBLE".into(),
        DataType::Timestamp(..) => "TIMESTAMP".into(),
        DataType::List(item) => format!("{}[]", sql_type(item.data_type())),
        DataType::Struct(fields) => format!("STRUCT({})", column_types(fields)),
        DataType::Map(entry, _) if let DataType::Struct(fields) = entry.data_type() => {
            format!("MAP({})", fields.iter().map(|field| sql_type(field.data_type())).join(", "))
        }
        _ => "VARCHAR".into(),
    }
}
