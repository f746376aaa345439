//! Users' text made safe and measurable for a terminal.

use std::borrow::Cow;

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

const TAB: &str = "    ";

/// Characters that would move the cursor, start an escape sequence, reorder the line or hide.
fn is_hidden(letter: char) -> bool {
    letter.is_control()
        || matches!(letter, '\u{200b}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}')
}

/// Keeps line feeds, expands tabs, and shows every other control character as a symbol.
pub fn visible(text: &str) -> Cow<'_, str> {
    escape(text, "\n")
}

/// As [`visible`], with line feeds shown as `↵`.
pub fn one_line(text: &str) -> Cow<'_, str> {
    escape(text, "↵")
}

fn escape<'a>(text: &'a str, line_feed: &str) -> Cow<'a, str> {
    if !text.contains(is_hidden) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len());
    for letter in text.chars() {
        match letter {
            '\n' => shown += line_feed,
            '\t' => shown += TAB,
            '\0'..='\x1f' => shown.extend(char::from_u32(0x2400 + u32::from(letter))),
            _ if is_hidden(letter) => shown += &format!("<U+{:04X}>", u32::from(letter)),
            _ => shown.push(letter),
        }
    }
    shown.into()
}

/// In terminal cells.
pub fn width(text: &str) -> usize {
    text.width()
}

/// One visible line of at most `cells`, ending in `…` if it was cut. A long text costs no more than
/// a short one.
pub fn cut(text: &str, cells: usize) -> String {
    // No cell needs more bytes than the longest emoji.
    let start = &text[..text.floor_char_boundary(cells.saturating_mul(32))];
    let line = one_line(start);
    if start.len() == text.len() && width(&line) <= cells {
        return line.into_owned();
    }
    let mut used = 0;
    let kept = line.graphemes(true).take_while(|grapheme| {
        used += width(grapheme);
        used < cells
    });
    kept.chain((cells > 0).then_some("…")).collect()
}

/// A name within a sentence.
pub fn code(name: &str) -> String {
    format!("`{}`", without_backticks(name))
}

/// A backtick in users' text would begin or end a name, so a look-alike stands in.
pub fn without_backticks(text: &str) -> String {
    text.replace('`', "ˋ")
}

/// "1 case", "2,400 cases".
pub fn plural(count: usize, noun: &str) -> String {
    let nouns = match noun {
        _ if count == 1 => noun.into(),
        "criterion" => "criteria".into(),
        _ if noun.ends_with('s') => format!("{noun}es"),
        _ => format!("{noun}s"),
    };
    format!("{} {nouns}", super::numbers::count(count))
}

/// "a, b, c and 4 more".
pub fn some_of<T: std::fmt::Display>(items: &[T], most: usize) -> String {
    let shown = itertools::join(items.iter().take(most), ", ");
    if items.len() > most { format!("{shown} and {} more", items.len() - most) } else { shown }
}

/// Begins the note that ends a text which was too long for its place in an export.
pub const CUT_MARK: &str = "… [cut: ";
