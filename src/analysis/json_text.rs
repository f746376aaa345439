//! The strings and numbers of a JSON text with their places, for work that must leave the rest as it is.

use std::{borrow::Cow, ops::Range, sync::LazyLock};

use regex::Regex;

use crate::model::Payload;

pub enum Token<'a> {
    Key(Cow<'a, str>),
    String(Cow<'a, str>),
    Number(&'a str),
    StartOfObject,
    EndOfObject,
}

/// Whether the text is a JSON object or array, also when a model wrote it as prose.
pub fn is_structure(text: &str) -> bool {
    Payload::is_structure(text)
}

/// `json` must be valid. A string's range includes its quotes.
pub fn tokens(json: &str) -> impl Iterator<Item = (Range<usize>, Token<'_>)> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#""(?:[^"\\]|\\.)*"|-?[0-9][0-9.eE+-]*|[{}]"#).expect("a valid pattern")
    });
    TOKEN.find_iter(json).map(|found| {
        let token = match found.as_str() {
            "{" => Token::StartOfObject,
            "}" => Token::EndOfObject,
            number if !number.starts_with('"') => Token::Number(number),
            key if json[found.end()..].trim_start().starts_with(':') => Token::Key(decode(key)),
            string => Token::String(decode(string)),
        };
        (found.range(), token)
    })
}

fn decode(literal: &str) -> Cow<'_, str> {
    let inside = &literal[1..literal.len() - 1];
    if !inside.contains('\\') {
        return inside.into();
    }
    // Half of a surrogate pair is valid JSON and no text.
    serde_json::from_str::<String>(literal).map_or(inside.into(), Cow::Owned)
}
