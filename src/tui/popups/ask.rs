//! Asks for one line of text.

use ratatui::{
    buffer::Buffer,
    layout::{Rect, Size},
};

use crate::tui::{Action, Context, Keys, Pane, Screen, widgets::Input};

type Then = Box<dyn FnOnce(String, &mut Context)>;

pub struct Ask {
    question: String,
    input: Input,
    then: Option<Then>,
}

impl Ask {
    pub fn new(question: &str, suggestion: &str, then: impl FnOnce(String, &mut Context) + 'static) -> Self {
        Self {
            question: question.into(),
            input: Input::new("").with_value(suggestion),
            then: Some(Box::new(then)),
        }
    }
}

impl Keys for Ask {
    const TITLE: &str = "Questions";
    const ACTIONS: &[Action<Self>] = &[Action::new("enter", "Accept", |ask: &mut Self, cx| {
        cx.close();
        ask.then.take().into_iter().for_each(|then| then(ask.input.value().trim().into(), cx));
    })
    .unless(|ask| ask.input.value().trim().is_empty().then_some("Type something first."))
    .hint("accept")];
}

impl Screen for Ask {
    fn popup(&self) -> Option<Size> {
        Some(Size::new(60, 1))
    }

    fn crumb(&self) -> String {
        self.question.clone()
    }

    fn panes(&mut self) -> Vec<&mut dyn Pane> {
        vec![&mut self.input]
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, _: &Context) {
        self.input.draw(area, buffer);
    }
}
