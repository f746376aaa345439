//! Labelled fields, one to a row. The screen that holds a form binds Enter to whatever it is for.

use crossterm::event::KeyCode;
use ratatui::{
    buffer::Buffer,
    layout::{Constraint, Layout, Position, Rect},
    text::Line,
    widgets::Widget,
};

use super::{Input, Strip};
use crate::{
    present::text,
    tui::{Action, Keys, Pane, Place, Role, Typed},
};

enum Value {
    Text(Box<Input>),
    Choice { options: Vec<String>, chosen: usize, strip: Strip },
}

pub struct Field {
    label: String,
    value: Value,
}

impl Field {
    pub fn text(label: &str, input: Input) -> Self {
        Self { label: label.into(), value: Value::Text(Box::new(input)) }
    }

    pub fn choice(label: &str, options: impl IntoIterator<Item = impl Into<String>>, chosen: usize) -> Self {
        let options = options.into_iter().map(Into::into).collect();
        Self { label: label.into(), value: Value::Choice { options, chosen, strip: Strip::default() } }
    }

    /// What was typed, or the chosen option.
    pub fn value(&self) -> String {
        match &self.value {
            Value::Text(input) => input.value(),
            Value::Choice { options, chosen, .. } => options.get(*chosen).cloned().unwrap_or_default(),
        }
    }

    /// The place of the chosen option; 0 for a text field.
    pub fn chosen(&self) -> usize {
        if let Value::Choice { chosen, .. } = self.value { chosen } else { 0 }
    }
}

pub struct Form {
    pub fields: Vec<Field>,
    current: usize,
    place: Place,
}

impl Form {
    pub fn new(fields: Vec<Field>) -> Self {
        Self { fields, current: 0, place: Place::default() }
    }

    pub fn height(&self) -> u16 {
        self.fields.len() as u16
    }

    fn first_shown(&self) -> usize {
        (self.current + 1).saturating_sub(self.place.area.height.into())
    }

    pub fn draw(&mut self, area: Rect, buffer: &mut Buffer) {
        self.place.area = area;
        let widest = self.fields.iter().map(|field| text::width(&field.label)).max().unwrap_or(0);
        let layout = Layout::horizontal([Constraint::Length(widest as u16 + 4), Constraint::Fill(1)]);
        let first = self.first_shown();
        for ((index, field), row) in self.fields.iter_mut().enumerate().skip(first).zip(area.rows()) {
            let is_current = index == self.current && self.place.focused;
            let [left, right] = layout.areas(row);
            let (marker, role) = if is_current { ("▸", Role::Accent) } else { (" ", Role::Quiet) };
            role.span(format!("{marker} {}", text::one_line(&field.label))).render(left, buffer);
            match &mut field.value {
                Value::Text(input) => {
                    input.place().focused = is_current;
                    input.draw(right, buffer);
                }
                Value::Choice { options, chosen, strip } => {
                    let labels =
                        options.iter().map(|option| Line::from(format!(" {} ", text::one_line(option))));
                    strip.draw(right, buffer, labels.collect(), *chosen);
                }
            }
        }
    }
}

impl Keys for Form {
    const TITLE: &str = "Forms";
    const ACTIONS: &[Action<Self>] = &[
        Action::new("down tab", "Go to the next field", |form: &mut Self, _| form.scroll(1))
            .hint("next field")
            .shadows(),
        Action::new("up backtab", "Go to the previous field", |form: &mut Self, _| form.scroll(-1)).shadows(),
    ];
}

impl Pane for Form {
    fn place(&mut self) -> &mut Place {
        &mut self.place
    }

    fn is_typing(&self) -> bool {
        true
    }

    fn type_in(&mut self, typed: Typed) {
        match (self.fields.get_mut(self.current).map(|field| &mut field.value), typed) {
            (Some(Value::Text(input)), _) => input.type_in(typed),
            (Some(Value::Choice { options, chosen, .. }), Typed::Key(key)) => {
                let count = options.len().max(1);
                match key.code {
                    KeyCode::Right | KeyCode::Char(' ' | 'l') => *chosen = (*chosen + 1) % count,
                    KeyCode::Left | KeyCode::Char('h') => *chosen = (*chosen + count - 1) % count,
                    _ => {}
                }
            }
            _ => {}
        }
    }

    fn scroll(&mut self, rows: isize) {
        let count = self.fields.len().max(1) as isize;
        self.current = (self.current as isize + rows.signum()).rem_euclid(count) as usize;
    }

    fn click(&mut self, at: Position) -> bool {
        let index = self.first_shown() + usize::from(at.y - self.place.area.y);
        if let Some(field) = self.fields.get_mut(index) {
            self.current = index;
            if let Value::Choice { chosen, strip, .. } = &mut field.value {
                *chosen = strip.index_at(at).unwrap_or(*chosen);
            }
        }
        false
    }
}
