//! Undoes the spellings that hide a value from the rules, and remembers where each letter came from.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;

/// A text without URL, HTML and JSON escapes, wide spaces, wide digits, and the `_` that joins a
/// number to a word.
pub struct Plain {
    pub text: String,
    /// Where each replaced letter now stands, and where it stood.
    changes: Vec<(usize, Range<usize>)>,
}

impl Plain {
    /// `None` for a text that is plain already.
    pub fn of(source: &str) -> Option<Self> {
        static ODD: LazyLock<Regex> = LazyLock::new(|| {
            let pattern = r"%(?:25)?[0-7][0-9A-Fa-f]|&#[0-9]{2};|\\u00[2-7][0-9A-Fa-f]|\\[nrt]|_[0-9]+\]|_|[\u{a0}\u{2007}\u{2009}\u{202f}\u{ff01}-\u{ff5e}]";
            Regex::new(pattern).expect("a valid pattern")
        });
        let (mut plain, mut done) = (Self { text: String::new(), changes: Vec::new() }, 0);
        for odd in ODD.find_iter(source) {
            let Some(letter) = plain_letter(source, odd.range()) else { continue };
            plain.text.push_str(&source[done..odd.start()]);
            plain.changes.push((plain.text.len(), odd.range()));
            plain.text.push(letter);
            done = odd.end();
        }
        (done > 0).then(|| Self { text: plain.text + &source[done..], changes: plain.changes })
    }

    pub fn source(&self, at: Range<usize>) -> Range<usize> {
        let source = |at: usize| match self.changes[..self.changes.partition_point(|change| change.0 < at)] {
            [.., (now, ref before)] => before.end + (at - now - 1),
            [] => at,
        };
        source(at.start)..source(at.end)
    }

    /// Whether this part of the source begins within an escape.
    pub fn splits_an_escape(&self, at: &Range<usize>) -> bool {
        let earlier = &self.changes[..self.changes.partition_point(|change| change.1.start < at.start)];
        earlier.last().is_some_and(|change| at.start < change.1.end)
    }
}

/// Always ASCII, and so one byte long.
fn plain_letter(source: &str, at: Range<usize>) -> Option<char> {
    let odd = &source[at.clone()];
    let byte = match odd.as_bytes() {
        [b'_'] => {
            let is_digit = |byte: Option<&u8>| byte.is_some_and(u8::is_ascii_digit);
            let (before, after) = source.as_bytes().split_at(at.start);
            return (is_digit(before.last()) != is_digit(after.get(1))).then_some('~');
        }
        // The end of a placeholder.
        [b'_', ..] => return None,
        [b'\\', _] => b'\n',
        [b'%' | b'\\', ..] => u8::from_str_radix(&odd[odd.len() - 2..], 16).ok()?,
        [b'&', ..] => odd[2..4].parse().ok()?,
        // The wide forms of ASCII stand in its order, and the rest are spaces.
        _ => u32::from(odd.chars().next()?).checked_sub(0xfee0).map_or(b' ', |narrow| narrow as u8),
    };
    Some(byte.into())
}
