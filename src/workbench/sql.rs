//! Users' own SQL: running it, the saved queries, and what was run before.

use std::{
    fs::{self, File},
    io::Write,
    ops::ControlFlow,
    path::PathBuf,
};

use arrow::array::RecordBatch;
use itertools::Itertools;

use super::Workbench;
use crate::{
    Error, Progress, Result,
    error::OrCannot,
    model::{Cell, Table},
    store::{
        disk::WholeFile,
        sql::{cells, library},
    },
};

const HISTORY_LENGTH: usize = 200;
/// An interactive result is cut once its text is this large, however few its rows.
const MOST_RESULT_BYTES: usize = 64 << 20;

#[derive(Debug, Clone, PartialEq)]
pub struct QueryResult {
    pub table: Table,
    /// The query has more rows than these.
    pub is_cut: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct SavedQuery {
    pub name: String,
    pub description: String,
    pub sql: String,
    pub is_built_in: bool,
}

impl SavedQuery {
    fn new(name: &str, sql: &str, is_built_in: bool) -> Self {
        Self { name: name.into(), description: library::description(sql), sql: sql.into(), is_built_in }
    }
}

impl Workbench {
    /// Every row, a part at a time. Cancelling `progress` interrupts DuckDB.
    pub fn sql_in_parts(
        &self,
        sql: &str,
        progress: &Progress,
        mut each: impl FnMut(Table) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        self.sql_in_batches(sql, progress, |batch| each(cells::table(&batch)))
    }

    /// As [`Self::sql_in_parts`], with each column's own type.
    pub fn sql_in_batches(
        &self,
        sql: &str,
        progress: &Progress,
        each: impl FnMut(RecordBatch) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        progress.begin("Querying", 0);
        if sql.to_lowercase().contains("golden_cases") {
            self.apps()?.iter().try_for_each(|app| self.snapshot_with_golden_set(app).map(drop))?;
        }
        let calibrations = || Ok(serde_json::json!(self.calibrations(None)?).to_string());
        self.store.snapshot()?.user_batches(sql, calibrations, progress, each)
    }

    /// The first `limit` rows.
    pub fn sql(&self, sql: &str, limit: usize, progress: &Progress) -> Result<QueryResult> {
        let (mut result, mut bytes) = (QueryResult { table: Table::default(), is_cut: false }, 0);
        self.sql_in_parts(sql, progress, |Table { title, columns, rows }| {
            (result.table.title, result.table.columns) = (title, columns);
            for row in rows {
                result.is_cut = result.table.rows.len() == limit || bytes > MOST_RESULT_BYTES;
                if result.is_cut {
                    return Ok(ControlFlow::Break(()));
                }
                let text_bytes =
                    |cell: &Cell| if let Cell::Text(text) | Cell::Json(text) = cell { text.len() } else { 0 };
                bytes += row.iter().map(text_bytes).sum::<usize>() + size_of_val(&row[..]);
                result.table.rows.push(row);
            }
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(result)
    }

    /// Each view's name and description.
    pub fn views(&self) -> Vec<SavedQuery> {
        library::views().map(|view| SavedQuery::new(view.name, view.sql, true)).collect()
    }

    /// The user's own, from the workspace's `queries` folder, and then the built-in ones.
    pub fn saved_queries(&self) -> Vec<SavedQuery> {
        let paths = fs::read_dir(self.own_queries())
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path())
            .sorted();
        let own = paths.filter(|path| path.extension().is_some_and(|end| end == "sql")).filter_map(|path| {
            Some(SavedQuery::new(path.file_stem()?.to_str()?, &fs::read_to_string(&path).ok()?, false))
        });
        let built_in = library::saved().map(|file| SavedQuery::new(file.name, file.sql, true));
        own.chain(built_in).unique_by(|query| query.name.clone()).collect()
    }

    /// Replaces a query of the user's that has the same name.
    pub fn save_query(&self, name: &str, sql: &str) -> Result<PathBuf> {
        if name.is_empty() || !name.chars().all(|letter| letter.is_alphanumeric() || "_- ".contains(letter)) {
            return Err(Error::new(format!("{name:?} cannot name a query"))
                .hint("Use letters, digits, spaces, - and _."));
        }
        let path = self.own_queries().join(format!("{name}.sql"));
        fs::create_dir_all(self.own_queries()).or_cannot("create", &self.own_queries())?;
        WholeFile::replace(&path, sql).or_cannot("write", &path)?;
        Ok(path)
    }

    /// Newest first, each query once.
    pub fn sql_history(&self) -> Vec<String> {
        let lines = fs::read_to_string(self.history_file()).unwrap_or_default();
        lines
            .lines()
            .rev()
            .filter_map(|line| serde_json::from_str::<String>(line).ok())
            .unique()
            .take(HISTORY_LENGTH)
            .collect()
    }

    /// Does nothing where there is no workspace to write to: looking at a file leaves nothing behind.
    pub fn remember_sql(&self, sql: &str) {
        let line = format!("{}\n", serde_json::Value::from(sql));
        File::options()
            .create(true)
            .append(true)
            .open(self.history_file())
            .and_then(|mut file| file.write_all(line.as_bytes()))
            .ok();
    }

    fn own_queries(&self) -> PathBuf {
        self.root().join("queries")
    }

    fn history_file(&self) -> PathBuf {
        self.root().join("sql-history.jsonl")
    }
}
