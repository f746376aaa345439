//! The tables of actions.

use std::{env, fs};

use flipside::tui::keymap;

#[test]
fn no_keys_clash() {
    assert_eq!(keymap::clashes(), Vec::<String>::new());
}

#[test]
fn the_page_of_keys_lists_every_action() {
    const MARKER: &str = "<!-- The rest is generated: UPDATE_DOCS=1 make test ONLY=keys -->\n";
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/keys.md");
    let page = fs::read_to_string(path).unwrap();
    let (introduction, _) = page.split_once(MARKER).unwrap();
    let current = format!("{introduction}{MARKER}\n{}", keymap::markdown());
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(path, current).unwrap();
    } else {
        assert!(page == current, "docs/keys.md is stale. Run `UPDATE_DOCS=1 make test ONLY=keys`.");
    }
}
