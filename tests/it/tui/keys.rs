//! The tables of actions.

use flipside::tui::keymap;

use crate::support::assert_generated;

#[test]
fn no_keys_clash() {
    assert_eq!(keymap::clashes(), Vec::<String>::new());
}

#[test]
fn the_page_of_keys_lists_every_action() {
    assert_generated("docs/keys.md", &keymap::markdown());
}
