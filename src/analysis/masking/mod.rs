//! Replaces personal data with placeholders such as `[EMAIL_1]`. docs/privacy.md lists what is found.

mod rules;

use std::{borrow::Cow, collections::BTreeMap, ops::Range};

use foldhash::HashMap;
use regex::Regex;
use serde::Deserialize;

use super::json_text::{self, Token};
use crate::model::Payload;

/// The built-in rules and the user's own patterns. It is read from `[masking]`.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Masker {
    /// By the name that their placeholders get.
    patterns: BTreeMap<Kind, Pattern>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
struct Kind(String);

impl TryFrom<String> for Kind {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        let is_plain =
            !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
        let kind = Self(name.to_ascii_uppercase().replace('-', "_"));
        is_plain.then_some(kind).ok_or("a masking pattern's name may hold only letters, digits and _")
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
struct Pattern(Regex);

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(pattern: String) -> Result<Self, String> {
        // Only the last line of the parser's message is free of the pattern, which may be a secret.
        Regex::new(&pattern).map(Self).map_err(|cause| {
            let cause = cause.to_string();
            let cause = cause.lines().last().unwrap_or_default().trim_start_matches("error: ");
            format!("this masking pattern is not a regular expression: {cause}")
        })
    }
}

struct Found<'a> {
    at: Range<usize>,
    kind: &'a str,
}

impl Masker {
    /// Begins one trace. Mask all its fields through the result, so that equal values match up.
    pub fn trace(&self) -> TraceMask<'_> {
        TraceMask { masker: self, numbers: HashMap::default() }
    }

    /// A text that stands alone, such as a note.
    pub fn text(&self, text: &str) -> String {
        self.trace().text(text).into_owned()
    }

    /// In order. Finds that overlap are joined, so that no part of either is left.
    fn find(&self, text: &str) -> Vec<Found<'_>> {
        let mut all = rules::find(text);
        for (Kind(kind), Pattern(pattern)) in &self.patterns {
            let matches = pattern.find_iter(text).filter(|found| !found.is_empty());
            all.extend(matches.map(|found| Found { at: found.range(), kind }));
        }
        all.sort_by_key(|found| (found.at.start, std::cmp::Reverse(found.at.end)));
        all.dedup_by(|next, kept| {
            let overlaps = next.at.start < kept.at.end;
            if overlaps {
                kept.at.end = kept.at.end.max(next.at.end);
            }
            overlaps
        });
        all
    }
}

/// Remembers which value got which placeholder.
pub struct TraceMask<'a> {
    masker: &'a Masker,
    numbers: HashMap<&'a str, HashMap<String, usize>>,
}

impl<'a> TraceMask<'a> {
    /// Text that is a JSON object or array stays valid JSON.
    pub fn text<'t>(&mut self, text: &'t str) -> Cow<'t, str> {
        if json_text::is_structure(text) {
            return self.json(text);
        }
        let found = self.masker.find(text).into_iter();
        splice(text, found.map(|Found { at, kind }| (at.clone(), self.placeholder(kind, &text[at]))))
    }

    pub fn string(&mut self, text: &mut String) {
        if let Cow::Owned(masked) = self.text(text) {
            *text = masked;
        }
    }

    pub fn payload(&mut self, payload: &mut Payload) {
        match payload {
            Payload::Json(json) if json_text::is_structure(json) => self.string(json),
            Payload::Text(text) => self.string(text),
            // A bare number that is masked becomes text.
            Payload::Json(scalar) => {
                if let Cow::Owned(masked) = self.text(scalar) {
                    *payload = Payload::Text(masked);
                }
            }
        }
    }

    fn json<'t>(&mut self, json: &'t str) -> Cow<'t, str> {
        let mut field = None;
        let edits = json_text::tokens(json).filter_map(|(at, token)| {
            let masked = match token {
                Token::EndOfObject => {
                    field = None;
                    None
                }
                Token::Key(key) => {
                    field = rules::kind_of_field(&key);
                    self.changed(&key, None)
                }
                Token::String(text) => self.changed(&text, field),
                Token::Number(number) => self.changed(number, field),
            };
            Some((at, serde_json::Value::String(masked?).to_string()))
        });
        splice(json, edits)
    }

    /// `field` is what the value's key says it is, as with `"password"`.
    fn changed(&mut self, value: &str, field: Option<&'a str>) -> Option<String> {
        if let Some(kind) = field.filter(|kind| rules::fits_field(kind, value)) {
            return Some(self.placeholder(kind, value));
        }
        match self.text(value) {
            Cow::Owned(masked) => Some(masked),
            Cow::Borrowed(_) => None,
        }
    }

    fn placeholder(&mut self, kind: &'a str, value: &str) -> String {
        let numbers = self.numbers.entry(kind).or_default();
        let next = numbers.len() + 1;
        format!("[{kind}_{}]", numbers.entry(rules::identity(kind, value)).or_insert(next))
    }
}

fn splice(text: &str, edits: impl Iterator<Item = (Range<usize>, String)>) -> Cow<'_, str> {
    let (mut result, mut done) = (String::new(), 0);
    for (at, replacement) in edits {
        result.push_str(&text[done..at.start]);
        result.push_str(&replacement);
        done = at.end;
    }
    if done == 0 { text.into() } else { (result + &text[done..]).into() }
}
