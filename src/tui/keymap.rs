//! All the tables of actions together: the page of keys, and the check that none clash.

use std::fmt::Write;

use itertools::Itertools;

use super::{
    Binding, Keys, Subject,
    action::parse_key,
    everywhere::{ALWAYS, TAB_KEYS},
    registry::{TABS, VIEWS},
    shell::Shell,
    widgets::{Form, List, Reader},
};

const PANES: [Keymap; 3] = [Keymap::of::<List>(), Keymap::of::<Reader>(), Keymap::popup::<Form>()];
const APP_WIDE: [Keymap; 2] = [Keymap::of::<Shell>(), Keymap::of::<Subject>()];

#[derive(Clone, Copy)]
pub(super) struct Keymap {
    pub title: &'static str,
    bindings: fn() -> Vec<Binding>,
    is_popup: bool,
}

impl Keymap {
    pub const fn of<S: Keys>() -> Self {
        Self {
            title: S::TITLE,
            bindings: || S::ACTIONS.iter().map(|action| action.binding).collect(),
            is_popup: false,
        }
    }

    /// Few app-wide keys reach a popup, so it may use the others.
    pub const fn popup<S: Keys>() -> Self {
        Self { is_popup: true, ..Self::of::<S>() }
    }

    fn keys(&self) -> impl Iterator<Item = (&'static str, Binding)> + use<> {
        (self.bindings)()
            .into_iter()
            .flat_map(|binding| binding.keys.split_whitespace().map(move |key| (key, binding)))
    }
}

fn screens() -> impl Iterator<Item = Keymap> + Clone {
    TABS.iter().map(|tab| tab.keys).chain(VIEWS.iter().copied())
}

/// Every key that some action has.
pub fn all_keys() -> Vec<&'static str> {
    let bound =
        APP_WIDE.into_iter().chain(PANES).chain(screens()).flat_map(|map| map.keys().map(|key| key.0));
    bound.chain(TAB_KEYS.split(' ').take(TABS.len())).unique().collect()
}

/// A sentence for each key that is misspelt, bound twice, or hidden by accident.
pub fn clashes() -> Vec<String> {
    let keys_of = |maps: &[Keymap]| -> Vec<_> {
        maps.iter().flat_map(Keymap::keys).map(|key| key.0).chain(TAB_KEYS.split(' ')).collect()
    };
    let beneath = (screens().map(|map| (map, keys_of(&[&APP_WIDE[..], &PANES].concat()))))
        .chain(PANES.map(|map| (map, keys_of(&APP_WIDE))))
        .chain([(APP_WIDE[1], keys_of(&APP_WIDE[..1])), (APP_WIDE[0], keys_of(&[]))]);
    let mut found = Vec::new();
    for (map, taken) in beneath {
        let taken = if map.is_popup { ALWAYS.split(' ').collect() } else { taken };
        let twice: Vec<_> = map.keys().map(|key| key.0).duplicates().collect();
        for (key, binding) in map.keys() {
            let fault = match () {
                () if parse_key(key).is_none() => "is not a key",
                () if twice.contains(&key) => "is bound twice",
                () if taken.contains(&key) && !binding.shadows => "hides a pane's or an app-wide key",
                () => continue,
            };
            found.push(format!("{}: {key} ({}) {fault}", map.title, binding.about));
        }
    }
    found
}

/// The tables of docs/keys.md.
pub fn markdown() -> String {
    let tabs =
        TABS.iter().enumerate().map(|(index, tab)| format!("`{}` {}", index + 1, tab.keys.title)).join(", ");
    let mut page = format!("Digits choose a tab: {tabs}.\n");
    for map in APP_WIDE.into_iter().chain(PANES).chain(screens()).filter(|map| !(map.bindings)().is_empty()) {
        let _ = write!(page, "\n## {}\n\n| Key | Action |\n|---|---|\n", map.title);
        for binding in (map.bindings)() {
            let keys = binding.key_labels().map(|key| format!("`{key}`")).join(" ");
            let _ = writeln!(
                page,
                "| {} | {} |",
                if keys.is_empty() { "in the palette" } else { &keys },
                binding.about
            );
        }
    }
    page
}
