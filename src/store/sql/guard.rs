//! Lets through one statement that only reads. DuckDB's own parser says what the text is.

use duckdb::Connection;
use serde_json::Value;

use super::library;
use crate::{Error, Result};

/// Others can write a log, change a setting or run SQL from a string.
const HARMLESS_TABLE_FUNCTIONS: &[&str] = &[
    "range",
    "generate_series",
    "unnest",
    "repeat",
    "json_each",
    "json_tree",
    "duckdb_views",
    "duckdb_columns",
    "duckdb_functions",
];

pub fn check(connection: &Connection, sql: &str) -> Result<()> {
    let tree: String = connection.query_row(library::internal("parse")?, [sql], |row| row.get(0))?;
    let tree: Value = serde_json::from_str(&tree)
        .map_err(|_| Error::new("the query is nested too deeply").hint("Name its parts with WITH."))?;
    if tree["error_type"] == "parser" {
        return Err(Error::new(format!(
            "Parser Error: {}",
            tree["error_message"].as_str().unwrap_or_default()
        )));
    }
    match tree["statements"].as_array().map(Vec::as_slice) {
        Some([statement]) => check_table_functions(statement),
        Some([]) => Err(Error::new("the query is empty").hint("Try `SELECT * FROM runs`.")),
        Some(_) => Err(Error::new("this is more than one statement").hint("Run them one at a time.")),
        None => Err(Error::new("queries are read-only, and this is not a SELECT")
            .hint("Use SELECT, DESCRIBE, SUMMARIZE or SHOW.")),
    }
}

fn check_table_functions(node: &Value) -> Result<()> {
    if node["type"] == "TABLE_FUNCTION" {
        let name = node["function"]["function_name"].as_str().unwrap_or_default().to_lowercase();
        if !HARMLESS_TABLE_FUNCTIONS.contains(&name.as_str()) {
            return Err(Error::new(format!(
                "{name}() is not available, because queries read the workspace's views alone"
            ))
            .hint("Bring a file in with `flipside import`."));
        }
    }
    match node {
        Value::Array(items) => items.iter().try_for_each(check_table_functions),
        Value::Object(fields) => fields.values().try_for_each(check_table_functions),
        _ => Ok(()),
    }
}
