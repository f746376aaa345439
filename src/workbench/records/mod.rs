//! What importing any kind of record other than results shares. A kind declares its fields, turns
//! a row into a record, and calls [`Workbench::import_with`].

mod pipe;

use std::path::Path;

use itertools::Itertools;

use super::{Workbench, files::check_name, import::Imported, resolve::Selection};
use crate::{
    Progress, Result,
    import::{Field, Records, Row},
    store::Transaction,
};

/// Records are stored whenever about this much has been read, which bounds the memory in use.
const BATCH_BYTES: usize = 48 << 20;

/// The files that a command was given, and how to read them.
#[derive(Clone, Copy)]
pub struct RecordFiles<'a> {
    pub names: &'a [&'a str],
    pub selection: &'a Selection,
    pub progress: &'a Progress,
}

#[derive(Clone, Copy, PartialEq)]
enum OnCancel {
    Fail,
    Keep,
}

/// A row's other columns, still to be masked.
pub(super) fn metadata(row: &Row) -> Option<String> {
    row.metadata().map(|json| json.as_str().into())
}

impl Workbench {
    /// Stores every row of the files that `parse` keeps, or none. `parse` is given each row with its
    /// app: the one that was named, else that of an `app` field, else the only one there is. `store`
    /// gets a batch at a time, and says how many of it were new.
    ///
    /// A pipe may be slow and cannot be read again. So each of its batches is a write of its own,
    /// which keeps no other writer waiting, and a cancel ends it and keeps what came.
    pub fn import_with<T: Send>(
        &self,
        files: RecordFiles,
        fields: &[Field],
        parse: impl Fn(&Row, &str) -> Result<Option<T>> + Sync,
        mut store: impl FnMut(&mut Transaction, Vec<T>) -> Result<usize>,
    ) -> Result<Imported> {
        let mut stored = 0;
        let read = if files.names.iter().any(|name| pipe::is_pipe(Path::new(name))) {
            let take =
                |batch| self.store.write(|transaction| store(transaction, batch)).map(|new| stored += new);
            self.read_batches(files, OnCancel::Keep, fields, parse, take)?
        } else {
            self.store.write(|transaction| {
                let take = |batch| store(transaction, batch).map(|new| stored += new);
                self.read_batches(files, OnCancel::Fail, fields, parse, take)
            })?
        };
        Ok(Imported { stored: Some(stored), ..read })
    }

    /// Parses the files on every core, and hands `take` a batch at a time, in the files' order.
    pub fn read_records<T: Send>(
        &self,
        files: RecordFiles,
        fields: &[Field],
        parse: impl Fn(&Row, &str) -> Result<T> + Sync,
        take: impl FnMut(Vec<T>) -> Result<()>,
    ) -> Result<Imported> {
        self.read_batches(files, OnCancel::Fail, fields, |row, app| parse(row, app).map(Some), take)
    }

    fn read_batches<T: Send>(
        &self,
        files: RecordFiles,
        on_cancel: OnCancel,
        fields: &[Field],
        parse: impl Fn(&Row, &str) -> Result<Option<T>> + Sync,
        mut take: impl FnMut(Vec<T>) -> Result<()>,
    ) -> Result<Imported> {
        let (reading, progress) = (&files.selection.reading, files.progress);
        let (usual_app, app_field) =
            (self.app_for_unnamed_runs(), fields.iter().position(|field| field.name == "app"));
        let weighed = |row: &Row| {
            let stated = app_field.and_then(|field| row.word(field));
            let app = files.selection.app.as_deref().or(stated.as_deref()).unwrap_or(&usual_app);
            check_name("app", app)?;
            Ok(parse(row, app)?.map(|record| (record, size_of::<T>() + row.size())))
        };
        let (mut imported, mut batch, mut bytes) = (Imported::default(), Vec::new(), 0);
        for path in files.names.iter().unique().map(Path::new) {
            let records = if on_cancel == OnCancel::Keep && pipe::is_pipe(path) {
                Records::from_reader(path, pipe::Pipe::open(path, progress), fields, reading)
            } else {
                Records::open(path, fields, reading, progress)
            };
            let records = match records {
                // It was stopped before a whole row came.
                Err(_) if on_cancel == OnCancel::Keep && progress.is_cancelled() => break,
                records => records?,
            };
            imported.mappings.push((path.into(), records.mapping()));
            imported.rows += records.par_map(weighed, |parsed| {
                for (record, weight) in parsed {
                    batch.push(record);
                    bytes += weight;
                }
                if bytes < BATCH_BYTES {
                    return Ok(());
                }
                bytes = 0;
                take(std::mem::take(&mut batch))
            })?;
        }
        if !batch.is_empty() {
            take(batch)?;
        }
        Ok(imported)
    }
}
