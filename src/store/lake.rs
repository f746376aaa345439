//! One snapshot's views as Hive-partitioned Parquet, for engines that outgrow one machine.

use std::{
    fs::{self, File},
    io,
    ops::ControlFlow,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use arrow::{
    array::{AsArray, RecordBatch},
    datatypes::DataType,
};
use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;

use super::{
    Scope, Snapshot, disk,
    parquet_write::{Sharing, TableWriter},
    sql::{library, stream},
};
use crate::{Error, Progress, Result, error::OrCannot, model::Time};

/// A view with one of these is partitioned by its month.
const TIME_COLUMNS: [&str; 3] = ["created_at", "scored_at", "at"];
/// Each holds a row group in memory. A partition whose file was closed goes on in another.
const MOST_OPEN_FILES: usize = 6;
/// Hive's name for a partition of nulls.
const NO_VALUE: &str = "__HIVE_DEFAULT_PARTITION__";

#[derive(Debug, Clone, Default, Serialize)]
pub struct LakeTable {
    pub table: &'static str,
    pub rows: usize,
    pub files: usize,
    pub partitioned_by: Vec<&'static str>,
}

impl Snapshot {
    /// `folder` appears whole or not at all. Views with no rows are left out. `calibrations` is the
    /// JSON for the views that show figures worked out in Rust.
    pub fn write_lake(
        &self,
        folder: &Path,
        app: Option<&str>,
        calibrations: &str,
        progress: &Progress,
    ) -> Result<Vec<LakeTable>> {
        let draft = draft_beside(folder)?;
        let mut tables = Vec::new();
        for view in library::views() {
            progress.begin(&format!("Writing {}", view.name), 0);
            let mut files = Files::new(view.name, draft.path());
            let sql = format!("FROM {}", view.name);
            self.connected(&sql, &app.map(Scope::app).unwrap_or_default(), progress, |connection| {
                connection.execute("SET VARIABLE calibrations = $1", [calibrations])?;
                stream(connection, &sql, &[], |batch| files.write(&batch, app).map(ControlFlow::Continue))
            })?;
            tables.extend(Some(files.finish()?).filter(|table| table.rows > 0));
        }
        fs::rename(draft.path(), folder).or_cannot("create", folder)?;
        Ok(tables)
    }
}

/// Jobs may be reading an earlier snapshot, so none is ever replaced.
fn draft_beside(folder: &Path) -> Result<tempfile::TempDir> {
    match fs::read_dir(folder).map(|mut entries| entries.next().is_none()) {
        Ok(true) => {}
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
        Ok(false) => {
            return Err(Error::new(format!("{} is not empty", folder.display()))
                .hint("Give each snapshot a folder of its own, such as lake/2026-03-01."));
        }
        Err(cause) => return Err(Error::io("write to", folder, &cause)),
    }
    let whole = std::path::absolute(folder).or_cannot("write to", folder)?;
    let parent = whole.parent().unwrap_or(&whole);
    fs::create_dir_all(parent).or_cannot("create", parent)?;
    let mut draft = tempfile::Builder::new();
    // The umask decides, as for any folder: the engine may run as another user.
    draft.prefix(".lake-").permissions(fs::Permissions::from_mode(0o777));
    draft.tempdir_in(parent).or_cannot("write to", parent)
}

struct Files {
    root: PathBuf,
    /// By partition, the one written last at the end.
    open: IndexMap<PathBuf, (PathBuf, TableWriter)>,
    written: LakeTable,
}

impl Files {
    fn new(table: &'static str, lake: &Path) -> Self {
        let written = LakeTable { table, ..LakeTable::default() };
        Self { root: lake.join(table), open: IndexMap::new(), written }
    }

    fn write(&mut self, batch: &RecordBatch, only_app: Option<&str>) -> Result<()> {
        let apps = batch.column_by_name("app").and_then(|column| column.as_string_opt::<i32>());
        let times = TIME_COLUMNS.iter().find_map(|name| batch.column_by_name(name));
        let times = times.and_then(|column| arrow::compute::cast(column, &DataType::Int64).ok());
        let times = times.as_ref().map(|times| times.as_primitive::<arrow::datatypes::Int64Type>());
        self.written.partitioned_by = apps.map(|_| "app").into_iter().chain(times.map(|_| "month")).collect();

        let mut app_of_rows = apps.map(|apps| apps.iter());
        let mut month_of_rows = times.map(|times| {
            let mut last = None;
            times.iter().map(move |micros| month(micros?, &mut last))
        });
        let keys = (0..batch.num_rows()).map(|_| {
            (app_of_rows.as_mut().and_then(Iterator::next), month_of_rows.as_mut().and_then(Iterator::next))
        });
        // The folder's name holds the app, and engines refuse a column that is in both.
        let mut rows = batch.clone();
        if let (Some(_), Ok(column)) = (apps, batch.schema_ref().index_of("app")) {
            rows.remove_column(column);
        }
        let mut start = 0;
        for (count, (app, month)) in keys.dedup_with_count() {
            if app.is_none_or(|app| only_app.is_none() || app == only_app) {
                let mut folder = self.root.clone();
                folder.extend(app.map(|app| partition("app", app)));
                folder.extend(month.map(|month| partition("month", month.as_deref())));
                self.append(folder, &rows.slice(start, count))?;
            }
            start += count;
        }
        Ok(())
    }

    fn append(&mut self, folder: PathBuf, rows: &RecordBatch) -> Result<()> {
        let (path, mut writer) = match self.open.shift_remove(&folder) {
            Some(file) => file,
            None => {
                self.close_all_but(MOST_OPEN_FILES - 1)?;
                fs::create_dir_all(&folder).or_cannot("create", &folder)?;
                let path = folder.join(format!("part-{:05}.parquet", self.written.files));
                self.written.files += 1;
                (path.clone(), TableWriter::new(path, rows.schema(), Sharing::AcrossRuns))
            }
        };
        writer.write(rows)?;
        self.written.rows += rows.num_rows();
        self.open.insert(folder, (path, writer));
        Ok(())
    }

    fn close_all_but(&mut self, kept: usize) -> Result<()> {
        for (_, (path, writer)) in self.open.drain(..self.open.len().saturating_sub(kept)) {
            writer.finish(self.written.table)?;
            File::open(&path).and_then(|file| disk::flush(&file)).or_cannot("write", &path)?;
        }
        Ok(())
    }

    fn finish(mut self) -> Result<LakeTable> {
        self.close_all_but(0)?;
        Ok(self.written)
    }
}

/// As `2026-03`. Neighbouring rows mostly share a day, so the last answer is kept.
fn month(micros: i64, last: &mut Option<(i64, std::rc::Rc<str>)>) -> Option<std::rc::Rc<str>> {
    let day = micros.div_euclid(Time::MICROS_PER_DAY);
    if last.as_ref().is_none_or(|last| last.0 != day) {
        *last = Some((day, Time::from_micros(micros).to_string().get(..7)?.into()));
    }
    last.as_ref().map(|last| last.1.clone())
}

/// Spark decodes each `%XX` as one character, so only ASCII is ever escaped.
fn partition(column: &str, value: Option<&str>) -> String {
    let escaped = |letter: char| {
        if !letter.is_ascii() || letter.is_ascii_alphanumeric() || "-_.".contains(letter) {
            letter.to_string()
        } else {
            format!("%{:02X}", letter as u8)
        }
    };
    let value = value.filter(|value| !value.is_empty()).unwrap_or(NO_VALUE);
    format!("{column}={}", value.chars().map(escaped).join(""))
}
