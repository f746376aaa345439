//! DuckDB over a snapshot's files. Each call opens its own in-memory database, which can read those
//! files and nothing else, and no connection leaves this module.

mod blinded;
pub mod cells;
mod guard;
pub mod library;
mod relations;

use std::{ops::ControlFlow, sync::mpsc, time::Duration};

use arrow::array::RecordBatch;
pub use blinded::{Excerpt, Shown};
use duckdb::{Config, Connection, ToSql};
use serde::de::DeserializeOwned;

use super::{Scope, Snapshot, disk, schema::from_batch};
use crate::{Error, Progress, Result};

const CANCEL_POLL: Duration = Duration::from_millis(20);

impl Snapshot {
    /// Runs `queries/internal/NAME.sql` on the files within `scope`. Parameters are `$1`, `$2` and so on.
    pub fn query<T: DeserializeOwned>(
        &self,
        name: &str,
        scope: &Scope,
        parameters: &[&dyn ToSql],
        progress: &Progress,
    ) -> Result<Vec<T>> {
        let (sql, mut rows) = (library::internal(name)?, Vec::new());
        self.connected(sql, scope, progress, |connection| {
            stream(connection, sql, parameters, |batch| {
                rows.extend(from_batch::<T>(&batch)?);
                Ok(ControlFlow::Continue(()))
            })
        })?;
        Ok(rows)
    }

    /// Runs a user's one read-only statement, and hands over its rows a part at a time until `each`
    /// breaks. The first part comes even when there are no rows. `calibrations` gives the JSON for the
    /// views that show figures worked out in Rust.
    pub fn user_batches(
        &self,
        sql: &str,
        calibrations: impl FnOnce() -> Result<String>,
        progress: &Progress,
        each: impl FnMut(RecordBatch) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        let views = relations::checked_views(self, &Scope::default(), sql)?;
        let computed = match views.contains("getvariable('calibrations')") {
            true => format!("SET VARIABLE calibrations = {};\n", relations::literal(&calibrations()?)),
            false => String::new(),
        };
        in_new_database(&(computed + &relations::confinement(self)? + &views), progress, |connection| {
            guard::check(connection, sql)?;
            stream(connection, sql, &[], each)
        })
    }

    pub(super) fn connected(
        &self,
        sql: &str,
        scope: &Scope,
        progress: &Progress,
        work: impl FnOnce(&Connection) -> Result<()>,
    ) -> Result<()> {
        in_new_database(
            &(relations::confinement(self)? + &relations::checked_views(self, scope, sql)?),
            progress,
            work,
        )
    }
}

fn in_new_database(
    setup: &str,
    progress: &Progress,
    work: impl FnOnce(&Connection) -> Result<()>,
) -> Result<()> {
    let spill = disk::private_folder(&std::env::temp_dir())?;
    let config = Config::default()
        .enable_autoload_extension(false)?
        .with("allow_persistent_secrets", "false")?
        .with("temp_directory", spill.path().to_string_lossy())?;
    let connection = Connection::open_in_memory_with_flags(config)?;
    let interrupt = connection.interrupt_handle();
    let (finished, watch) = mpsc::channel::<()>();
    let result = std::thread::scope(|threads| {
        threads.spawn(move || {
            // An interrupt between two statements is lost, so it is repeated until the work ends.
            while watch.recv_timeout(CANCEL_POLL) == Err(mpsc::RecvTimeoutError::Timeout) {
                if progress.is_cancelled() {
                    interrupt.interrupt();
                }
            }
        });
        let _finished = finished;
        connection.execute_batch(setup)?;
        work(&connection)
    });
    progress.check().and(result)
}

pub(super) fn stream(
    connection: &Connection,
    sql: &str,
    parameters: &[&dyn ToSql],
    mut each: impl FnMut(RecordBatch) -> Result<ControlFlow<()>>,
) -> Result<()> {
    let mut statement = connection.prepare(sql)?;
    // The crate's own iterator panics on an error in mid-stream, so the statement is stepped here.
    let schema = statement.stream_arrow(parameters)?.get_schema();
    let types: Vec<_> =
        (0..schema.fields().len()).map(|column| statement.column_logical_type(column)).collect();
    let mut next = Some(statement.step()?.map_or_else(|| RecordBatch::new_empty(schema), RecordBatch::from));
    while let Some(batch) = next {
        let is_last = batch.num_rows() == 0;
        if each(cells::with_unsigned(batch, &types)?)?.is_break() || is_last {
            break;
        }
        next = match statement.step() {
            // A fault on one thread interrupts the others, and only a whole run tells the fault itself.
            Err(cause) if cause.to_string().starts_with("INTERRUPT") => {
                return Err(connection.execute(sql, parameters).err().unwrap_or(cause).into());
            }
            step => step?.map(RecordBatch::from),
        };
    }
    Ok(())
}

impl From<duckdb::Error> for Error {
    fn from(cause: duckdb::Error) -> Self {
        let error = Self::new(cause.to_string().trim_end());
        if error.message.starts_with("Catalog Error: Table") {
            let views: Vec<_> = library::views().map(|view| view.name).collect();
            error.hint(format!("The views are {}.", views.join(", ")))
        } else if error.message.starts_with("Permission Error") {
            error.hint("Queries read the workspace alone. Bring a file in with `flipside import`.")
        } else {
            error
        }
    }
}
