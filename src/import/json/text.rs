//! Turns pieces of JSON into text, and other spellings into JSON.

use std::borrow::Cow;

use super::scan::{is_valid, string_end};

/// The text of a string, given with its quotes. An escape that means nothing stays as it is, and
/// half a surrogate pair becomes U+FFFD.
#[inline]
pub fn unescape(quoted: &str) -> Cow<'_, str> {
    let inside = quoted.get(1..quoted.len().saturating_sub(1)).unwrap_or_default();
    let is_plain_word = inside.len() < 16 && !inside.bytes().any(|byte| byte == b'\\');
    if is_plain_word { inside.into() } else { unescape_any(inside) }
}

fn unescape_any(mut rest: &str) -> Cow<'_, str> {
    let mut text = String::new();
    while let Some(at) = memchr::memchr(b'\\', rest.as_bytes()) {
        text.reserve(rest.len());
        text.push_str(&rest[..at]);
        let (character, length) = escape(&rest[at..]).unwrap_or(('\\', 1));
        text.push(character);
        rest = &rest[at + length..];
    }
    if text.is_empty() { rest.into() } else { (text + rest).into() }
}

/// The character that the escape at the start of `text` stands for, and the escape's length.
fn escape(text: &str) -> Option<(char, usize)> {
    let unit = |at: usize| u16::from_str_radix(text.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let character = match text.as_bytes().get(1)? {
        b'n' => '\n',
        b't' => '\t',
        b'r' => '\r',
        b'b' => '\u{8}',
        b'f' => '\u{c}',
        &plain @ (b'"' | b'\\' | b'/') => plain.into(),
        b'u' => {
            let units = std::iter::once(unit(0)?).chain(std::iter::once(6).filter_map(unit));
            let character = char::decode_utf16(units).next()?.unwrap_or(char::REPLACEMENT_CHARACTER);
            return Some((character, 6 * character.len_utf16()));
        }
        _ => return None,
    };
    Some((character, 2))
}

pub fn push_string(json: &mut String, text: &str) {
    json.push_str(&serde_json::to_string(text).unwrap_or_default());
}

/// The same value as any parser reads it: no space between tokens, and `null` for `NaN`.
pub fn standard(json: &str) -> String {
    let bytes = json.as_bytes();
    let mut out = String::with_capacity(json.len());
    let (mut copied, mut at) = (0, 0);
    while let Some(&byte) = bytes.get(at) {
        let (length, replacement) = match byte {
            b'"' => {
                at = string_end(bytes, at).unwrap_or(bytes.len());
                continue;
            }
            b' ' | b'\n' | b'\r' | b'\t' => (super::skip_space(bytes, at) - at, ""),
            b'N' => ("NaN".len(), "null"),
            b'I' => ("Infinity".len(), "null"),
            b'-' if bytes.get(at + 1) == Some(&b'I') => ("-Infinity".len(), "null"),
            _ => {
                at += 1;
                continue;
            }
        };
        out.extend([&json[copied..at], replacement]);
        at += length;
        copied = at;
    }
    out + json.get(copied..).unwrap_or_default()
}

/// A list or dict as Python prints it, which is how pandas writes one into a CSV cell.
pub fn from_python(literal: &str) -> Option<String> {
    let mut json = String::new();
    let mut rest = literal;
    while let Some(first) = rest.chars().next() {
        let words = [("True", "true"), ("False", "false"), ("None", "null"), ("nan", "NaN")];
        if first == '\'' || first == '"' {
            let (text, after) = python_string(&rest[1..], first)?;
            push_string(&mut json, &text);
            rest = after;
        } else if let Some((python, word)) = words.into_iter().find(|(python, _)| rest.starts_with(python)) {
            json.push_str(word);
            rest = &rest[python.len()..];
        } else if first.is_ascii_digit() || "[]{},:.+-eE \n".contains(first) {
            json.push(first);
            rest = &rest[1..];
        } else {
            return None;
        }
    }
    is_valid(&json).then_some(json)
}

fn python_string(mut rest: &str, quote: char) -> Option<(String, &str)> {
    let mut text = String::new();
    loop {
        let (plain, special) = rest.split_at(rest.find([quote, '\\'])?);
        text.push_str(plain);
        let code = |digits: usize| {
            let code = u32::from_str_radix(special.get(2..2 + digits)?, 16).ok()?;
            Some((char::from_u32(code)?, 2 + digits))
        };
        let (character, length) = match special.as_bytes() {
            [b'\\', b'\'', ..] => ('\'', 2),
            [b'\\', b'x', ..] => code(2)?,
            [b'\\', b'U', ..] => code(8)?,
            [b'\\', ..] => escape(special)?,
            _ => return Some((text, &special[1..])),
        };
        text.push(character);
        rest = &special[length..];
    }
}
