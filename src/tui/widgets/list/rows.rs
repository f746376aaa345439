//! What a list shows: a table, an id for each row, and how each column looks. Built in a job.

use std::sync::{Arc, OnceLock};

use ratatui::text::Line;

use super::arrange::Haystack;
use crate::{
    model::{Cell, Name, Table},
    present::{numbers, text},
    tui::Role,
};

#[derive(Clone)]
enum Look {
    Role(Role),
    Styled(Arc<dyn Fn(&str) -> Line<'static> + Send + Sync>),
    Painted(Arc<dyn Fn(usize, usize) -> Line<'static> + Send + Sync>),
}

/// Unless the column says otherwise.
const WIDEST: usize = 40;

/// How one column of the table is shown.
#[derive(Clone)]
pub struct Column {
    pub(super) name: String,
    pub(super) heading: String,
    pub(super) priority: u8,
    pub(super) least: usize,
    /// The width that it grows to when there is room; `None` fits the values.
    pub(super) most: Option<usize>,
    widest: usize,
    look: Look,
    /// Its place in the table. A picture may have none.
    pub(super) index: Option<usize>,
}

impl Column {
    pub fn new(name: &str) -> Self {
        let heading = name.replace('_', " ");
        Self {
            name: name.into(),
            heading,
            priority: 0,
            least: 0,
            most: None,
            widest: WIDEST,
            look: Look::Role(Role::Plain),
            index: None,
        }
    }

    #[must_use]
    pub fn heading(self, heading: &str) -> Self {
        Self { heading: heading.into(), ..self }
    }

    /// When space is short the highest number goes first. 0, the default, stays.
    #[must_use]
    pub fn priority(self, priority: u8) -> Self {
        Self { priority, ..self }
    }

    /// It needs `least` cells, and takes a share of the spare ones up to `most`.
    #[must_use]
    pub fn stretch(self, least: usize, most: usize) -> Self {
        Self { least, most: Some(most.max(least)), ..self }
    }

    #[must_use]
    pub fn role(self, role: Role) -> Self {
        Self { look: Look::Role(role), ..self }
    }

    /// Longer values are cut.
    #[must_use]
    pub fn at_most(self, widest: usize) -> Self {
        Self { widest, ..self }
    }

    /// Draws each cell that is not empty from its text.
    #[must_use]
    pub fn styled(self, style: impl Fn(&str) -> Line<'static> + Send + Sync + 'static) -> Self {
        Self { look: Look::Styled(Arc::new(style)), ..self }
    }

    /// Draws a cell from its row's number in the table and its width. Sorting, filtering and
    /// exporting still use the table's column of this name, if there is one.
    #[must_use]
    pub fn paint(self, painter: impl Fn(usize, usize) -> Line<'static> + Send + Sync + 'static) -> Self {
        Self { look: Look::Painted(Arc::new(painter)), ..self }
    }
}

#[derive(Default)]
pub struct Rows {
    pub(super) table: Table,
    pub(super) columns: Vec<Column>,
    pub(super) ids: Vec<Name>,
    /// Empty, or one for each row.
    pub(super) groups: Vec<Name>,
    /// Each row's text, made when first filtered.
    pub(super) haystack: OnceLock<Haystack>,
}

impl Rows {
    /// A row's id is its first cell. Columns with no value in any row are left out.
    pub fn new(table: Table, mut columns: Vec<Column>) -> Self {
        columns.retain_mut(|column| {
            column.index = table.columns.iter().position(|name| *name == column.name);
            let has_values = |index: usize| table.rows.iter().any(|row| row[index] != Cell::Empty);
            column.index.map_or(matches!(column.look, Look::Painted(_)), |index| {
                column.priority == 0 || has_values(index)
            })
        });
        let id = |row: &Vec<Cell>| match row.first() {
            Some(Cell::Text(id)) => Name::from(id),
            other => Name::from(&other.map(numbers::cell).unwrap_or_default()),
        };
        Self { ids: table.rows.iter().map(id).collect(), table, columns, ..Self::default() }
    }

    /// Every column under its own name, with the rows' numbers as their ids.
    pub fn numbered(table: Table) -> Self {
        let column = |(index, name): (usize, &String)| Column {
            index: Some(index),
            ..Column::new(name).heading(name)
        };
        let columns = table.columns.iter().enumerate().map(column).collect();
        Self { table, columns, ..Self::default() }.with_row_numbers()
    }

    /// For rows that have no id of their own, and only ever grow at the end.
    #[must_use]
    pub fn with_row_numbers(self) -> Self {
        let ids = (0..self.table.rows.len()).map(|row| Name::from(&row.to_string())).collect();
        self.with_ids(ids)
    }

    #[must_use]
    pub fn with_ids(self, ids: Vec<Name>) -> Self {
        Self { ids, ..self }
    }

    /// One for each row. Groups appear in the order of their first rows; an id may be in several.
    #[must_use]
    pub fn with_groups(self, groups: Vec<Name>) -> Self {
        Self { groups, ..self }
    }

    pub(super) fn is_numeric(&self, column: &Column) -> bool {
        let cells = self.table.rows.iter().take(100).filter_map(|row| row.get(column.index?));
        cells.into_iter().any(|cell| cell.as_number().is_some())
    }

    pub(super) fn line(&self, row: usize, column: &Column, width: usize) -> Line<'static> {
        let cell = column.index.map_or(&Cell::Empty, |index| &self.table.rows[row][index]);
        let words = || text::cut(&numbers::cell(cell), width);
        match (&column.look, cell) {
            (Look::Painted(paint), _) => paint(row, width),
            (_, Cell::Empty) => Line::default(),
            (Look::Styled(style), _) => style(&words()),
            (Look::Role(_), Cell::Status(_, tone)) => Role::from(*tone).span(words()).into(),
            (Look::Role(role), _) => role.span(words()).into(),
        }
    }

    pub(super) fn natural_width(&self, row: usize, column: &Column) -> usize {
        self.line(row, column, column.widest).width().min(column.widest)
    }
}
