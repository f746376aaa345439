//! What a screen and a pane must provide.

use std::{any::Any, sync::Arc};

use crossterm::event::KeyEvent;
use itertools::Itertools;
use ratatui::{
    buffer::Buffer,
    layout::{Position, Rect, Size},
    text::Line,
};

use super::{Context, action::Actions, widgets::Shown};
use crate::{
    model::{Name, NameSet, case_order},
    workbench::compare::Comparison,
};

/// A tab, a view opened from one, or a popup. Its keys come from [`Keys`](super::Keys).
pub trait Screen: Actions + Any {
    fn draw(&mut self, area: Rect, buffer: &mut Buffer, cx: &Context);

    /// Runs after every event and every job's reply while it is visible or [`Self::running`]: the
    /// place to start jobs and to take their results.
    fn update(&mut self, _cx: &mut Context) {}

    /// In the order that Tab visits them. They get their keys and the mouse without the screen's help.
    fn panes(&mut self) -> Vec<&mut dyn Pane> {
        Vec::new()
    }

    /// What app-wide actions work on.
    fn subject(&self) -> Subject {
        Subject::default()
    }

    /// Its name in the trail of opened views.
    fn crumb(&self) -> String {
        self.title().into()
    }

    /// A popup gives the size it wants inside its border, and keeps app-wide keys out.
    fn popup(&self) -> Option<Size> {
        None
    }

    /// Esc. True if that was used here; otherwise an opened view closes.
    fn back(&mut self, _cx: &mut Context) -> bool {
        false
    }

    /// Ctrl-C. True if there was work to stop.
    fn cancel(&mut self, _cx: &mut Context) -> bool {
        false
    }

    /// Long work, in a few words for the status line. Meanwhile `q` asks first, and closing the
    /// view only hides it: it is still updated, and `w` brings it back.
    fn running(&self) -> Option<Line<'static>> {
        None
    }

    /// A click, after the pane under it has had it.
    fn click(&mut self, _at: Position, _cx: &mut Context) {}
}

/// Where a pane was last drawn, and whether it has the keys.
#[derive(Debug, Clone, Copy, Default)]
pub struct Place {
    pub area: Rect,
    pub focused: bool,
}

#[derive(Debug, Clone, Copy)]
pub enum Typed<'a> {
    Key(KeyEvent),
    Paste(&'a str),
}

/// A part of a screen that can hold the focus.
pub trait Pane: Actions {
    fn place(&mut self) -> &mut Place;

    fn update(&mut self, _cx: &mut Context) {}

    /// Whether it owns the printable keys now.
    fn is_typing(&self) -> bool {
        false
    }

    /// While this holds it has every key, as a filter does until Enter or Esc.
    fn is_prompting(&self) -> bool {
        false
    }

    fn type_in(&mut self, _typed: Typed) {}

    /// Esc. True if that was used here.
    fn back(&mut self) -> bool {
        false
    }

    fn scroll(&mut self, _rows: isize) {}

    /// True if the click means Enter.
    fn click(&mut self, _at: Position) -> bool {
        false
    }

    /// What `y` copies when the screen names nothing better.
    fn text(&self) -> Option<String> {
        None
    }
}

/// What the current screen shows, for app-wide actions. It is cheap to make.
#[derive(Clone, Default)]
pub struct Subject {
    /// Its main list, as filtered and sorted.
    pub table: Option<Shown>,
    /// The runs that `case` and `marked` belong to.
    pub comparison: Option<Arc<Comparison>>,
    pub case: Option<Name>,
    pub marked: Arc<NameSet>,
    /// The run under the cursor, on a screen that lists runs.
    pub run_id: Option<String>,
}

impl Subject {
    /// The marked cases in order, or else the selected one.
    pub fn cases(&self) -> Vec<Name> {
        let marked = self.marked.iter().copied().sorted_by(|a, b| case_order(a, b));
        if self.marked.is_empty() { self.case.into_iter().collect() } else { marked.collect() }
    }

    /// For [`Action::unless`](super::Action::unless).
    pub fn lacks_case(&self) -> Option<&'static str> {
        self.case.is_none().then_some("Select a case first.")
    }
}
