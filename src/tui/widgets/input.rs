//! A text field of one line or many, with readline keys.

use crossterm::event::{KeyCode, KeyModifiers};
use ratatui::{
    buffer::Buffer,
    layout::Rect,
    style::{Modifier, Style},
    widgets::Widget,
};
use ratatui_textarea::{TextArea, WrapMode};

use crate::tui::{Action, Keys, Pane, Place, Role, Typed};

pub struct Input {
    editor: TextArea<'static>,
    has_many_lines: bool,
    place: Place,
}

impl Input {
    pub fn new(placeholder: &str) -> Self {
        let mut editor = TextArea::default();
        editor.set_cursor_line_style(Style::new());
        editor.set_selection_style(Role::Found.into());
        editor.set_placeholder_text(placeholder);
        editor.set_placeholder_style(Role::Quiet.into());
        Self { editor, has_many_lines: false, place: Place::default() }
    }

    #[must_use]
    pub fn with_many_lines(mut self) -> Self {
        self.has_many_lines = true;
        self.editor.set_wrap_mode(WrapMode::WordOrGlyph);
        self
    }

    #[must_use]
    pub fn with_value(mut self, value: &str) -> Self {
        self.set_value(value);
        self
    }

    pub fn has_focus(&self) -> bool {
        self.place.focused
    }

    pub fn value(&self) -> String {
        self.editor.lines().join("\n")
    }

    pub fn set_value(&mut self, value: &str) {
        self.editor.clear();
        self.insert(value);
    }

    pub fn insert(&mut self, text: &str) {
        let line_break = if self.has_many_lines { "\n" } else { " " };
        self.editor.insert_str(text.replace("\r\n", "\n").replace(['\r', '\n'], line_break));
    }

    pub fn draw(&mut self, area: Rect, buffer: &mut Buffer) {
        self.place.area = area;
        let cursor = if self.place.focused { Modifier::REVERSED } else { Modifier::empty() };
        self.editor.set_cursor_style(cursor.into());
        if !area.is_empty() {
            (&self.editor).render(area, buffer);
        }
    }
}

impl Keys for Input {
    const TITLE: &str = "Text fields";
    const ACTIONS: &[Action<Self>] = &[];
}

impl Pane for Input {
    fn place(&mut self) -> &mut Place {
        &mut self.place
    }

    fn is_typing(&self) -> bool {
        true
    }

    fn type_in(&mut self, typed: Typed) {
        let key = match typed {
            Typed::Paste(text) => return self.insert(text),
            Typed::Key(key) => key,
        };
        match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
            (KeyCode::Char('u'), true) => _ = self.editor.delete_line_by_head(),
            (KeyCode::Enter, _) | (KeyCode::Char('j' | 'm'), true) if self.has_many_lines => {
                self.insert("\n")
            }
            (KeyCode::Enter, _) | (KeyCode::Char('j' | 'm'), true) => {}
            _ => _ = self.editor.input(key),
        }
    }

    fn text(&self) -> Option<String> {
        Some(self.value())
    }
}
