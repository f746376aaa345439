//! Themes: their contrast by WCAG 2's formula, and files that change one.

use flipside::tui::{Background, Role, Theme};
use ratatui::style::Color;

const WORDS: [Role; 7] =
    [Role::Plain, Role::Strong, Role::Quiet, Role::Accent, Role::Good, Role::Warning, Role::Bad];
const OVER_ANY_WORD: [Role; 3] = [Role::Plain, Role::Cursor, Role::RestingCursor];
const ALONE: [Role; 6] =
    [Role::Removed, Role::Added, Role::Found, Role::Chosen, Role::GoodBadge, Role::BadBadge];

/// A terminal's own foreground and background: plain ones, then Solarized's backgrounds.
const DARK: [[[u8; 3]; 2]; 2] = [[[229; 3], [0; 3]], [[238, 232, 213], [0, 43, 54]]];
const LIGHT: [[[u8; 3]; 2]; 2] = [[[0; 3], [255; 3]], [[7, 54, 66], [253, 246, 227]]];

/// xterm's palette of 256 colours.
fn rgb(colour: Color) -> [u8; 3] {
    match colour {
        Color::Rgb(red, green, blue) => [red, green, blue],
        Color::Indexed(grey @ 232..) => [8 + 10 * (grey - 232); 3],
        Color::Indexed(cube @ 16..) => {
            [36, 6, 1].map(|step| [0, 95, 135, 175, 215, 255][usize::from((cube - 16) / step % 6)])
        }
        other => panic!("{other} differs from one terminal to the next"),
    }
}

fn contrast(a: [u8; 3], b: [u8; 3]) -> f64 {
    let [a, b] = [a, b].map(|colour| {
        let [red, green, blue] = colour
            .map(|part| f64::from(part) / 255.0)
            .map(|part| if part <= 0.04045 { part / 12.92 } else { ((part + 0.055) / 1.055).powf(2.4) });
        0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05
    });
    a.max(b) / a.min(b)
}

#[test]
fn every_coloured_theme_is_readable_on_its_backgrounds() {
    let mut faint = Vec::new();
    for name in Theme::bundled_names().filter(|name| !["mono", "terminal"].contains(name)) {
        let theme = Theme::named(name, || None).unwrap();
        let pairs = itertools::iproduct!(WORDS, OVER_ANY_WORD).chain(ALONE.map(|role| (Role::Plain, role)));
        for ((word, layer), [text, ground]) in
            itertools::iproduct!(pairs, if name.ends_with("dark") { DARK } else { LIGHT })
        {
            let style = theme.style(word).patch(theme.style(layer));
            let ratio = contrast(style.fg.map_or(text, rgb), style.bg.map_or(ground, rgb));
            faint.extend((ratio < 4.5).then(|| format!("{name}: {word:?} under {layer:?} is {ratio:.2}")));
        }
    }
    assert_eq!(faint, Vec::<String>::new());
}

#[test]
fn a_theme_file_changes_only_what_it_names() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let read = |text: &str| {
        std::fs::write(file.path(), text).unwrap();
        Theme::named(file.path().to_str().unwrap(), || Some(Background::Light))
    };
    let theme = read("bad = '#ff00aa on 17 bold'").unwrap();
    assert_eq!(
        theme.style(Role::Bad),
        ratatui::style::Style::new().fg(Color::Rgb(255, 0, 170)).bg(Color::Indexed(17)).bold()
    );
    assert_eq!(theme.style(Role::Good), Theme::named("light", || None).unwrap().style(Role::Good));

    assert!(read("bad = 'crimsn'").unwrap_err().message.ends_with("bad: \"crimsn\" is not a colour"));
    assert!(read("awful = 'red'").unwrap_err().message.ends_with("awful is not a role"));
}
