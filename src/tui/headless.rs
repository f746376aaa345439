//! The workbench with no terminal, for tests and benchmarks.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use crossterm::event::{Event, KeyCode, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use itertools::Itertools;
use ratatui::{Terminal, backend::TestBackend, buffer::Buffer};

use super::{Start, Theme, action::parse_key, app::App, context::Outside};
use crate::{present::text, workbench::Workbench};

/// Only a hang takes this long.
const DEADLINE: Duration = Duration::from_secs(120);

pub struct Headless {
    app: App,
    terminal: Terminal<TestBackend>,
    /// Stands in for the user's editor.
    pub editor: Box<dyn FnMut(String) -> String>,
    pub clipboard: Option<String>,
    pub has_quit: bool,
}

impl Headless {
    /// Draws the first frame, and waits for nothing.
    pub fn new(workbench: Arc<Workbench>, start: Start, theme: Theme, width: u16, height: u16) -> Self {
        let Ok(terminal) = Terminal::new(TestBackend::new(width, height));
        let app = App::new(workbench, start, theme);
        let mut headless =
            Self { app, terminal, editor: Box::new(|text| text), clipboard: None, has_quit: false };
        headless.frame();
        headless
    }

    /// One event and its frame, without waiting for the jobs that it starts.
    pub fn send(&mut self, event: Event) -> &mut Self {
        self.app.handle(event);
        self.frame()
    }

    /// [`Self::send`] for a key by name, such as `j`, `enter` or `ctrl-d`.
    pub fn key(&mut self, name: &str) -> &mut Self {
        let key = parse_key(name).unwrap_or_else(|| panic!("{name} is not a key"));
        self.send(Event::Key(key.into()))
    }

    /// Keys separated by spaces, each followed by [`Self::settle`].
    pub fn press(&mut self, keys: &str) -> &mut Self {
        keys.split_whitespace().fold(self, |this, name| this.key(name).settle())
    }

    pub fn type_text(&mut self, text: &str) -> &mut Self {
        text.chars().fold(self, |this, letter| this.send(Event::Key(KeyCode::Char(letter).into()))).settle()
    }

    pub fn mouse(&mut self, kind: MouseEventKind, column: u16, row: u16) -> &mut Self {
        self.send(Event::Mouse(MouseEvent { kind, column, row, modifiers: KeyModifiers::NONE }))
    }

    /// Clicks the first place where `words` stand.
    pub fn click(&mut self, words: &str) -> &mut Self {
        let screen = self.text();
        let found = screen
            .lines()
            .enumerate()
            .find_map(|(row, line)| Some((text::width(&line[..line.find(words)?]), row)));
        let (column, row) = found.unwrap_or_else(|| panic!("{words:?} is not on the screen:\n{screen}"));
        self.mouse(MouseEventKind::Down(MouseButton::Left), column as u16, row as u16).settle()
    }

    pub fn resize(&mut self, width: u16, height: u16) -> &mut Self {
        self.terminal.backend_mut().resize(width, height);
        self.send(Event::Resize(width, height))
    }

    /// Looks once for runs that others have written, as the real loop does every second.
    pub fn watch(&mut self) -> &mut Self {
        self.app.cx.session.changes().look(&self.app.cx.workbench);
        self.settle()
    }

    /// Waits until every job has ended and its reply is on screen.
    pub fn settle(&mut self) -> &mut Self {
        self.wait(|this, started| this.app.cx.jobs.is_idle_since(started))
    }

    /// As [`Self::settle`], but long work goes on.
    pub fn wait_at_most(&mut self, limit: Duration) -> &mut Self {
        let start = Instant::now();
        self.wait(|this, started| this.app.cx.jobs.is_idle_since(started) || start.elapsed() > limit)
    }

    /// Whether a text field has the keys.
    pub fn is_typing(&mut self) -> bool {
        self.app.is_typing()
    }

    /// Waits for words to appear, while work may go on.
    pub fn wait_for(&mut self, words: &str) -> &mut Self {
        self.wait(|this, _| this.text().contains(words))
    }

    fn wait(&mut self, is_done: impl Fn(&Self, Option<u64>) -> bool) -> &mut Self {
        let start = Instant::now();
        loop {
            let idle_at = self.app.cx.jobs.idle_at();
            self.app.update();
            self.frame();
            assert!(self.app.cx.jobs.panics() == 0, "a job panicked:\n{}", self.text());
            if is_done(self, idle_at) {
                return self;
            }
            let is_stuck = self.app.cx.jobs.is_idle_since(idle_at) || start.elapsed() > DEADLINE;
            assert!(!is_stuck, "waited in vain on this screen:\n{}", self.text());
            self.app.cx.jobs.wait_for_news(Duration::from_millis(100));
        }
    }

    fn frame(&mut self) -> &mut Self {
        while let Some(request) = self.app.cx.outside.pop() {
            match request {
                Outside::Copy(text) => self.clipboard = Some(text),
                Outside::Quit => self.has_quit = true,
                Outside::Suspend | Outside::Repaint => {}
                Outside::Edit { text, reply, .. } => {
                    drop(reply.send(Ok((self.editor)(text))));
                    drop(reply);
                    self.app.update();
                }
            }
        }
        let Ok(_) = self.terminal.draw(|frame| self.app.draw(frame.buffer_mut()));
        self
    }

    pub fn buffer(&self) -> &Buffer {
        self.terminal.backend().buffer()
    }

    /// The screen without its styles.
    pub fn text(&self) -> String {
        let line = |cells: &[ratatui::buffer::Cell]| {
            let (mut line, mut column) = (String::new(), 0);
            while let Some(cell) = cells.get(column) {
                line.push_str(cell.symbol());
                column += text::width(cell.symbol()).max(1);
            }
            line.trim_end().to_owned()
        };
        self.buffer().content.chunks(self.buffer().area.width.max(1).into()).map(line).join("\n")
    }
}
