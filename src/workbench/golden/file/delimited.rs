//! Changes the cells of rows in CSV and TSV. The `csv` crate tells no cell's place in the text, which
//! is what leaves the others as they are.

use std::ops::Range;

use itertools::Itertools;

use super::pieces::{Pieces, Syntax, line_end};
use crate::model::{Payload, needs_apostrophe};

pub struct Delimited {
    separator: char,
    /// Those of the file, and then any new ones.
    columns: Vec<String>,
    /// How many columns the file had.
    width: usize,
    /// The header has quotes around every cell.
    quotes_all: bool,
    /// A space follows each separator.
    is_spaced: bool,
}

/// The header is the first of the pieces. `lines` are those that the other rows start on.
pub fn cut(text: &str, columns: &[String], lines: &[usize]) -> Option<(Pieces, Delimited)> {
    let start = text.len() - text.trim_start_matches('\u{feff}').len();
    [',', ';', '\t', '|'].into_iter().find_map(|separator| {
        let mut rows = rows(text, start, separator).into_iter();
        let is_header = |cells: &[&str]| {
            cells.len() == columns.len()
                && cells.iter().zip(columns).any(|(cell, name)| unquoted(cell).trim() == name)
        };
        let (_, header) = rows.find(|(_, row)| is_header(&cells(&text[row.clone()], separator)))?;
        let names = cells(&text[header.clone()], separator);
        let delimited = Delimited {
            separator,
            columns: columns.into(),
            width: columns.len(),
            quotes_all: names.iter().all(|name| name.starts_with('"')),
            is_spaced: names.len() > 1 && names[1..].iter().all(|name| name.starts_with(' ')),
        };
        let data = rows.filter(|(line, _)| lines.binary_search(line).is_ok()).map(|(_, row)| row);
        let spans = std::iter::once(header).chain(data).collect_vec();
        Some((Pieces::of(text, &spans, line_end(text)), delimited))
    })
}

/// Each row's first line, and where it lies without its line end.
fn rows(text: &str, mut start: usize, separator: char) -> Vec<(usize, Range<usize>)> {
    let (mut rows, mut line) = (Vec::new(), 1);
    while start < text.len() {
        let length = cells(&text[start..], separator).iter().map(|cell| cell.len() + 1).sum::<usize>() - 1;
        let row = &text[start..start + length];
        rows.push((line, start..start + row.strip_suffix('\r').unwrap_or(row).len()));
        line += 1 + row.matches('\n').count();
        start += length + 1;
    }
    rows
}

/// Those of the row that `text` starts with, quotes and all.
fn cells(mut text: &str, separator: char) -> Vec<&str> {
    let mut cells = Vec::new();
    loop {
        let mut quoted = 0;
        while text[quoted..].starts_with('"') {
            quoted = text[quoted + 1..].find('"').map_or(text.len(), |closing| quoted + closing + 2);
        }
        let end = text[quoted..].find([separator, '\n']).map_or(text.len(), |end| quoted + end);
        cells.push(&text[..end]);
        match text[end..].strip_prefix(separator) {
            Some(rest) => text = rest,
            None => return cells,
        }
    }
}

fn unquoted(cell: &str) -> String {
    let inside = cell.trim_start_matches(' ').strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    inside.map_or_else(|| cell.into(), |inside| inside.replace("\"\"", "\""))
}

impl Delimited {
    fn spelled(&self, text: &str, column: usize, was_quoted: bool) -> String {
        let guard = if needs_apostrophe(text) { "'" } else { "" };
        if self.quotes_all || was_quoted || text.contains([self.separator, '"', '\n', '\r']) {
            return format!("\"{guard}{}\"", text.replace('"', "\"\""));
        }
        format!("{}{guard}{text}", if self.is_spaced && column > 0 { " " } else { "" })
    }

    /// With a cell for each column.
    fn padded(&self, record: &str) -> Vec<String> {
        let mut cells = cells(record, self.separator).into_iter().map(String::from).collect_vec();
        cells.resize(cells.len().max(self.columns.len()), String::new());
        cells
    }
}

impl Syntax for Delimited {
    fn members(&self, record: &str) -> Vec<(String, Option<Payload>)> {
        let value = |cell: &String| Some(unquoted(cell).trim().to_owned()).filter(|text| !text.is_empty());
        let values = self.padded(record).iter().map(|cell| value(cell).map(Payload::Text)).collect_vec();
        self.columns.iter().cloned().zip(values).collect()
    }

    fn set(&mut self, record: &mut String, key: &str, value: Option<&Payload>) {
        if value.is_some() && !self.columns.iter().any(|column| column == key) {
            self.columns.push(key.into());
        }
        let Some(column) = self.columns.iter().position(|column| column == key) else { return };
        let mut cells = self.padded(record);
        let was_quoted = value.is_some() && cells[column].starts_with('"');
        cells[column] = self.spelled(value.map_or("", Payload::as_str), column, was_quoted);
        *record = cells.iter().join(self.separator.encode_utf8(&mut [0; 4]));
    }

    /// A new column needs its name in the header and a cell in every row.
    fn finish(&self, pieces: &mut Pieces) {
        let rows = pieces.records.iter_mut().filter_map(|(_, record)| record.as_mut());
        for (index, row) in rows.enumerate().filter(|_| self.columns.len() > self.width) {
            let mut cells = self.padded(row);
            for column in (self.width..self.columns.len()).filter(|_| index == 0) {
                cells[column] = self.spelled(&self.columns[column], column, false);
            }
            *row = cells.iter().join(self.separator.encode_utf8(&mut [0; 4]));
        }
    }
}
