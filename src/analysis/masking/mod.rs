//! Replaces personal data with placeholders such as `[EMAIL_1]`. docs/privacy.md lists what is found.

mod fields;
mod measures;
mod numbering;
mod records;
mod rules;
mod spelling;
mod trace;
mod verdicts;

use std::{collections::BTreeMap, ops::Range};

pub use records::{Masked, Personal};
use regex::Regex;
use serde::Deserialize;
pub use trace::TraceMask;
pub use verdicts::{CHANGED_REASON, could_change, has_unknown_placeholder};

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
        TraceMask::new(self)
    }

    /// A text that stands alone, such as a note.
    pub fn text(&self, text: &str) -> String {
        self.trace().text(text).into_owned()
    }

    pub fn is_personal(&self, text: &str) -> bool {
        !self.find(text, "").is_empty()
    }

    /// Stricter than [`Masker::is_personal`], since a trace id is often a long number by chance.
    pub fn is_personal_trace_id(&self, id: &str) -> bool {
        // Most ids are a word or a UUID, and every row has one.
        if self.patterns.is_empty() && id.contains(char::is_lowercase) && !id.contains(['@', '+', '%']) {
            return false;
        }
        let is_number = id.bytes().all(|byte| byte.is_ascii_digit());
        self.find(id, "").into_iter().any(|Found { at, kind }| {
            let is_sure =
                kind == rules::EMAIL || !rules::KINDS.contains(&kind) || id[at.start..].starts_with('+');
            is_sure || at.len() == id.len() && !is_number
        })
    }

    /// In order. Finds that overlap are joined, so that no part of either is left.
    fn find(&self, text: &str, key: &str) -> Vec<Found<'_>> {
        let mut all = rules::find(text, key);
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
