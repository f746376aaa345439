//! Which value of a trace has which number, also when more of the trace arrives later.

use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use regex::Regex;
use xxhash_rust::xxh3::xxh3_64;

/// Each placeholder in a text: all of it, its kind and its number.
pub fn placeholders(text: &str) -> impl Iterator<Item = (&str, &str, usize)> {
    static PLACEHOLDER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\[([A-Z0-9_]+)_([0-9]{1,9})\]").expect("a valid pattern"));
    PLACEHOLDER.captures_iter(text).filter_map(|groups| {
        let (whole, [kind, number]) = groups.extract();
        Some((whole, kind, number.parse().ok()?))
    })
}

#[derive(Debug, Clone, Default)]
pub struct Numbering {
    /// Makes one value's hints differ between traces.
    salt: String,
    /// By kind and identity.
    seen: HashMap<(String, String), usize>,
    spared: HashSet<(String, String)>,
    /// From earlier arrivals, by kind and hint.
    hinted: HashMap<(String, u16), usize>,
    highest: HashMap<String, usize>,
}

impl Numbering {
    /// `hints` are from [`Numbering::hints`], of one arrival or of several.
    pub fn resume<'a>(trace_id: &str, hints: impl IntoIterator<Item = &'a str>) -> Self {
        let mut numbering = Self { salt: trace_id.into(), ..Self::default() };
        for entry in hints.into_iter().flat_map(str::split_whitespace) {
            let Some((placeholder, hint)) = entry.split_once('=') else { continue };
            if let (Some((_, kind, number)), Ok(hint)) = (placeholders(placeholder).next(), hint.parse()) {
                numbering.hinted.entry((kind.into(), hint)).or_insert(number);
                numbering.reserve(placeholder);
            }
        }
        numbering
    }

    /// What is kept of the values: 16 bits of a hash each. That tells a trace's few values apart, and
    /// fits some 15,000 phone numbers of one country, so it gives none away.
    pub fn hints(&self) -> Option<String> {
        let entry = |((kind, identity), number): (&(String, String), &usize)| {
            format!("[{kind}_{number}]={}", self.hint(identity))
        };
        (!self.seen.is_empty()).then(|| self.seen.iter().map(entry).sorted().join(" "))
    }

    fn hint(&self, identity: &str) -> u16 {
        xxh3_64(format!("{}\n{identity}", self.salt).as_bytes()) as u16
    }

    /// No new value gets a placeholder that this text holds.
    pub fn reserve(&mut self, text: &str) {
        for (_, kind, number) in placeholders(text) {
            let highest = self.highest.entry(kind.into()).or_default();
            *highest = number.max(*highest);
        }
    }

    /// `later` went on from this one.
    pub fn spare_new_in(&mut self, later: Self) {
        self.spared.extend(later.seen.into_keys().filter(|value| !self.seen.contains_key(value)));
    }

    /// `None` for a value that is spared.
    pub fn number(&mut self, kind: &str, identity: String) -> Option<usize> {
        let (hint, value) = (self.hint(&identity), (kind.to_owned(), identity));
        if let Some(&number) = self.seen.get(&value).or_else(|| self.hinted.get(&(kind.into(), hint))) {
            return Some(number);
        }
        if self.spared.contains(&value) {
            return None;
        }
        let highest = self.highest.entry(kind.into()).or_default();
        *highest += 1;
        self.seen.insert(value, *highest);
        Some(*highest)
    }
}
