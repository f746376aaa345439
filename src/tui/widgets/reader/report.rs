//! A command's answer as a document, so that a screen says what the command line says.

use itertools::Itertools;

use super::{Document, Paragraph};
use crate::{
    model::{Cell, Table},
    present::{self, Block, Layout, numbers, text},
    tui::Role,
};

/// A screen scrolls, so it shows more of a table than a command prints.
const MOST_ROWS: usize = 200;

impl From<&present::Document> for Document {
    fn from(answer: &present::Document) -> Self {
        let mut document = Self::default();
        for block in &answer.blocks {
            match block {
                Block::Heading(words, tone) => {
                    document.push(Paragraph::styled(
                        words,
                        ratatui::style::Style::from(tone.map_or(Role::Strong, Role::from)).bold(),
                    ));
                }
                Block::Sentence(words, tone) => document.push(Paragraph::sentence(words, *tone)),
                Block::Table(table, Layout::Section(_)) if table.rows.is_empty() => {}
                Block::Table(table, _) => {
                    document.heading(&table.title);
                    document.table(table, MOST_ROWS);
                }
            }
        }
        document
    }
}

impl Document {
    /// Lines up a small table's columns. The last one wraps.
    pub fn table(&mut self, table: &Table, most_rows: usize) {
        let rows = &table.rows[..table.rows.len().min(most_rows)];
        let is_used = |&column: &usize| rows.is_empty() || rows.iter().any(|row| row[column] != Cell::Empty);
        let used = (0..table.columns.len()).filter(is_used).collect_vec();
        let heading = used.iter().map(|&column| Cell::from(&table.columns[column])).collect_vec();
        let rows =
            rows.iter().map(|row| used.iter().map(|&column| row[column].clone()).collect_vec()).collect_vec();
        let shown = |cell: &Cell| text::cut(&numbers::cell(cell), 44);
        let layout = (0..heading.len()).map(|column| {
            let cells = || rows.iter().chain([&heading]).map(|row| &row[column]);
            (
                cells().map(|cell| text::width(&shown(cell))).max().unwrap_or(0),
                cells().any(|cell| cell.as_number().is_some()),
            )
        });
        let layout = layout.collect_vec();
        let headings = (heading.len() > 1).then_some((&heading, Role::Quiet));
        for (row, role) in headings.into_iter().chain(rows.iter().map(|row| (row, Role::Plain))) {
            let mut line = Paragraph::default();
            for (column, (cell, &(width, is_numeric))) in row.iter().zip(&layout).enumerate() {
                let role = if let Cell::Status(_, tone) = cell { (*tone).into() } else { role };
                let (words, gap) = (shown(cell), " ".repeat(width - text::width(&shown(cell))));
                line = match (is_numeric, column + 1 == row.len()) {
                    (true, true) => line.and(&format!("{gap}{words}"), role),
                    (true, false) => line.and(&format!("{gap}{words}  "), role),
                    (false, false) => line.and(&format!("{words}{gap}  "), role),
                    (false, true) => line.hanging().and(&numbers::cell(cell), role),
                };
            }
            self.push(line);
        }
        if rows.len() < table.rows.len() {
            self.push(Paragraph::styled(
                &format!("and {} more", numbers::count(table.rows.len() - rows.len())),
                Role::Quiet,
            ));
        }
    }
}
