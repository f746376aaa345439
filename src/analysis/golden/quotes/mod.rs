//! Finds golden cases' inputs, or passages of them, in other text of any length.

mod passages;
pub mod words;

use std::io::{self, Read};

use foldhash::HashMap;
use indexmap::IndexMap;
use itertools::Itertools;
use passages::{Input, Sharing};
use rayon::prelude::*;
use words::{Word, Words};

use crate::model::{GoldenCase, Name, NameMap, case_order};

/// Fewer words than this turn up anywhere, so they prove nothing.
pub const FEWEST_WORDS: usize = 3;
const BASE: u64 = 0xd6e8_feb8_6659_fd93;
const BUFFER_BYTES: usize = 256 << 10;

/// Where a text quotes a case: all of its input if it does that anywhere, else the first passage.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Quote {
    pub case_id: Name,
    pub is_whole: bool,
    /// From 1.
    pub line: u64,
}

#[derive(Default)]
pub struct QuoteFinder {
    /// By a hash of their words: the cases that they give away, and whether as a whole.
    phrases: HashMap<u64, Vec<(Name, bool)>>,
    /// The lengths of the phrases that end in each run of [`FEWEST_WORDS`].
    endings: HashMap<u64, Vec<usize>>,
    /// A bit for each ending, which spares most words a look-up.
    sieve: Vec<u64>,
    /// Of [`BASE`], up to the longest phrase.
    powers: Vec<u64>,
    /// The wanted cases whose input is missing, or too short to look for.
    pub unsearchable: Vec<Name>,
}

/// A polynomial, so that the hash of any stretch of a stream follows from two running hashes.
fn phrase_hash(words: &[u64]) -> u64 {
    words.iter().fold(0, |hash, &word| extended(hash, word))
}

fn extended(hash: u64, word: u64) -> u64 {
    hash.wrapping_mul(BASE).wrapping_add(word)
}

impl QuoteFinder {
    /// Looks for those of `cases` that are `wanted`. The others show what is mere boilerplate.
    pub fn new(cases: &[GoldenCase], wanted: impl Fn(&GoldenCase) -> bool) -> Self {
        let read: Vec<_> = cases.par_iter().map(|case| case.input.as_ref().map(Input::of)).collect();
        let mut finder = Self::default();
        let mut inputs = IndexMap::<&Input, Vec<Name>, foldhash::fast::RandomState>::default();
        for (case, input) in cases.iter().zip(&read) {
            let id = wanted(case).then_some(case.case_id);
            match input.as_ref().filter(|input| input.text.len() >= FEWEST_WORDS) {
                Some(input) => inputs.entry(input).or_default().extend(id),
                None => finder.unsearchable.extend(id),
            }
        }
        let sought = || inputs.iter().filter(|(_, ids)| !ids.is_empty());
        let sharing = Sharing::new(sought().map(|(&input, _)| input), &inputs.keys().copied().collect_vec());
        for (input, ids) in sought() {
            let whole = [(&input.written[..], true), (&input.text[..], true)];
            let passages = sharing.passages(input).into_iter().map(|passage| (passage, false));
            whole
                .into_iter()
                .chain(passages)
                .for_each(|(phrase, is_whole)| finder.add(phrase, ids, is_whole));
        }
        let longest = finder.endings.values().flatten().copied().max().unwrap_or(FEWEST_WORDS);
        finder.powers = std::iter::successors(Some(1_u64), |power| Some(power.wrapping_mul(BASE)))
            .take(longest + 1)
            .collect();
        finder.sieve = vec![0; finder.endings.len().next_power_of_two()];
        for &ending in finder.endings.keys() {
            let (word, bit) = finder.place_in_sieve(ending);
            finder.sieve[word] |= bit;
        }
        finder
    }

    fn add(&mut self, phrase: &[u64], ids: &[Name], is_whole: bool) {
        let Some(ending) = phrase.last_chunk::<FEWEST_WORDS>() else { return };
        let lengths = self.endings.entry(phrase_hash(ending)).or_default();
        if !lengths.contains(&phrase.len()) {
            lengths.push(phrase.len());
        }
        self.phrases.entry(phrase_hash(phrase)).or_default().extend(ids.iter().map(|&id| (id, is_whole)));
    }

    fn place_in_sieve(&self, ending: u64) -> (usize, u64) {
        ((ending >> 32) as usize & (self.sieve.len() - 1), 1 << (ending >> 58))
    }

    pub fn search(&self) -> Search<'_> {
        let recent = vec![Start::default(); self.powers.len().next_power_of_two()];
        Search { finder: self, words: Words::default(), recent, seen: 0, hash: 0, found: NameMap::default() }
    }
}

/// Where a word began, and the hash of all the words before it.
#[derive(Clone, Copy, Default)]
struct Start {
    hash: u64,
    line: u64,
}

/// Its memory depends on the cases alone, however much it reads.
pub struct Search<'a> {
    finder: &'a QuoteFinder,
    words: Words,
    /// A ring, as long as the longest phrase.
    recent: Vec<Start>,
    seen: usize,
    hash: u64,
    found: NameMap<Quote>,
}

impl Search<'_> {
    pub fn read_all(&mut self, mut reader: impl Read) -> io::Result<()> {
        let mut buffer = Vec::with_capacity(BUFFER_BYTES + words::LOOKAHEAD);
        loop {
            let is_last = reader.by_ref().take(BUFFER_BYTES as u64).read_to_end(&mut buffer)? < BUFFER_BYTES;
            let taken = self.read(&buffer, is_last);
            buffer.drain(..taken);
            if is_last {
                return Ok(());
            }
        }
    }

    pub fn read_line(&mut self, text: &str) {
        self.read(text.as_bytes(), true);
        self.read(b"\n", true);
    }

    /// In order of case id.
    pub fn quotes(self) -> Vec<Quote> {
        self.found.into_values().sorted_by(|a, b| case_order(&a.case_id, &b.case_id)).collect()
    }

    fn read(&mut self, text: &[u8], is_last: bool) -> usize {
        let mut words = std::mem::take(&mut self.words);
        let taken = words.read(text, is_last, |word| self.push(word));
        self.words = words;
        taken
    }

    fn push(&mut self, word: &Word) {
        let slot = self.seen & (self.recent.len() - 1);
        self.recent[slot] = Start { hash: self.hash, line: word.line };
        (self.seen, self.hash) = (self.seen + 1, extended(self.hash, word.hash));
        let (_, ending) = self.last(FEWEST_WORDS);
        let (place, bit) = self.finder.place_in_sieve(ending);
        if self.finder.sieve[place] & bit != 0 {
            self.record(ending);
        }
    }

    /// The start and the hash of the last `length` words.
    fn last(&self, length: usize) -> (Start, u64) {
        let start = self.recent[self.seen.wrapping_sub(length) & (self.recent.len() - 1)];
        (start, self.hash.wrapping_sub(start.hash.wrapping_mul(self.finder.powers[length])))
    }

    #[cold]
    fn record(&mut self, ending: u64) {
        for &length in self.finder.endings.get(&ending).into_iter().flatten() {
            let (start, hash) = self.last(length);
            for &(case_id, is_whole) in self.finder.phrases.get(&hash).into_iter().flatten() {
                let quote = Quote { case_id, is_whole, line: start.line + 1 };
                let known = self.found.entry(case_id).or_insert(quote);
                if is_whole && !known.is_whole {
                    *known = quote;
                }
            }
        }
    }
}
