//! CSV and TSV, with any of the usual separators.

use std::{
    borrow::Cow,
    io::{Chain, Read, Take},
};

use csv::{ByteRecord, Reader, ReaderBuilder, Terminator};
use itertools::Itertools;

use super::{
    BLOCK_BYTES, Block, Job, Stream, Unit,
    header::{self, IsKnown, ROWS_SEARCHED},
    not_utf8,
    stream::from_io,
};
use crate::{Error, Result, import::limits, model::needs_apostrophe};

/// Follows the file as a last row. A quote that is never closed swallows it, and shows by that.
const END: &[u8] = b"\n\0end\0\n";

/// Reads rows that are not empty, and knows the line that each starts on.
struct Rows<R> {
    reader: Reader<Take<Chain<R, &'static [u8]>>>,
    record: ByteRecord,
    line: usize,
}

impl<R: Read> Rows<R> {
    fn new(text: R, separator: u8, terminator: Terminator) -> Self {
        let mut builder = ReaderBuilder::new();
        builder.has_headers(false).flexible(true).delimiter(separator).terminator(terminator);
        let reader = builder.buffer_capacity(64 << 10).from_reader(text.chain(END).take(0));
        Self { reader, record: ByteRecord::new(), line: 0 }
    }

    /// False at the end of the file.
    fn advance(&mut self) -> Result<bool> {
        loop {
            let line_before = self.reader.position().line() as usize;
            self.reader.get_mut().set_limit(limits::RECORD_BYTES as u64);
            let read =
                self.reader.read_byte_record(&mut self.record).map_err(|cause| match cause.into_kind() {
                    csv::ErrorKind::Io(cause) => from_io(cause),
                    other => Error::new(format!("{other:?}")),
                })?;
            let bytes = self.record.as_slice();
            let fault = if self.reader.get_ref().limit() == 0 {
                limits::record_too_large()
            } else if self.record.len() > limits::COLUMNS {
                limits::too_many_columns()
            } else if bytes.ends_with(END) {
                Error::new("a quote opens here and is never closed")
                    .hint("Close it, or write a quote inside a cell twice, as \"\". The file may also be cut short.")
            } else if !read || bytes == END.trim_ascii() {
                return Ok(false);
            } else if bytes.trim_ascii().is_empty() {
                continue;
            } else {
                let lines = 1 + memchr::memchr_iter(b'\n', bytes).count();
                self.line = (self.reader.position().line() as usize).saturating_sub(lines).max(self.line + 1);
                return Ok(true);
            };
            return Err(fault.at(Unit::Line.place(line_before)));
        }
    }

    fn cells(&self) -> impl Iterator<Item = &[u8]> {
        let last = self.record.len().saturating_sub(1);
        let cells = self.record.iter().enumerate();
        cells.map(
            move |(index, cell)| if index == last { cell.strip_suffix(b"\r").unwrap_or(cell) } else { cell },
        )
    }

    fn first_rows(mut self) -> Vec<Vec<String>> {
        let mut rows = Vec::new();
        while rows.len() < ROWS_SEARCHED && self.advance().unwrap_or(false) {
            rows.push(self.cells().map(|cell| String::from_utf8_lossy(cell).into_owned()).collect());
        }
        rows
    }
}

pub struct Csv {
    rows: Rows<Stream>,
    ended: bool,
    header: ByteRecord,
    /// Cells up to the last named column.
    width: usize,
    /// The header has a space after each separator, so that space is no part of a cell.
    is_spaced: bool,
    pub names: Vec<String>,
    pub separator: u8,
}

impl Csv {
    pub fn open(mut stream: Stream, is_known: IsKnown<'_>) -> Result<Self> {
        let head = stream.peek(BLOCK_BYTES)?;
        let first_break = memchr::memchr2(b'\r', b'\n', head).map(|at| &head[at..]);
        // The crate's own handling of CRLF miscounts lines, so it serves only files with a bare CR.
        let bare_return = first_break.is_some_and(|rest| rest[0] == b'\r' && rest.get(1) != Some(&b'\n'));
        let terminator = if bare_return { Terminator::CRLF } else { Terminator::Any(b'\n') };
        let readings = b"|\t;,".iter().filter_map(|&separator| {
            let rows = Rows::new(head, separator, terminator).first_rows();
            let header = header::find(&rows, is_known)?;
            let width = rows[header.row].len();
            let alike = rows[header.row..].iter().filter(|row| row.len() == width).count();
            Some(((width > 1, header.known_names, alike, width), separator, header.row))
        });
        let (_, separator, title_rows) =
            readings.max_by_key(|reading| reading.0).unwrap_or((Default::default(), b',', 0));
        let mut rows = Rows::new(stream, separator, terminator);
        for _ in 0..=title_rows {
            if !rows.advance()? {
                return Err(
                    Error::new("the file has no header and no rows").hint("Check the step that writes it.")
                );
            }
        }
        let cells: Vec<_> =
            rows.cells().map(|cell| String::from_utf8(cell.into())).try_collect().map_err(|_| not_utf8())?;
        let width = cells.iter().rposition(|cell| !cell.trim().is_empty()).map_or(0, |last| last + 1);
        Ok(Self {
            header: rows.record.clone(),
            names: header::names(&cells),
            width,
            is_spaced: width > 1
                && !cells[0].starts_with(' ')
                && cells[1..width].iter().all(|cell| cell.starts_with(' ')),
            rows,
            separator,
            ended: false,
        })
    }

    fn read(&mut self) -> Result<Job> {
        let mut block = Block::sheet(Unit::Line, &self.names);
        self.ended = true;
        while self.rows.advance()? {
            // Joining files repeats the header, perhaps with its byte-order mark.
            let cells = self.rows.record.as_slice();
            if cells.strip_prefix("\u{feff}".as_bytes()).unwrap_or(cells) == self.header.as_slice() {
                continue;
            }
            self.check_width()
                .and(self.check_is_one_row())
                .map_err(|error| error.at(Unit::Line.place(self.rows.line)))?;
            let cells = self.rows.cells().chain(std::iter::repeat(&[][..])).take(self.names.len());
            for (column, cell) in cells.enumerate() {
                let cell = if self.is_spaced && column > 0 { unspaced(cell) } else { cell.into() };
                block.push_cell(column, unguarded(&cell), false);
            }
            block.end_record(self.rows.line);
            if block.len() >= BLOCK_BYTES {
                self.ended = false;
                break;
            }
        }
        Ok(block.into_job())
    }

    /// Many programs write TSV with no quoting, and then a text that opens with a quote swallows rows.
    fn check_is_one_row(&self) -> Result<()> {
        let record = &self.rows.record;
        if self.separator != b'\t' || !record.as_slice().contains(&b'\n') {
            return Ok(());
        }
        let whole = record.iter().collect_vec().join(&b'\t');
        let is_a_row = |line: &[u8]| memchr::memchr_iter(b'\t', line).count() + 1 == self.header.len();
        if !whole.split(|&byte| byte == b'\n').all(is_a_row) {
            return Ok(());
        }
        Err(Error::new("a quote opens here, and makes one cell of lines that each look like a row")
            .hint("Put quotes around that cell and double the quote inside it, or save the file as JSONL."))
    }

    /// With a field too few or too many, nobody can tell which column each of the others belongs to.
    fn check_width(&self) -> Result<()> {
        let fields = self.rows.record.len();
        let hint = if fields < self.width {
            "A separator is missing, or the row is not data. Give it a field for each column, or remove it."
        } else if self.rows.cells().skip(self.names.len()).any(|cell| !cell.trim_ascii().is_empty()) {
            "Put quotes around a cell that holds the separator, or name the extra column."
        } else {
            return Ok(());
        };
        let plural = if fields == 1 { "" } else { "s" };
        Err(Error::new(format!("this row has {fields} field{plural} and the header has {}", self.width))
            .hint(hint))
    }
}

/// After a space, the CSV parser takes a cell's quotes for text.
fn unspaced(cell: &[u8]) -> Cow<'_, [u8]> {
    match cell {
        [b' ', b'"', inside @ .., b'"'] if let Ok(text) = str::from_utf8(inside) => {
            text.replace("\"\"", "\"").into_bytes().into()
        }
        _ => cell.strip_prefix(b" ").unwrap_or(cell).into(),
    }
}

/// Flipside and promptfoo put an apostrophe before text that a spreadsheet would run.
fn unguarded(cell: &[u8]) -> &[u8] {
    cell.strip_prefix(b"'").filter(|rest| str::from_utf8(rest).is_ok_and(needs_apostrophe)).unwrap_or(cell)
}

impl Iterator for Csv {
    type Item = Result<Job>;

    fn next(&mut self) -> Option<Result<Job>> {
        (!self.ended).then(|| self.read())
    }
}
