//! Excel workbooks.

use std::{io, sync::mpsc};

use calamine::{DataRef, Reader, SheetVisible, Xlsx, XlsxError};

use super::{
    Archive, BLOCK_BYTES, Block, Job, Jobs, Unit,
    header::{self, IsKnown, ROWS_SEARCHED},
    stream::from_io,
    zip::SharedFile,
};
use crate::{Error, Result, error::catching_panic, import::limits};

/// A row's number, and its cells with whether each is JSON.
type Row = (usize, Vec<(String, bool)>);

pub struct Sheet {
    pub names: Vec<String>,
    pub jobs: Jobs,
    /// Says which sheet was read, when there was a choice.
    pub note: Option<String>,
}

fn damaged(cause: XlsxError) -> Error {
    from_io(io::Error::other(cause))
}

fn guarded<T>(read: impl FnOnce() -> Result<T>) -> Result<T> {
    catching_panic(read).unwrap_or_else(|| Err(from_io(io::Error::other("the workbook is not valid"))))
}

/// Reads the sheet that is named, or else the one whose header has the most known names.
pub fn open(mut archive: Archive, wanted: Option<&str>, is_known: IsKnown<'_>) -> Result<Sheet> {
    // The workbook reader trusts the archive's sizes, so they are proved first.
    for entry in archive.entries().collect::<Vec<_>>() {
        archive.copy(&entry, &mut io::sink())?;
    }
    let mut book = guarded(|| Xlsx::new(archive.into_reader()).map_err(damaged))?;
    let visible = book.sheets_metadata().iter().filter(|sheet| sheet.visible == SheetVisible::Visible);
    let all: Vec<_> = visible.map(|sheet| sheet.name.clone()).collect();
    let mut tables = Vec::new();
    for name in all.iter().filter(|name| wanted.is_none_or(|wanted| name.eq_ignore_ascii_case(wanted))) {
        let mut rows: Vec<Vec<String>> = Vec::new();
        each_row(&mut book, name, |(_, cells)| {
            rows.push(cells.into_iter().map(|(text, _)| text).collect());
            rows.len() < ROWS_SEARCHED
        })?;
        if let Some(header) = header::find(&rows, is_known) {
            let width = rows.iter().map(Vec::len).max().unwrap_or(0);
            rows[header.row].resize(width, String::new());
            tables.push((name.clone(), header::names(&rows[header.row]), header));
        }
    }
    let choices = format!("Pick a sheet with --sheet NAME: {}.", all.join(", "));
    let others = tables.len() > 1;
    let best = tables.into_iter().min_by_key(|(.., header)| std::cmp::Reverse(header.known_names));
    let (name, names, header) = best.ok_or_else(|| match wanted {
        Some(wanted) => Error::new(format!("no sheet named {wanted:?} holds a table")).hint(&choices),
        None => Error::new("the workbook is empty").hint("Check the step that writes it."),
    })?;
    let note = others.then(|| format!("Only the sheet {name:?} was read. {choices}"));
    Ok(Sheet { jobs: stream(book, name, names.clone(), header.row + 1), names, note })
}

/// The cell reader borrows its workbook, so both live on a thread that ends with the receiver.
fn stream(mut book: Xlsx<SharedFile>, sheet: String, mut names: Vec<String>, mut skipped: usize) -> Jobs {
    let (sender, receiver) = mpsc::sync_channel::<Result<Job>>(2);
    std::thread::spawn(move || {
        let mut block = Block::sheet(Unit::Row, &names);
        let read = each_row(&mut book, &sheet, |(number, cells)| {
            if skipped > 0 {
                skipped -= 1;
                return true;
            }
            if block.len() >= BLOCK_BYTES || cells.len() > names.len() {
                names.resize(names.len().max(cells.len()), String::new());
                names = header::names(&names);
                let full = std::mem::replace(&mut block, Block::sheet(Unit::Row, &names));
                if sender.send(Ok(full.into_job())).is_err() {
                    return false;
                }
            }
            for column in 0..names.len() {
                let (text, is_json) =
                    cells.get(column).map_or(("", false), |(text, is_json)| (text, *is_json));
                block.push_cell(column, text.as_bytes(), is_json);
            }
            block.end_record(number);
            true
        });
        // Nobody is left to tell if the receiver has gone.
        let _ = sender.send(read.map(|()| block.into_job()));
    });
    Box::new(receiver.into_iter())
}

/// Shows `visit` each row that is not empty, until it returns false.
fn each_row(book: &mut Xlsx<SharedFile>, sheet: &str, mut visit: impl FnMut(Row) -> bool) -> Result<()> {
    guarded(|| {
        let mut cells = match book.worksheet_cells_reader(sheet) {
            Err(XlsxError::NotAWorksheet(_)) => return Ok(()),
            cells => cells.map_err(damaged)?,
        };
        let mut row = Row::default();
        while let Some(cell) = cells.next_cell().map_err(damaged)? {
            let (number, column) = (cell.get_position().0 as usize + 1, cell.get_position().1 as usize);
            let Some(value) = spell(cell.get_value()) else { continue };
            if column >= limits::COLUMNS {
                return Err(limits::too_many_columns().at(Unit::Row.place(number)));
            }
            if number != row.0 && !row.1.is_empty() && !visit(std::mem::take(&mut row)) {
                return Ok(());
            }
            row.0 = number;
            row.1.resize(row.1.len().max(column + 1), Default::default());
            row.1[column] = value;
        }
        if !row.1.is_empty() {
            visit(row);
        }
        Ok(())
    })
}

fn spell(value: &DataRef<'_>) -> Option<(String, bool)> {
    let (text, is_json) = match value {
        DataRef::Empty => return None,
        DataRef::Int(number) => (number.to_string(), true),
        DataRef::Float(number) => (number.to_string(), number.is_finite()),
        DataRef::Bool(truth) => (truth.to_string(), true),
        DataRef::SharedString(text) => ((*text).to_owned(), false),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            (text.clone(), false)
        }
        DataRef::Error(error) => (error.to_string(), false),
        DataRef::DateTime(moment) => {
            let (year, month, day, hour, minute, second, milli) = moment.to_ymd_hms_milli();
            let date = format!("{year:04}-{month:02}-{day:02}");
            match (hour, minute, second, milli) {
                (0, 0, 0, 0) => (date, false),
                _ => (format!("{date}T{hour:02}:{minute:02}:{second:02}.{milli:03}"), false),
            }
        }
    };
    (!text.trim().is_empty()).then_some((text, is_json))
}
