//! The tabs, the views stacked on each, and the work that goes on out of sight.

use ratatui::text::Line;

use super::{
    Context, Job, Pane, Screen,
    action::{Actions, Offer},
    registry::TABS,
};

pub(super) struct View {
    pub screen: Box<dyn Screen>,
    pub focus: usize,
}

impl View {
    fn new(screen: Box<dyn Screen>) -> Self {
        Self { screen, focus: 0 }
    }

    pub fn pane(&mut self) -> Option<&mut dyn Pane> {
        let mut panes = self.screen.panes();
        let last = panes.len().checked_sub(1)?;
        Some(panes.swap_remove(self.focus.min(last)))
    }

    pub fn is_typing(&mut self) -> bool {
        self.pane().is_some_and(|pane| pane.is_typing())
    }

    pub fn is_popup(&self) -> bool {
        self.screen.popup().is_some()
    }

    pub fn move_focus(&mut self, step: isize) {
        let panes = self.screen.panes().len().max(1);
        self.focus = (self.focus.min(panes - 1) as isize + step).rem_euclid(panes as isize) as usize;
    }

    fn share_focus(&mut self) {
        let panes = self.screen.panes();
        let focus = self.focus.min(panes.len().saturating_sub(1));
        panes.into_iter().enumerate().for_each(|(index, pane)| pane.place().focused = index == focus);
    }

    fn update(&mut self, cx: &mut Context) {
        self.share_focus();
        // Panes go first, so that the screen sees where their cursors have come to rest.
        self.screen.panes().into_iter().for_each(|pane| pane.update(cx));
        self.screen.update(cx);
        self.share_focus();
        self.screen.panes().into_iter().for_each(|pane| pane.update(cx));
    }
}

/// Who answers a key, in the order that they are asked.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Layer {
    Screen,
    Pane,
    Feature,
    Everywhere,
}

pub(super) struct Shell {
    /// One for each of [`TABS`], never empty.
    stacks: Vec<Vec<View>>,
    pub tab: usize,
    /// Closed views whose work goes on.
    hidden: Vec<View>,
    /// A text being read in the user's editor, or saved.
    pub errand: Job<String>,
}

impl Shell {
    pub fn new() -> Self {
        let stacks = TABS.iter().map(|tab| vec![View::new((tab.make)())]).collect();
        Self { stacks, tab: 0, hidden: Vec::new(), errand: Job::default() }
    }

    pub fn stack(&mut self) -> &mut Vec<View> {
        &mut self.stacks[self.tab]
    }

    /// Of every tab, and the hidden ones.
    pub fn views(&mut self) -> impl Iterator<Item = &mut View> {
        self.stacks.iter_mut().flatten().chain(&mut self.hidden)
    }

    pub fn top(&mut self) -> &mut View {
        self.stack().last_mut().expect("a tab keeps its first screen")
    }

    /// The screen that fills the tab, then the popups over it.
    pub fn visible(&mut self) -> &mut [View] {
        let stack = self.stack();
        let first = stack.iter().rposition(|view| !view.is_popup()).unwrap_or(0);
        &mut stack[first..]
    }

    pub fn open(&mut self, screen: Box<dyn Screen>) {
        self.stack().push(View::new(screen));
    }

    pub fn close(&mut self) {
        if self.stack().len() > 1 {
            let closed = self.stack().pop();
            self.hidden.extend(closed.filter(|view| view.screen.running().is_some()));
        }
    }

    pub fn show_root(&mut self, title: &str) {
        self.tab = TABS.iter().position(|tab| tab.keys.title == title).unwrap_or(self.tab);
        while self.stack().len() > 1 {
            self.close();
        }
    }

    /// Choosing the tab that is already shown goes back to its first screen.
    pub fn choose_tab(&mut self, tab: usize) {
        match TABS.get(tab) {
            Some(same) if tab == self.tab => self.show_root(same.keys.title),
            Some(_) => self.tab = tab,
            None => {}
        }
    }

    pub fn has_hidden(&self) -> bool {
        !self.hidden.is_empty()
    }

    pub fn show_hidden(&mut self) {
        let view = self.hidden.pop();
        self.stack().extend(view);
    }

    pub fn running(&self) -> Option<Line<'static>> {
        self.stacks.iter().flatten().chain(&self.hidden).find_map(|view| view.screen.running())
    }

    /// Stops the work on screen, or else some long work elsewhere.
    pub fn cancel(&mut self, cx: &mut Context) -> bool {
        self.top().screen.cancel(cx)
            || self.views().any(|view| view.screen.running().is_some() && view.screen.cancel(cx))
    }

    pub fn update(&mut self, cx: &mut Context) {
        self.errand.take_or_report(cx);
        self.views().filter(|view| view.screen.running().is_some()).for_each(|view| view.update(cx));
        self.hidden.retain(|view| view.screen.running().is_some());
        self.visible().iter_mut().for_each(|view| view.update(cx));
    }

    /// Every action that the top view leaves within reach.
    pub fn offers(&mut self) -> Vec<(Layer, Offer)> {
        let everywhere = Actions::offers(self);
        let view = self.top();
        let features = if view.is_popup() { Vec::new() } else { view.screen.subject().offers() };
        let layers = [
            (Layer::Screen, view.screen.offers()),
            (Layer::Pane, view.pane().map(|pane| pane.offers()).unwrap_or_default()),
            (Layer::Feature, features),
            (Layer::Everywhere, everywhere),
        ];
        layers
            .into_iter()
            .flat_map(|(layer, offers)| offers.into_iter().map(move |offer| (layer, offer)))
            .collect()
    }

    pub fn run(&mut self, layer: Layer, index: usize, cx: &mut Context) {
        match layer {
            Layer::Screen => self.top().screen.perform(index, cx),
            Layer::Pane => self.top().pane().into_iter().for_each(|pane| pane.perform(index, cx)),
            Layer::Feature => self.top().screen.subject().perform(index, cx),
            Layer::Everywhere => self.perform(index, cx),
        }
    }
}
