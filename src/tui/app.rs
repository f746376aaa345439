//! Routes keys and clicks, and keeps the screens up to date. It knows no terminal.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use crokey::KeyCombination;
use crossterm::event::{
    Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseButton, MouseEvent, MouseEventKind,
};
use ratatui::{buffer::Buffer, layout::Position};

use super::{
    Context, Pane, Session, Start, Theme, Typed,
    action::parse_key,
    chrome::Chrome,
    everywhere::{ALWAYS, TAB_KEYS},
    shell::{Layer, Shell},
};
use crate::workbench::Workbench;

const WHEEL_ROWS: isize = 3;

pub(super) struct App {
    shell: Shell,
    chrome: Chrome,
    pub cx: Context,
}

impl App {
    pub fn new(workbench: Arc<Workbench>, start: Start, theme: Theme) -> Self {
        let mut cx = Context {
            workbench,
            session: Session::default(),
            theme,
            jobs: Arc::default(),
            toast: None,
            requests: Vec::new(),
            outside: Vec::new(),
        };
        Session::begin(start, &mut cx);
        let mut app = Self { shell: Shell::new(), chrome: Chrome::default(), cx };
        app.update();
        app
    }

    pub fn handle(&mut self, event: Event) {
        match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => {
                (self.cx.toast, self.cx.session.is_landing) = (None, false);
                self.press(key);
            }
            Event::Paste(text) => {
                if let Some(pane) = self.shell.top().pane().filter(|pane| pane.is_typing()) {
                    pane.type_in(Typed::Paste(&text));
                }
            }
            Event::Mouse(mouse) => self.point(mouse),
            _ => return,
        }
        self.update();
    }

    pub fn update(&mut self) {
        loop {
            while !self.cx.requests.is_empty() {
                self.cx.requests.remove(0)(&mut self.shell, &mut self.cx);
            }
            Session::update(&mut self.cx);
            self.shell.update(&mut self.cx);
            if self.cx.requests.is_empty() && !self.cx.session.is_behind() {
                break;
            }
        }
    }

    /// Lets quick jobs end, so that the first frame is whole and keys typed ahead find their rows.
    pub fn warm_up(&mut self, limit: Duration) {
        let start = Instant::now();
        while let Some(left) = limit.checked_sub(start.elapsed()) {
            let idle_at = self.cx.jobs.idle_at();
            self.cx.jobs.wait_for_news(left);
            self.update();
            if self.cx.jobs.is_idle_since(idle_at) {
                break;
            }
        }
    }

    pub fn draw(&mut self, buffer: &mut Buffer) {
        self.chrome.draw(&mut self.shell, &self.cx, buffer);
        self.cx.theme.apply(buffer);
    }

    pub fn has_long_work(&self) -> bool {
        self.shell.running().is_some()
    }

    pub fn is_typing(&mut self) -> bool {
        self.shell.top().is_typing()
    }

    fn press(&mut self, event: KeyEvent) {
        let key = KeyCombination::from(event);
        let is_one_of = |names: &str| names.split(' ').any(|name| parse_key(name) == Some(key));
        let letter = event.code.as_char().filter(|_| (event.modifiers - KeyModifiers::SHIFT).is_empty());
        // A tab that opens on an empty text field must not trap someone who is going through the tabs.
        let is_passing = self.shell.stack().len() == 1 && (is_one_of(TAB_KEYS) || is_one_of("[ ] : ?"));
        let view = self.shell.top();
        let is_blank = |pane: &mut dyn Pane| {
            pane.is_typing() && !pane.is_prompting() && pane.text().is_some_and(|text| text.is_empty())
        };
        let is_spared = is_passing && view.pane().is_some_and(is_blank);
        let (is_popup, is_typing) = (view.is_popup(), view.is_typing() && !is_spared);
        let is_prompting = view.pane().is_some_and(|pane| pane.is_prompting());

        let may_answer = |layer| match layer {
            Layer::Everywhere if is_prompting => is_one_of("esc ctrl-c ctrl-z"),
            Layer::Everywhere if is_popup || is_typing => is_one_of(ALWAYS),
            Layer::Screen | Layer::Pane => {
                !(is_prompting || is_typing && (letter.is_some() || is_one_of("left right")))
            }
            Layer::Feature | Layer::Everywhere => !is_typing,
        };
        let mut offers = self.shell.offers().into_iter();
        if let Some((layer, offer)) =
            offers.find(|(layer, offer)| offer.binding.answers(key) && may_answer(*layer))
        {
            self.shell.run(layer, offer.index, &mut self.cx);
        } else if is_typing {
            self.shell.top().pane().into_iter().for_each(|pane| pane.type_in(Typed::Key(event)));
        } else if let (false, Some(digit @ 1..)) = (is_popup, letter.and_then(|letter| letter.to_digit(10))) {
            self.shell.choose_tab(digit as usize - 1);
        }
    }

    fn point(&mut self, mouse: MouseEvent) {
        let at = Position::new(mouse.column, mouse.row);
        let tab = self.chrome.tab_at(at);
        let view = self.shell.top();
        let is_popup = view.is_popup();
        let mut panes = view.screen.panes().into_iter().enumerate();
        let under = panes.find_map(|(index, pane)| pane.place().area.contains(at).then_some((index, pane)));
        match (mouse.kind, under) {
            (MouseEventKind::ScrollDown, Some((_, pane))) => pane.scroll(WHEEL_ROWS),
            (MouseEventKind::ScrollUp, Some((_, pane))) => pane.scroll(-WHEEL_ROWS),
            (MouseEventKind::Down(MouseButton::Left), Some((index, pane))) => {
                let means_enter = pane.click(at);
                view.focus = index;
                view.screen.click(at, &mut self.cx);
                if means_enter {
                    self.press(KeyCode::Enter.into());
                }
            }
            (MouseEventKind::Down(MouseButton::Left), None) => match tab {
                Some(tab) if !is_popup => self.shell.choose_tab(tab),
                _ => view.screen.click(at, &mut self.cx),
            },
            _ => {}
        }
    }
}
