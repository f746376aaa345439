//! Chooses which stretches of a case's input give it away. What several cases share, such as a
//! system prompt or a script, gives none of them away.

use foldhash::HashMap;
use itertools::Itertools;
use rayon::prelude::*;
use serde_json::Value;

use super::{phrase_hash, words};
use crate::model::Payload;

/// A passage is [`BLOCKS`] blocks in a row: some quotes of 24 words hold one, and any of 29. A single
/// sentence would recur in a large corpus by chance.
const BLOCK_WORDS: usize = 6;
const BLOCKS: usize = 4;
/// A string of a structured input is a quote by itself from this length.
const LONG_PART_WORDS: usize = 12;

/// One input as words.
#[derive(PartialEq, Eq, Hash)]
pub struct Input {
    /// As it is written, with its keys if it is structured.
    pub written: Vec<u64>,
    /// Each string in it. Plain text has one.
    parts: Vec<Vec<u64>>,
    /// Those strings, one after the other.
    pub text: Vec<u64>,
}

impl Input {
    pub fn of(input: &Payload) -> Self {
        fn strings(value: &Value) -> Vec<Vec<u64>> {
            match value {
                Value::String(text) => vec![words::hashes(text)],
                Value::Array(items) => items.iter().flat_map(strings).collect(),
                Value::Object(members) => members.values().flat_map(strings).collect(),
                Value::Number(number) => vec![words::hashes(&number.to_string())],
                _ => Vec::new(),
            }
        }
        let written = words::hashes(input.as_str());
        let parts = input.structure().map_or_else(|| vec![written.clone()], |value| strings(&value));
        Self { written, text: parts.concat(), parts }
    }
}

/// In how many inputs each phrase of interest stands.
pub struct Sharing {
    counts: HashMap<u64, usize>,
}

impl Sharing {
    /// The phrases of `wanted` are counted among `all`, which are distinct and include them.
    pub fn new<'a>(wanted: impl Iterator<Item = &'a Input>, all: &[&Input]) -> Self {
        let phrases = |input: &'a Input| {
            input.text.chunks_exact(BLOCK_WORDS).chain(input.parts.iter().map(Vec::as_slice))
        };
        let mut counts: HashMap<_, _> =
            wanted.flat_map(phrases).map(|phrase| (phrase_hash(phrase), 0)).collect();
        let found_in = |input: &&Input| {
            let phrases = input.text.windows(BLOCK_WORDS).chain(input.parts.iter().map(Vec::as_slice));
            phrases
                .map(phrase_hash)
                .filter(|hash| counts.contains_key(hash))
                .sorted_unstable()
                .dedup()
                .collect_vec()
        };
        for hash in all.par_iter().flat_map_iter(found_in).collect::<Vec<_>>() {
            *counts.entry(hash).or_default() += 1;
        }
        Self { counts }
    }

    fn is_own(&self, phrase: &[u64]) -> bool {
        self.counts.get(&phrase_hash(phrase)) == Some(&1)
    }

    /// Stretches of which most is this input's alone, and its telling strings.
    pub fn passages<'a>(&self, input: &'a Input) -> Vec<&'a [u64]> {
        let own = input.text.chunks_exact(BLOCK_WORDS).map(|phrase| self.is_own(phrase)).collect_vec();
        let starts = own.windows(BLOCKS).positions(|own| 2 * own.iter().filter(|&&own| own).count() > BLOCKS);
        let stretches = starts.map(|start| &input.text[start * BLOCK_WORDS..(start + BLOCKS) * BLOCK_WORDS]);

        let own_parts = input.parts.iter().map(Vec::as_slice).filter(|part| self.is_own(part)).collect_vec();
        let own_words: usize = own_parts.iter().map(|part| part.len()).sum();
        let telling =
            own_parts.into_iter().filter(|part| part.len() >= LONG_PART_WORDS || 2 * part.len() > own_words);
        stretches.chain(telling).collect()
    }
}
