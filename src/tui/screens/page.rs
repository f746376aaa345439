//! A text that fills the screen.

use ratatui::{buffer::Buffer, layout::Rect};

use crate::tui::{
    Action, Context, Keys, Pane, Screen,
    widgets::{self, Document, Reader},
};

pub struct Page {
    title: String,
    reader: Reader,
}

impl Page {
    pub fn new(title: &str, document: Document) -> Self {
        let mut reader = Reader::default();
        reader.set(document);
        Self { title: title.into(), reader }
    }
}

impl Keys for Page {
    const TITLE: &str = "Page";
    const ACTIONS: &[Action<Self>] = &[];
}

impl Screen for Page {
    fn crumb(&self) -> String {
        self.title.clone()
    }

    fn panes(&mut self) -> Vec<&mut dyn Pane> {
        vec![&mut self.reader]
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, _: &Context) {
        self.reader.draw(area, buffer, [widgets::title(&self.title)]);
    }
}
