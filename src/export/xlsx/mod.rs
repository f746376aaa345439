//! An Excel workbook: a summary with a chart, and a tab for each table.

mod cells;
mod summary;

use std::io;

use rust_xlsxwriter::{Workbook, Worksheet, XlsxError};

use self::cells::Styles;
use super::{
    Content, Tab,
    columns::{self, TabNames},
    destination::{Failure, Out, Written},
};
use crate::{
    Error, Progress,
    error::catching_panic,
    model::{Cell, Table},
    present::{Layout, numbers, overview::SUMMARY},
};

pub const LONGEST_TEXT: usize = 32_767;
/// Below the header. A longer table goes on in another tab.
const MOST_ROWS: u32 = 1_048_575;
/// A table with more rows is written through a temporary file, and not held in memory.
const MOST_HELD_ROWS: usize = 2000;
/// A row is no taller than this many lines, however long its text.
const MOST_LINES: usize = 6;
const MOST_RECORD_LINES: usize = 16;
const LINE_POINTS: f64 = 15.0;
/// Much quicker than the default, for a file a little larger.
const COMPRESSION: u8 = 2;

impl From<XlsxError> for Failure {
    fn from(cause: XlsxError) -> Self {
        match cause {
            XlsxError::IoError(cause) => Self::File(cause),
            XlsxError::RowColumnLimitError => Self::Other(
                Error::new("a workbook holds at most 16,384 columns")
                    .hint("Export to .csv or .parquet instead."),
            ),
            other => Self::File(io::Error::other(other.to_string())),
        }
    }
}

pub(super) fn write(out: Out, content: Content, progress: &Progress) -> Written {
    // The library panics when it cannot write to its temporary files.
    catching_panic(|| build(out, content, progress)).unwrap_or_else(|| {
        let folder = std::env::temp_dir();
        Err(Error::new("cannot write the workbook")
            .hint(format!("Check that there is free space for it, and in {}.", folder.display()))
            .into())
    })
}

fn build(out: Out, content: Content, progress: &Progress) -> Written {
    let subject = content.subject.clone();
    let (lines, figures, tabs) = content.into_sections();
    let (mut workbook, mut styles, mut names) = (Workbook::new(), Styles::default(), TabNames::beside([]));
    workbook.set_zip_compression_level(COMPRESSION);

    let has_summary = !lines.is_empty() || figures.is_some();
    let summary_name = has_summary.then(|| names.claim(SUMMARY, &subject));
    let tabs: Vec<_> = tabs.into_iter().map(|tab| (names.claim(&tab.head.title, &subject), tab)).collect();
    if let Some(name) = summary_name {
        let sheet = workbook.add_worksheet().set_name(name)?;
        summary::write(sheet, &mut styles, &lines, figures.as_ref(), &tabs)?;
    }
    let mut bytes = 0;
    for (name, tab) in tabs {
        bytes += write_table(&mut workbook, &mut styles, &mut names, name, tab, progress)?;
    }
    // Some readers refuse the zip format for large files, so it is used only where it may be needed.
    workbook.use_zip_large_file(bytes > u32::MAX as usize / 8);
    progress.begin("Compressing", 0);
    Ok(workbook.save_to_writer(out)?)
}

/// Gives about how many bytes of XML it made.
fn write_table(
    workbook: &mut Workbook,
    styles: &mut Styles,
    names: &mut TabNames,
    mut name: String,
    mut tab: Tab,
    progress: &Progress,
) -> Written<usize> {
    let (widths, is_records) = (columns::widths(&tab.head), tab.layout == Layout::Records);
    let sides = columns::sides(&tab.head).filter(|_| is_records);
    let most_lines = if is_records { MOST_RECORD_LINES } else { MOST_LINES };
    let is_small = tab.total.is_some_and(|rows| rows <= MOST_HELD_ROWS);
    // Its first rows tell which columns hold numbers.
    let sample = tab.head.rows.iter().take(columns::SAMPLE_ROWS).cloned().collect();
    let head = Table { columns: tab.head.columns.clone(), rows: sample, ..Table::default() };
    let (mut rows, mut bytes) = (tab.readable_rows(progress).peekable(), 0);
    loop {
        let sheet = if is_small {
            workbook.add_worksheet()
        } else {
            workbook.add_worksheet_with_constant_memory()?
        };
        sheet.set_name(name)?.set_freeze_panes(1, u16::from(widths.len() > 6 && widths[0] < 30))?;
        sheet.set_landscape().set_header("&L&A&R&P").set_print_fit_to_pages(1, 0).set_repeat_rows(0, 0)?;
        for (column, &width) in widths.iter().enumerate() {
            sheet.set_column_width(u16::try_from(column).unwrap_or(u16::MAX), width as f64)?;
        }
        styles.write_header(sheet, 0, &head)?;
        let mut last = 0;
        for (number, row) in (1..=MOST_ROWS).zip(rows.by_ref()) {
            let row = row?;
            bytes += fit_height(sheet, number, &row, &widths, most_lines)?;
            styles.write_row(sheet, number, &row, sides)?;
            last = number;
        }
        sheet.autofilter(0, 0, last, widths.len().saturating_sub(1) as u16)?;
        if rows.peek().is_none() {
            return Ok(bytes);
        }
        name = names.claim(&tab.head.title, "");
    }
}

/// Not every reader fits a row to its text by itself. Gives about how many bytes of XML the row takes.
fn fit_height(
    sheet: &mut Worksheet,
    number: u32,
    row: &[Cell],
    widths: &[usize],
    most: usize,
) -> Written<usize> {
    let (mut bytes, mut tallest) = (0, 1);
    for (cell, &width) in row.iter().zip(widths) {
        bytes += 48;
        if let Cell::Text(_) | Cell::Json(_) = cell {
            let text = numbers::cell(cell);
            bytes += text.len().min(4 * LONGEST_TEXT);
            tallest = if tallest < most { tallest.max(lines(&text, width, most)) } else { most };
        }
    }
    if tallest > 1 {
        sheet.set_row_height(number, tallest.min(most) as f64 * LINE_POINTS)?;
    }
    Ok(bytes)
}

/// About how many lines `text` wraps to, counted no further than `enough`.
fn lines(text: &str, width: usize, enough: usize) -> usize {
    let start = &text[..text.floor_char_boundary(4 * width * enough)];
    // A line that wraps at a space leaves some of its width unused.
    let wrapped =
        |letters: usize| if letters + 2 <= width { 1 } else { letters.div_ceil((width * 7 / 8).max(1)) };
    start.lines().take(enough).map(|line| wrapped(line.chars().count())).sum()
}
