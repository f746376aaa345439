//! A table that draws only the rows in view. Its cursor and marks hold ids, so they survive a reload.

mod arrange;
mod draw;
mod rows;

use std::sync::Arc;

pub use arrange::Shown;
use arrange::{Entry, Order};
use itertools::Itertools;
use ratatui::layout::{Position, Rect};
pub use rows::{Column, Rows};

use super::prompt::Prompt;
use crate::{
    model::{Cell, Name, NameSet},
    present::numbers,
    tui::{Action, Context, Job, Keys, Pane, Place, Subject, Typed},
};

/// Longer lists are filtered and sorted in a job.
const ARRANGED_AT_ONCE: usize = 2_000;

#[derive(Default)]
pub struct List {
    /// What one row is, as in "12 of 400 cases".
    unit: &'static str,
    empty: (String, String),
    source: Option<Shown>,
    shown: Shown,
    order: Order,
    /// What `shown` is, or is about to be, arranged by.
    arranged_by: Option<Order>,
    arranging: Job<Shown>,
    filter: Prompt,
    /// Indexes of entries.
    cursor: usize,
    top: usize,
    /// The row to put the cursor on once it is there.
    wanted: Option<Name>,
    marks: Arc<NameSet>,
    first_column: usize,
    /// By column, the widest value seen so far, so that scrolling does not make the columns jump.
    widths: Vec<usize>,
    headings: Vec<(Rect, usize)>,
    body: Rect,
    place: Place,
}

impl List {
    pub fn new(unit: &'static str) -> Self {
        Self { unit, ..Self::default() }
    }

    /// What it says when it has no rows, and what would fill it.
    pub fn when_empty(&mut self, message: impl Into<String>, next_step: impl Into<String>) {
        self.empty = (message.into(), next_step.into());
    }

    /// Newer rows about the same things: the cursor, marks, filter and sort stay.
    pub fn set(&mut self, rows: Shown) {
        let sorted_by =
            self.order.sort.and_then(|column| self.source.as_ref()?.rows.table.columns.get(column));
        self.order.sort =
            sorted_by.and_then(|name| rows.rows.table.columns.iter().position(|other| other == name));
        if !self.marks.is_empty() {
            self.marks =
                Arc::new(rows.rows.ids.iter().copied().filter(|id| self.marks.contains(id)).collect());
        }
        (self.source, self.arranged_by) = (Some(rows), None);
    }

    /// Back to how it began, for rows about something else.
    pub fn clear(&mut self) {
        *self = Self { empty: std::mem::take(&mut self.empty), place: self.place, ..Self::new(self.unit) };
    }

    /// The number in the table of the row under the cursor.
    pub fn row(&self) -> Option<usize> {
        self.shown.entries.get(self.cursor)?.row()
    }

    pub fn selected(&self) -> Option<Name> {
        self.shown.rows.ids.get(self.row()?).copied()
    }

    pub fn group(&self) -> Option<Name> {
        self.shown.rows.groups.get(self.row()?).copied()
    }

    /// The selected row's value in each column.
    pub fn cells(&self) -> impl Iterator<Item = (&String, &Cell)> {
        let table = &self.shown.rows.table;
        table.columns.iter().zip(self.row().into_iter().flat_map(|row| &table.rows[row]))
    }

    /// Moves the cursor to a row, now or when it arrives.
    pub fn select(&mut self, id: Name) {
        match self.find(id, self.group()) {
            Some(position) => self.cursor = position,
            None => self.wanted = Some(id),
        }
    }

    pub fn has_focus(&self) -> bool {
        self.place.focused
    }

    /// For [`Shown::neighbour`].
    pub fn position(&self) -> usize {
        self.cursor
    }

    pub fn marks(&self) -> &Arc<NameSet> {
        &self.marks
    }

    pub fn clear_marks(&mut self) {
        self.marks = Arc::default();
    }

    pub fn shown(&self) -> &Shown {
        &self.shown
    }

    /// A subject that holds this list's table.
    pub fn subject(&self) -> Subject {
        Subject { table: self.source.is_some().then(|| self.shown.clone()), ..Subject::default() }
    }

    /// The rows that it would take to show everything, border included.
    pub fn wanted_height(&self) -> u16 {
        self.source.as_ref().map_or(0, |all| all.entries.len()).clamp(2, 1000) as u16 + 3
    }

    /// Scrolls a table that is too wide. The first column stays.
    pub fn shift_columns(&mut self, step: isize) {
        let last = self.shown.rows.columns.len().saturating_sub(2);
        self.first_column = self.first_column.saturating_add_signed(step).min(last);
    }

    fn find(&self, id: Name, group: Option<Name>) -> Option<usize> {
        let rows = &self.shown.rows;
        let entries = self.shown.entries.iter().enumerate();
        let places = entries
            .filter_map(|(at, entry)| Some((at, entry.row()?)))
            .filter(|&(_, row)| rows.ids[row] == id);
        places
            .into_iter()
            .find_or_first(|&(_, row)| rows.groups.get(row).copied() == group)
            .map(|place| place.0)
    }

    fn show(&mut self, shown: Shown) {
        let (id, group) = (self.wanted.take().or(self.selected()), self.group());
        if !Arc::ptr_eq(&shown.rows, &self.shown.rows) {
            self.widths.clear();
        }
        self.shown = shown;
        let from_top = self.cursor.saturating_sub(self.top);
        self.cursor = id.and_then(|id| self.find(id, group)).unwrap_or(0);
        self.top = self.cursor.saturating_sub(from_top.max(1));
        self.scroll(0);
    }

    fn page(&mut self, halves: isize) {
        self.scroll(halves * (self.body.height as isize).max(2) / 2);
    }

    fn jump_group(&mut self, forward: bool) {
        let mut starts = self.shown.entries.iter().positions(|entry| entry.row().is_none()).map(|at| at + 1);
        let start =
            if forward { starts.find(|&at| at > self.cursor) } else { starts.rfind(|&at| at < self.cursor) };
        self.cursor = start.unwrap_or(self.cursor);
    }

    fn toggle_mark(&mut self) {
        let Some(id) = self.selected() else { return };
        let marks = Arc::make_mut(&mut self.marks);
        if !marks.remove(&id) {
            marks.insert(id);
        }
        self.scroll(1);
    }

    fn sort_by(&mut self, column: Option<usize>, descending: bool) {
        (self.order.sort, self.order.descending) = (column, descending);
        // Whoever sorts wants to see the top.
        self.cursor = usize::MAX;
        self.top = 0;
    }

    fn sort_by_next_column(&mut self) {
        let mut columns = self.headings.iter().map(|heading| heading.1);
        let next = match self.order.sort {
            Some(current) => columns.skip_while(|&column| column != current).nth(1),
            None => columns.next(),
        };
        self.sort_by(next, false);
    }
}

impl Keys for List {
    const TITLE: &str = "Lists";
    const ACTIONS: &[Action<Self>] = &[
        Action::new("j down", "Move down", |list, _| list.scroll(1)),
        Action::new("k up", "Move up", |list, _| list.scroll(-1)),
        Action::new("ctrl-d", "Move down half a page", |list, _| list.page(1)),
        Action::new("ctrl-u", "Move up half a page", |list, _| list.page(-1)),
        Action::new("pagedown", "Move down a page", |list, _| list.page(2)),
        Action::new("pageup", "Move up a page", |list, _| list.page(-2)),
        Action::new("g home", "Go to the first row", |list, _| list.scroll(isize::MIN)),
        Action::new("G end", "Go to the last row", |list, _| list.scroll(isize::MAX)),
        Action::new("}", "Go to the next group", |list, _| list.jump_group(true)),
        Action::new("{", "Go to the previous group", |list, _| list.jump_group(false)),
        Action::new("/", "Filter by words; !word leaves rows out", |list: &mut Self, _| {
            list.filter.is_open = true
        })
        .hint("filter"),
        Action::new("s", "Sort by the next column", |list, _| list.sort_by_next_column()),
        Action::new("S", "Reverse the order", |list, _| {
            list.sort_by(list.order.sort, !list.order.descending)
        }),
        Action::new("space", "Mark or unmark the row", |list: &mut Self, _| list.toggle_mark()).hint("mark"),
        Action::new("ctrl-a", "Mark every row shown", |list, _| {
            list.marks = Arc::new(list.shown.ids().into_iter().collect())
        }),
    ];
}

impl Pane for List {
    fn place(&mut self) -> &mut Place {
        &mut self.place
    }

    fn update(&mut self, cx: &mut Context) {
        self.order.filter = self.filter.value();
        if let Some(source) = self.source.clone().filter(|_| self.arranged_by.as_ref() != Some(&self.order)) {
            let order = self.arranged_by.insert(self.order.clone()).clone();
            self.arranging.abandon();
            if order == Order::default() {
                self.show(source);
            } else if source.entries.len() > ARRANGED_AT_ONCE {
                self.arranging.start(cx, move |_, _| source.arranged(&order));
            } else {
                source.arranged(&order).map_or_else(|error| cx.report(&error), |shown| self.show(shown));
            }
        }
        if let Some(shown) = self.arranging.take_or_report(cx) {
            self.show(shown);
        }
    }

    fn is_typing(&self) -> bool {
        self.filter.is_open
    }

    fn is_prompting(&self) -> bool {
        self.filter.is_open
    }

    fn type_in(&mut self, typed: Typed) {
        self.filter.type_in(typed);
    }

    fn back(&mut self) -> bool {
        self.filter.clear() || !std::mem::take(&mut self.marks).is_empty()
    }

    fn scroll(&mut self, rows: isize) {
        let entries = &self.shown.entries;
        let at = self.cursor.saturating_add_signed(rows).min(entries.len().saturating_sub(1));
        self.cursor = match entries.get(at) {
            Some(Entry::Heading(..)) if rows < 0 && at > 0 => at - 1,
            Some(Entry::Heading(..)) => at + 1,
            _ => at,
        };
    }

    fn click(&mut self, at: Position) -> bool {
        if let Some(&(_, column)) = self.headings.iter().find(|heading| heading.0.contains(at)) {
            self.sort_by(Some(column), self.order.sort == Some(column) && !self.order.descending);
        }
        let position = self.top + usize::from(at.y.saturating_sub(self.body.y));
        let is_row =
            self.body.contains(at) && matches!(self.shown.entries.get(position), Some(Entry::Row(_)));
        is_row && std::mem::replace(&mut self.cursor, position) == position && self.place.focused
    }

    /// The marked rows, or else the selected one, with tabs between the cells.
    fn text(&self) -> Option<String> {
        let rows = &self.shown.rows;
        let marked = (0..rows.ids.len())
            .filter(|&row| self.marks.contains(&rows.ids[row]))
            .unique_by(|&row| rows.ids[row]);
        let chosen: Vec<_> = if self.marks.is_empty() { vec![self.row()?] } else { marked.collect() };
        Some(
            chosen
                .into_iter()
                .map(|row| rows.table.rows[row].iter().map(numbers::cell).join("\t"))
                .join("\n"),
        )
    }
}
