//! What a user types after `/`, in a list or in a text.

use crossterm::event::KeyCode;
use ratatui::{
    buffer::Buffer,
    layout::{Margin, Rect},
    text::Line,
};

use super::{Input, caption};
use crate::{
    present::text,
    tui::{Pane, Role, Typed},
};

pub(super) struct Prompt {
    input: Input,
    pub is_open: bool,
}

impl Default for Prompt {
    fn default() -> Self {
        Self { input: Input::new(""), is_open: false }
    }
}

impl Prompt {
    pub fn value(&self) -> String {
        self.input.value()
    }

    pub fn type_in(&mut self, typed: Typed) {
        match typed {
            Typed::Key(key) if matches!(key.code, KeyCode::Enter | KeyCode::Down | KeyCode::Tab) => {
                self.is_open = false
            }
            other => self.input.type_in(other),
        }
    }

    /// False if there was nothing to clear.
    pub fn clear(&mut self) -> bool {
        let was_in_use = self.is_in_use();
        *self = Self::default();
        was_in_use
    }

    pub fn is_in_use(&self) -> bool {
        self.is_open || !self.value().is_empty()
    }

    /// On the left of a border's row.
    pub fn draw(&mut self, row: Rect, buffer: &mut Buffer) {
        if !self.is_in_use() {
            return;
        }
        let value = text::one_line(&self.value()).into_owned();
        let width = (text::width(&value) + 1).min(usize::from(row.width / 2));
        let shown = if self.is_open { " ".repeat(width) } else { text::cut(&value, width) };
        caption(row, buffer, Line::from(vec![Role::Accent.span(" /"), Role::Strong.span(shown + " ")]));
        if self.is_open {
            self.input.place().focused = true;
            self.input.draw(Rect { width: width as u16, ..row.inner(Margin::new(3, 0)) }, buffer);
        }
    }
}
