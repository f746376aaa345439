//! A question before something that costs money or cannot be undone.

use ratatui::{
    buffer::Buffer,
    layout::{Rect, Size},
    text::{Line, Text},
    widgets::Widget,
};

use crate::tui::{Action, Context, Keys, Role, Screen, widgets::wrapped};

const WIDTH: u16 = 54;

type Then = Box<dyn FnOnce(&mut Context)>;

pub struct Confirm {
    lines: Vec<Line<'static>>,
    then: Option<Then>,
}

impl Confirm {
    /// `verb` says what `y` does, as in "quit".
    pub fn new(question: impl AsRef<str>, verb: &str, then: impl FnOnce(&mut Context) + 'static) -> Self {
        let keys = [
            Role::Accent.span("y"),
            format!(" {verb}    ").into(),
            Role::Accent.span("n"),
            " go back".into(),
        ];
        let mut lines = wrapped(question.as_ref(), Role::Plain, WIDTH);
        lines.extend([Line::default(), keys.into_iter().collect()]);
        Self { lines, then: Some(Box::new(then)) }
    }
}

impl Keys for Confirm {
    const TITLE: &str = "Confirm";
    const ACTIONS: &[Action<Self>] = &[
        Action::new("y", "Go ahead", |confirm: &mut Self, cx| {
            cx.close();
            confirm.then.take().into_iter().for_each(|then| then(cx));
        })
        .hint("yes"),
        Action::new("n", "Go back", |_, cx| cx.close()).hint("no"),
    ];
}

impl Screen for Confirm {
    fn popup(&self) -> Option<Size> {
        Some(Size::new(WIDTH, self.lines.len() as u16))
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, _: &Context) {
        Text::from(self.lines.clone()).render(area, buffer);
    }
}
