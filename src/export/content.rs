//! What is exported: a few lines of summary, and tables whose rows may still be on their way.

use std::{ops::ControlFlow, sync::mpsc};

use itertools::Itertools;
use serde::Serialize;
use serde_json::Value;

use super::text::spell_out;
use crate::{
    Error, Progress, Result,
    model::{Cell, Table, Tone},
    present::{Block, Document, Layout, overview::SUMMARY},
};

#[derive(Debug, Clone)]
pub(super) struct Line {
    pub text: String,
    pub tone: Option<Tone>,
    pub is_heading: bool,
}

pub struct Content {
    /// What this is an export of, such as an app or a command. In a spreadsheet, an export replaces
    /// the tabs of the last one with the same subject.
    pub(super) subject: String,
    pub(super) lines: Vec<Line>,
    pub(super) tabs: Vec<Tab>,
    /// What a .json file holds, where that is not simply the tables.
    pub(super) json: Option<Value>,
    /// Where the format can, all but the main sentences is folded away.
    pub(super) is_folded: bool,
}

/// `None` marks the end, so that a source that dies cannot pass for one that finished.
type Part = Result<Option<Table>>;

pub struct Tab {
    /// The columns, and the rows that are at hand.
    pub(super) head: Table,
    pub(super) layout: Layout,
    /// `None` when it is known only once they have all come.
    pub(super) total: Option<usize>,
    rest: Option<mpsc::Receiver<Part>>,
}

impl Content {
    pub fn of(subject: &str, document: Document) -> Self {
        let mut content = Self {
            subject: subject.into(),
            lines: Vec::new(),
            tabs: Vec::new(),
            json: None,
            is_folded: false,
        };
        for block in document.blocks {
            match block {
                Block::Heading(text, tone) => content.lines.push(Line { text, tone, is_heading: true }),
                Block::Sentence(text, tone) => content.lines.push(Line { text, tone, is_heading: false }),
                Block::Table(head, layout) => {
                    content.tabs.push(Tab { total: Some(head.rows.len()), head, layout, rest: None });
                }
            }
        }
        content
    }

    pub fn with_json(self, json: &impl Serialize) -> Result<Self> {
        let json = serde_json::to_value(json).map_err(|cause| Error::new(cause.to_string()))?;
        Ok(Self { json: Some(json), ..self })
    }

    #[must_use]
    pub fn folded(self) -> Self {
        Self { is_folded: true, ..self }
    }

    #[must_use]
    pub fn with_tab(mut self, tab: Tab) -> Self {
        self.tabs.push(tab);
        self
    }

    pub(super) fn rows(&self) -> usize {
        self.tabs.iter().filter_map(|tab| tab.total).sum()
    }

    /// For a format that holds one table: the answer itself, else the records, else the first section.
    pub(super) fn into_main_tab(self) -> Tab {
        let rank = |tab: &Tab| match tab.layout {
            Layout::Plain => 0,
            Layout::Records => 1,
            Layout::Section(_) if tab.head.title != SUMMARY => 2,
            Layout::Section(_) => 3,
        };
        self.tabs.into_iter().min_by_key(rank).unwrap_or_else(|| {
            let head = fields_as_table(self.json.unwrap_or_default());
            Tab { total: Some(head.rows.len()), head, layout: Layout::Plain, rest: None }
        })
    }

    /// The table that belongs with the summary's lines, and the others that have something to show.
    pub(super) fn into_sections(self) -> (Vec<Line>, Option<Table>, Vec<Tab>) {
        let mut tabs = self.tabs;
        tabs.retain(|tab| tab.layout == Layout::Plain || !tab.head.rows.is_empty());
        let figures = tabs.iter().position(|tab| tab.head.title == SUMMARY && tab.rest.is_none());
        (self.lines, figures.map(|index| tabs.remove(index).head), tabs)
    }
}

/// An answer that has no table is one row of its JSON's fields, or no rows for an empty list.
fn fields_as_table(json: Value) -> Table {
    let Value::Object(fields) = json else { return Table::new("Answer", &["answer"], []) };
    let cell = |value| match value {
        Value::Null => Cell::Empty,
        Value::String(text) => Cell::Text(text),
        Value::Bool(value) => Cell::Bool(value),
        Value::Number(number) => number.as_i64().map_or(number.as_f64().into(), Cell::Integer),
        nested => Cell::Json(nested.to_string()),
    };
    let (columns, row) = fields.into_iter().map(|(name, value)| (name, cell(value))).unzip();
    Table { title: "Answer".into(), columns, rows: vec![row] }
}

impl Tab {
    /// As [`Self::rows`], for people: in records, structured values are spelled out.
    pub(super) fn readable_rows<'a>(
        &mut self,
        progress: &'a Progress,
    ) -> impl Iterator<Item = Result<Vec<Cell>>> + use<'a> {
        let is_records = self.layout == Layout::Records;
        self.rows(progress).map_ok(move |mut row| {
            row.iter_mut().filter(|_| is_records).for_each(spell_out);
            row
        })
    }

    /// Every row, once. Ends in an error if the work is cancelled or its source fails.
    pub(super) fn rows<'a>(
        &mut self,
        progress: &'a Progress,
    ) -> impl Iterator<Item = Result<Vec<Cell>>> + use<'a> {
        let (mut rows, mut rest) = (std::mem::take(&mut self.head.rows).into_iter(), self.rest.take());
        std::iter::from_fn(move || {
            loop {
                if let Some(row) = rows.next() {
                    return Some(progress.advance(1).map(|()| row));
                }
                let parts = rest.take()?;
                match receive(&parts).transpose()? {
                    Ok(part) => (rows, rest) = (part.rows.into_iter(), Some(parts)),
                    Err(error) => return Some(Err(error)),
                }
            }
        })
    }
}

fn receive(parts: &mpsc::Receiver<Part>) -> Part {
    parts.recv().unwrap_or_else(|_| Err(Error::new("the rows stopped coming before their end")))
}

/// Runs `read` on a thread of its own, a part ahead of `write`. It must give at least one part.
pub fn streamed<T>(
    total: Option<usize>,
    read: impl FnOnce(&mut dyn FnMut(Table) -> Result<ControlFlow<()>>) -> Result<()> + Send,
    write: impl FnOnce(Tab) -> Result<T>,
) -> Result<T> {
    let (sender, parts) = mpsc::sync_channel::<Part>(1);
    std::thread::scope(|threads| {
        threads.spawn(move || {
            let ended = read(&mut |part| {
                Ok(sender.send(Ok(Some(part))).map_or(ControlFlow::Break(()), ControlFlow::Continue))
            });
            sender.send(ended.map(|()| None)).ok();
        });
        let head = receive(&parts)?.ok_or_else(|| Error::new("there is no table to export"))?;
        write(Tab { head, layout: Layout::Plain, total, rest: Some(parts) })
    })
}
