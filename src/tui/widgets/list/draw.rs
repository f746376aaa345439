//! Chooses the columns that fit, and draws the rows in view.

use ratatui::{buffer::Buffer, layout::Rect, style::Stylize, text::Line, widgets::Widget};

use super::{Entry, List};
use crate::{
    present::{numbers, text},
    tui::{
        Role,
        widgets::{caption, fitted, notice, panel},
    },
};

const GAP: usize = 2;
/// For the cursor and the mark.
const GUTTER: u16 = 2;
/// Rows measured before the first draw. Later ones are measured as they come into view.
const SAMPLE: usize = 200;

/// A column of the rows, and where it stands.
struct Slot {
    column: usize,
    x: u16,
    width: u16,
    is_numeric: bool,
}

impl List {
    /// Draws the list in a border.
    pub fn draw(&mut self, area: Rect, buffer: &mut Buffer, title: Line) {
        self.place.area = area;
        let inside = panel(area, buffer, title, self.place.focused);
        if inside.height < 2 || inside.width < 2 * GUTTER {
            return;
        }
        self.body = Rect { y: inside.y + 1, height: inside.height - 1, ..inside };
        let mut more_columns = 0;
        if !self.shown.entries.is_empty() {
            self.keep_cursor_in_view();
            let slots = self.slots(inside.x + GUTTER, usize::from(inside.width - GUTTER - 1));
            let after = &self.shown.rows.columns[slots.last().map_or(0, |slot| slot.column + 1)..];
            more_columns = after.iter().filter(|column| column.priority == 0).count();
            self.draw_headings(&slots, inside.y, buffer);
            self.draw_rows(&slots, buffer);
        } else if self.shown.total > 0 {
            notice(inside, buffer, "Nothing matches the filter.", "Esc clears it.");
        } else if self.source.is_some() {
            notice(inside, buffer, &self.empty.0, &self.empty.1);
        }
        let bottom = Rect { y: area.bottom() - 1, height: 1, ..area };
        caption(bottom, buffer, self.counts(more_columns).right_aligned());
        self.filter.draw(bottom, buffer);
    }

    fn counts(&self, more_columns: usize) -> Line<'static> {
        let all = text::plural(self.shown.total, self.unit);
        let parts = [
            (more_columns > 0)
                .then(|| Role::Accent.span(format!(" {} → ", text::plural(more_columns, "more column")))),
            (!self.marks.is_empty())
                .then(|| Role::Accent.span(format!(" {} marked ", numbers::count(self.marks.len())))),
            self.filter
                .is_in_use()
                .then(|| Role::Strong.span(format!(" {} of", numbers::count(self.shown.count)))),
            (self.shown.total > 0).then(|| Role::Quiet.span(format!(" {all} "))),
        ];
        parts.into_iter().flatten().collect()
    }

    fn keep_cursor_in_view(&mut self) {
        let (height, count) = (usize::from(self.body.height), self.shown.entries.len());
        let cursor = if self.cursor < count { self.cursor } else { 0 };
        let margin = usize::from(height > 2);
        let top =
            self.top.min(cursor.saturating_sub(margin)).max((cursor + margin + 1).saturating_sub(height));
        self.top = top.min(count.saturating_sub(height));
    }

    fn measure(&mut self) {
        let rows = &self.shown.rows;
        let sample = if self.widths.is_empty() { SAMPLE } else { 0 };
        self.widths.resize(rows.columns.len(), 0);
        let entries = self.shown.entries.iter();
        let entries =
            entries.clone().take(sample).chain(entries.skip(self.top).take(self.body.height.into()));
        for (column, width) in rows.columns.iter().zip(&mut self.widths) {
            let is_sorted = column.index.is_some() && column.index == self.order.sort;
            let heading = text::width(&column.heading) + 2 * usize::from(is_sorted);
            let values =
                entries.clone().filter_map(|entry| entry.row()).map(|row| rows.natural_width(row, column));
            *width = if column.most.is_some() {
                column.least
            } else {
                values.fold(heading.max(*width), usize::max)
            };
        }
    }

    fn slots(&mut self, mut x: u16, room: usize) -> Vec<Slot> {
        self.measure();
        let columns = &self.shown.rows.columns;
        let mut by_priority: Vec<_> =
            (0..columns.len()).filter(|&at| at == 0 || at > self.first_column).collect();
        by_priority.sort_by_key(|&at| columns[at].priority);
        let (mut spare, mut widths) = (room + GAP, vec![0; columns.len()]);
        for at in by_priority {
            let needed = self.widths[at] + GAP;
            // A column that must stay is cut short, as long as something useful is left of it.
            if needed <= spare || columns[at].priority == 0 && spare >= 8 + GAP {
                widths[at] = needed.min(spare) - GAP;
                spare -= widths[at] + GAP;
            } else if columns[at].priority == 0 {
                break;
            }
        }
        let can_grow =
            |at: usize, width: usize| width > 0 && columns[at].most.is_some_and(|most| width < most);
        while spare > 0 && widths.iter().enumerate().any(|(at, &width)| can_grow(at, width)) {
            for (at, width) in widths.iter_mut().enumerate() {
                let step = usize::from(spare > 0 && can_grow(at, *width));
                (*width, spare) = (*width + step, spare - step);
            }
        }
        let slot = |(column, width): (usize, usize)| {
            let is_numeric = self.shown.rows.is_numeric(&columns[column]);
            let slot = Slot { column, x, width: width as u16, is_numeric };
            x += (width + GAP) as u16;
            slot
        };
        widths.into_iter().enumerate().filter(|&(_, width)| width > 0).map(slot).collect()
    }

    fn draw_headings(&mut self, slots: &[Slot], y: u16, buffer: &mut Buffer) {
        self.headings.clear();
        for slot in slots {
            let column = &self.shown.rows.columns[slot.column];
            let heading = text::one_line(&column.heading);
            let span = match self.order.sort.filter(|&sort| Some(sort) == column.index) {
                Some(_) => {
                    Role::Accent.span(format!("{heading} {}", if self.order.descending { '▾' } else { '▴' }))
                }
                None => Role::Quiet.span(heading),
            };
            let area = slot.write(span.into(), y, buffer);
            self.headings.extend(column.index.map(|index| (area, index)));
        }
    }

    fn draw_rows(&self, slots: &[Slot], buffer: &mut Buffer) {
        let (rows, entries) = (&self.shown.rows, &self.shown.entries);
        for (position, area) in (self.top..entries.len()).zip(self.body.rows()) {
            // The top row names its group, however far the heading has scrolled away.
            let is_pinned = position == self.top && position != self.cursor && !rows.groups.is_empty();
            let heading = || entries[..=position].iter().rfind(|entry| entry.row().is_none()).copied();
            match is_pinned.then(heading).flatten().unwrap_or(entries[position]) {
                Entry::Heading(name, count) => {
                    let name = Role::Accent.span(format!(" {}", text::one_line(&name))).bold();
                    let count = Role::Quiet.span(format!(" ({})", numbers::count(count as usize)));
                    fitted(Line::from(vec![name, count]), area.width.into()).render(area, buffer);
                }
                Entry::Row(row) => {
                    let row = row as usize;
                    for slot in slots {
                        slot.write(
                            rows.line(row, &rows.columns[slot.column], slot.width.into()),
                            area.y,
                            buffer,
                        );
                    }
                    let cursor = if position == self.cursor { "▸" } else { " " };
                    let mark = if self.marks.contains(&rows.ids[row]) { "●" } else { " " };
                    Role::Accent.span([cursor, mark].concat()).render(area, buffer);
                    if position == self.cursor {
                        buffer.set_style(
                            area,
                            if self.place.focused { Role::Cursor } else { Role::RestingCursor },
                        );
                    }
                }
            }
        }
    }
}

impl Slot {
    fn write(&self, line: Line, y: u16, buffer: &mut Buffer) -> Rect {
        let area = Rect::new(self.x, y, self.width, 1);
        let line = fitted(line, self.width.into());
        if self.is_numeric { line.right_aligned() } else { line }.render(area, buffer);
        area
    }
}
