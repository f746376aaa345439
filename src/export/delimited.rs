//! CSV, TSV, and the text that pastes into a spreadsheet as cells.

use std::{borrow::Cow, io};

use super::{
    Tab,
    destination::{Out, Written},
    text::{cut, exact, without_controls},
    xlsx::LONGEST_TEXT,
};
use crate::{
    Progress,
    model::{Cell, Table, needs_apostrophe},
};

pub(super) fn write(out: Out, mut tab: Tab, separator: u8, progress: &Progress) -> Written<usize> {
    let mut writer = csv::WriterBuilder::new().delimiter(separator).from_writer(out);
    write_row(&mut writer, &header(&tab.head), usize::MAX)?;
    let mut rows = 0;
    for row in tab.rows(progress) {
        write_row(&mut writer, &row?, usize::MAX)?;
        rows += 1;
    }
    writer.flush()?;
    Ok(rows)
}

/// For the clipboard.
pub(super) fn as_cells(table: &Table, has_header: bool) -> String {
    let mut writer = csv::WriterBuilder::new().delimiter(b'\t').from_writer(Vec::new());
    // Writing to memory cannot fail.
    for row in has_header.then(|| header(table)).iter().chain(&table.rows) {
        write_row(&mut writer, row, LONGEST_TEXT).ok();
    }
    String::from_utf8_lossy(&writer.into_inner().unwrap_or_default()).into_owned()
}

fn header(table: &Table) -> Vec<Cell> {
    table.columns.iter().map(Cell::from).collect()
}

fn write_row(writer: &mut csv::Writer<impl io::Write>, row: &[Cell], longest: usize) -> io::Result<()> {
    for cell in row {
        let field = if let Cell::Text(text) | Cell::Json(text) = cell { inert(text) } else { exact(cell) };
        writer.write_field(cut(&field, longest).as_bytes())?;
    }
    Ok(writer.write_record(None::<&[u8]>)?)
}

/// An apostrophe goes before text that a spreadsheet could take for a formula.
fn inert(text: &str) -> Cow<'_, str> {
    let shown = without_controls(text);
    if needs_apostrophe(text) { format!("'{shown}").into() } else { shown }
}
