//! One tab's rows, ready to send, and the requests that format it.

use std::ops::Range;

use itertools::Itertools;
use serde_json::{Value, json};

use super::{check_size, edits::Tally};
use crate::{
    Error, Progress, Result,
    export::{
        Content, Tab,
        columns::{self, Entry, GENERAL, HEADER_FILL, TIME_FORMAT, colours},
        content::Line,
        spool::Spool,
        text::with_quotes,
    },
    model::{Cell, Table, Tone},
    present::overview::SUMMARY,
};

const LONGEST_TEXT: usize = 50_000;
const MOST_COLUMNS: usize = 18_278;
const PIXELS_A_CHARACTER: usize = 7;
/// Rows are held to four lines in a tab that has text with more bytes than this.
const LONG_TEXT: usize = 400;
const ROW_PIXELS: usize = 68;

pub struct Page {
    pub title: String,
    /// JSON, as is each of `rows`.
    pub first_row: String,
    pub rows: Spool,
    pub tally: Tally,
    /// Those above the table, in the summary.
    lines: Vec<Line>,
    columns: Vec<Column>,
    has_long_text: bool,
}

#[derive(Default)]
struct Column {
    width: usize,
    pattern: Option<&'static str>,
    statuses: Vec<(&'static str, Tone)>,
}

impl Page {
    pub fn all_of(content: Content, progress: &Progress) -> Result<Vec<Self>> {
        let (lines, figures, tabs) = content.into_sections();
        let summary = (!lines.is_empty()).then(|| Self::summary(lines, &figures.unwrap_or_default()));
        summary.into_iter().chain(tabs.into_iter().map(|tab| Self::table(tab, progress))).collect()
    }

    fn new(title: &str, table: &Table, lines: Vec<Line>) -> Result<Self> {
        if table.columns.len() > MOST_COLUMNS {
            return Err(
                Error::new("a tab holds at most 18,278 columns").hint("Export to .csv or .parquet instead.")
            );
        }
        let columns = columns::widths(table).into_iter().map(|width| Column { width, ..Column::default() });
        let (first_row, rows) = (String::new(), Spool::new()?);
        Ok(Self {
            title: title.into(),
            first_row,
            rows,
            tally: Tally::default(),
            lines,
            columns: columns.collect(),
            has_long_text: false,
        })
    }

    fn summary(lines: Vec<Line>, figures: &Table) -> Result<Self> {
        let mut page = Self::new(SUMMARY, figures, lines.clone())?;
        let above = lines.iter().map(|line| vec![Cell::from(with_quotes(&line.text))]);
        let header = [vec![Cell::from("")], figures.columns.iter().map(Cell::from).collect()];
        let table =
            header.into_iter().chain(figures.rows.iter().cloned()).filter(|_| !figures.rows.is_empty());
        above.chain(table).try_for_each(|row| page.push(&row))?;
        Ok(page)
    }

    fn table(mut tab: Tab, progress: &Progress) -> Result<Self> {
        let mut page = Self::new(&tab.head.title, &tab.head, Vec::new())?;
        page.push(&tab.head.columns.iter().map(Cell::from).collect_vec())?;
        tab.readable_rows(progress).try_for_each(|row| page.push(&row?))?;
        Ok(page)
    }

    fn push(&mut self, row: &[Cell]) -> Result<()> {
        let mut values = Vec::with_capacity(row.len());
        for (index, cell) in row.iter().enumerate() {
            let entry = Entry::of(cell, LONGEST_TEXT);
            match (self.columns.get_mut(index), cell, &entry) {
                (Some(column), &Cell::Status(word, tone), _) if !column.statuses.contains(&(word, tone)) => {
                    column.statuses.push((word, tone));
                }
                (Some(column), _, &Entry::Number(_, pattern)) => column.pattern = Some(pattern),
                (_, _, Entry::Text(text)) => self.has_long_text |= text.len() > LONG_TEXT,
                _ => {}
            }
            values.push(match entry {
                // A null would leave the cell as it was.
                Entry::Blank => Value::from(""),
                Entry::Text(text) => text.into(),
                Entry::Bool(value) => value.into(),
                Entry::Number(number, _) => number.into(),
            });
        }
        values.iter().for_each(|value| self.tally.add(value));
        let json = Value::Array(values).to_string();
        if self.first_row.is_empty() {
            self.first_row = json;
        } else {
            self.rows.push(&json)?;
        }
        check_size(self.cells())
    }

    /// Rows and columns. Not every row may be frozen, so there are at least two.
    fn size(&self) -> [usize; 2] {
        [(self.rows.count + 1).max(2), self.columns.len().max(if self.lines.is_empty() { 1 } else { 12 })]
    }

    pub fn cells(&self) -> usize {
        self.size().iter().product()
    }

    pub fn grid(&self) -> Value {
        let [rows, columns] = self.size();
        json!({ "rowCount": rows, "columnCount": columns, "frozenRowCount": usize::from(self.lines.is_empty()) })
    }

    pub fn formatting(&self, id: u32) -> Vec<Value> {
        let [rows, columns] = self.size();
        let area = |rows: Range<usize>, columns: Range<usize>| {
            json!({
                "sheetId": id, "startRowIndex": rows.start, "endRowIndex": rows.end,
                "startColumnIndex": columns.start, "endColumnIndex": columns.end,
            })
        };
        let resize = |dimension: &str, span: Range<usize>, pixels: usize| {
            json!({ "updateDimensionProperties": {
                "range": { "sheetId": id, "dimension": dimension, "startIndex": span.start, "endIndex": span.end },
                "properties": { "pixelSize": pixels }, "fields": "pixelSize",
            } })
        };
        let mut requests = Vec::new();
        for (row, line) in self.lines.iter().enumerate() {
            let text = json!({
                "foregroundColor": colour(line.tone.map_or(0, |tone| colours(tone)[0])),
                "bold": line.is_heading, "fontSize": if line.is_heading { 14 } else { 10 },
            });
            requests.push(paint(area(row..row + 1, 0..1), json!({ "textFormat": text })));
        }
        if self.columns.is_empty() {
            return requests;
        }
        let top = if self.lines.is_empty() { 0 } else { self.lines.len() + 1 };
        let header = json!({ "backgroundColor": colour(HEADER_FILL), "textFormat": { "bold": true, "foregroundColor": colour(0xFF_FF_FF) } });
        requests.push(paint(area(top..top + 1, 0..self.columns.len()), header));
        requests.push(paint(
            area(top + 1..rows, 0..columns),
            json!({ "wrapStrategy": "WRAP", "verticalAlignment": "TOP" }),
        ));
        if top == 0 {
            requests.push(json!({ "setBasicFilter": { "filter": { "range": area(0..rows, 0..columns) } } }));
            requests.extend(self.has_long_text.then(|| resize("ROWS", 1..rows, ROW_PIXELS)));
        }
        for (index, column) in self.columns.iter().enumerate() {
            let cells = area(top + 1..rows, index..index + 1);
            requests.push(resize("COLUMNS", index..index + 1, column.width * PIXELS_A_CHARACTER));
            if let Some(pattern) = column.pattern.filter(|pattern| *pattern != GENERAL) {
                let kind = if pattern == TIME_FORMAT { "DATE_TIME" } else { "NUMBER" };
                requests.push(paint(
                    cells.clone(),
                    json!({ "numberFormat": { "type": kind, "pattern": pattern } }),
                ));
            }
            requests.extend(column.statuses.iter().map(|&(word, tone)| status_rule(&cells, word, tone)));
        }
        requests
    }
}

fn colour(rgb: u32) -> Value {
    let [_, red, green, blue] = rgb.to_be_bytes().map(|part| f64::from(part) / 255.0);
    json!({ "red": red, "green": green, "blue": blue })
}

/// Sets the parts of the format that `format` names, and leaves the rest.
fn paint(range: Value, format: Value) -> Value {
    let parts = format.as_object().into_iter().flat_map(|parts| parts.keys());
    let fields = parts.map(|part| format!("userEnteredFormat.{part}")).join(",");
    json!({ "repeatCell": { "range": range, "cell": { "userEnteredFormat": format }, "fields": fields } })
}

/// A rule, so that the colours follow the rows when someone sorts them.
fn status_rule(range: &Value, word: &str, tone: Tone) -> Value {
    let [text, fill] = colours(tone).map(colour);
    json!({ "addConditionalFormatRule": { "index": 0, "rule": { "ranges": [range], "booleanRule": {
        "condition": { "type": "TEXT_EQ", "values": [{ "userEnteredValue": word }] },
        "format": { "backgroundColor": fill, "textFormat": { "foregroundColor": text } },
    } } } })
}
