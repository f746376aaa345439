//! Named actions. One table for each screen feeds its keys, footer, help, palette and docs/keys.md.

use crokey::KeyCombination;
use crossterm::event::{KeyCode, KeyModifiers};

use super::Context;

/// The part of an action that a user reads.
#[derive(Debug, Clone, Copy)]
pub struct Binding {
    /// Separated by spaces, as in `"j down ctrl-n"`. With none, only the palette offers the action.
    pub keys: &'static str,
    pub about: &'static str,
    /// A word or two that puts it in the footer.
    pub hint: Option<&'static str>,
    /// It means to take a key from a pane or an app-wide action.
    pub shadows: bool,
}

impl Binding {
    pub fn first_key(&self) -> &'static str {
        self.keys.split(' ').next().map_or("", key_label)
    }

    pub fn key_labels(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.keys.split_whitespace().map(key_label)
    }

    pub(super) fn answers(&self, key: KeyCombination) -> bool {
        self.keys.split_whitespace().any(|name| parse_key(name) == Some(key))
    }
}

pub struct Action<S> {
    pub binding: Binding,
    run: fn(&mut S, &mut Context),
    obstacle: fn(&S) -> Option<&'static str>,
}

impl<S> Action<S> {
    pub const fn new(keys: &'static str, about: &'static str, run: fn(&mut S, &mut Context)) -> Self {
        Self { binding: Binding { keys, about, hint: None, shadows: false }, run, obstacle: |_| None }
    }

    pub const fn hint(mut self, hint: &'static str) -> Self {
        self.binding.hint = Some(hint);
        self
    }

    pub const fn shadows(mut self) -> Self {
        self.binding.shadows = true;
        self
    }

    /// While `obstacle` gives a reason, the action stays listed with it and does not run.
    pub const fn unless(mut self, obstacle: fn(&S) -> Option<&'static str>) -> Self {
        self.obstacle = obstacle;
        self
    }
}

/// Whatever has a table of actions.
pub trait Keys: Sized + 'static {
    /// Its heading in the help and in docs/keys.md.
    const TITLE: &'static str;
    const ACTIONS: &'static [Action<Self>];
}

/// An action as it stands now.
#[derive(Debug, Clone, Copy)]
pub struct Offer {
    pub group: &'static str,
    pub index: usize,
    pub binding: Binding,
    pub obstacle: Option<&'static str>,
}

/// [`Keys`] without the type, for the code that routes key presses.
pub trait Actions {
    fn title(&self) -> &'static str;
    fn offers(&self) -> Vec<Offer>;
    fn perform(&mut self, index: usize, cx: &mut Context);
}

impl<S: Keys> Actions for S {
    fn title(&self) -> &'static str {
        S::TITLE
    }

    fn offers(&self) -> Vec<Offer> {
        let offer = |(index, action): (usize, &Action<S>)| Offer {
            group: S::TITLE,
            index,
            binding: action.binding,
            obstacle: (action.obstacle)(self),
        };
        S::ACTIONS.iter().enumerate().map(offer).collect()
    }

    fn perform(&mut self, index: usize, cx: &mut Context) {
        let Some(action) = S::ACTIONS.get(index) else { return };
        match (action.obstacle)(self) {
            Some(reason) => cx.warn(reason),
            None => (action.run)(self, cx),
        }
    }
}

pub fn parse_key(name: &str) -> Option<KeyCombination> {
    match name.parse::<char>() {
        Ok(letter) => Some(KeyCombination::new(KeyCode::Char(letter), KeyModifiers::NONE).normalized()),
        Err(_) => crokey::parse(name).ok(),
    }
}

fn key_label(name: &'static str) -> &'static str {
    match name {
        "left" => "←",
        "right" => "→",
        "up" => "↑",
        "down" => "↓",
        "backtab" => "shift-tab",
        other => other,
    }
}
