//! Borders, headings, and the words that stand in for an empty pane.

use ratatui::{
    buffer::Buffer,
    layout::{Alignment, Constraint, Margin, Position, Rect},
    text::{Line, Text},
    widgets::{Block, BorderType, Widget},
};

use super::{Paragraph, fitted, wrapped};
use crate::{present::text, tui::Role};

pub fn title(words: &str) -> Line<'static> {
    if words.is_empty() {
        Line::default()
    } else {
        Role::Strong.span(format!(" {} ", text::one_line(words))).into()
    }
}

/// Draws a border with a title, and returns what is inside it.
pub fn panel(area: Rect, buffer: &mut Buffer, title: Line, focused: bool) -> Rect {
    let role = if focused { Role::Accent } else { Role::Border };
    let block = Block::bordered().border_type(BorderType::Rounded).border_style(role);
    let inside = block.inner(area);
    block.render(area, buffer);
    caption(area.rows().next().unwrap_or_default(), buffer, title);
    inside
}

/// Writes on one row of a border, between its corners.
pub fn caption(row: Rect, buffer: &mut Buffer, line: Line) {
    let row = row.inner(Margin::new(1, 0));
    let line = fitted(line, row.width.into()).style(Role::Plain);
    let width = (line.width() as u16).min(row.width);
    let x = if line.alignment == Some(Alignment::Right) { row.right() - width } else { row.x };
    line.render(Rect { x, width, ..row }, buffer);
}

/// A message in the middle of an empty area, with the next step below it.
pub fn notice(area: Rect, buffer: &mut Buffer, message: &str, next_step: &str) {
    let width = area.width.saturating_sub(2).clamp(1, 90);
    let lines = [wrapped(message, Role::Strong, width), wrapped(next_step, Role::Quiet, width)].concat();
    let height = lines.len().min(area.height.into()) as u16;
    Text::from(lines).centered().render(area.centered_vertically(Constraint::Length(height)), buffer);
}

/// Wraps paragraphs into the top of `area`, in `most` rows at most, and returns what is left below.
pub fn paragraph(area: Rect, buffer: &mut Buffer, paragraphs: &[Paragraph], most: u16) -> Rect {
    let inside = area.inner(Margin::new(1, 0));
    let most = usize::from(most.min(inside.height));
    let mut lines: Vec<_> =
        paragraphs.iter().flat_map(|one| one.wrapped(inside.width)).take(most + 1).collect();
    if lines.len() > most {
        lines.truncate(most);
        if let Some(mut last) = lines.pop() {
            last.push_span(Role::Quiet.span(" …"));
            lines.push(fitted(last, inside.width.into()));
        }
    }
    let height = lines.len() as u16;
    Text::from(lines).render(inside, buffer);
    Rect { y: area.y + height, height: area.height - height, ..area }
}

/// A row of labels with one chosen, which remembers where each was for the mouse.
#[derive(Default)]
pub struct Strip {
    places: Vec<Rect>,
}

impl Strip {
    /// Returns the column after the last label.
    pub fn draw(&mut self, row: Rect, buffer: &mut Buffer, labels: Vec<Line>, chosen: usize) -> u16 {
        let through_chosen =
            |first: usize| labels.iter().take(chosen + 1).skip(first).map(Line::width).sum::<usize>();
        let first = (0..chosen).find(|&first| through_chosen(first) <= row.width.into()).unwrap_or(chosen);
        let mut x = row.x;
        self.places.clear();
        for (index, label) in labels.into_iter().enumerate() {
            let wanted = if index < first { 0 } else { label.width() as u16 };
            let place = Rect { x, width: wanted.min(row.right() - x), height: row.height.min(1), ..row };
            fitted(label, place.width.into()).style(Role::Plain).render(place, buffer);
            if index == chosen {
                buffer.set_style(place, Role::Chosen);
            }
            x = place.right();
            self.places.push(place);
        }
        x
    }

    pub fn index_at(&self, at: Position) -> Option<usize> {
        self.places.iter().position(|place| place.contains(at))
    }
}
