//! Which words differ between two texts.

use std::time::{Duration, Instant};

use itertools::Itertools;
use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices_deadline};
use unicode_segmentation::UnicodeSegmentation;
use xxhash_rust::xxh3::xxh3_64;

/// The share of their words that two texts must have in common.
pub const LIKENESS: f64 = 0.5;
/// Past this the diff is coarser, but still right.
const PATIENCE: Duration = Duration::from_millis(500);

/// Never empty.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Span<'a> {
    pub text: &'a str,
    pub is_changed: bool,
}

impl<'a> Span<'a> {
    pub fn unmarked(text: &'a str) -> Vec<Self> {
        Vec::from_iter((!text.is_empty()).then_some(Self { text, is_changed: false }))
    }
}

pub fn operations(before: &[&str], after: &[&str]) -> Vec<DiffOp> {
    capture_diff_slices_deadline(Algorithm::Myers, before, after, Some(Instant::now() + PATIENCE))
}

/// Sorted hashes. Outside ASCII each letter counts as a word, since many scripts have no spaces.
pub fn words(text: &str) -> Vec<u64> {
    let hash = |word: &str| xxh3_64(word.as_bytes());
    let in_ascii = text.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let others = text.chars().filter(|letter| !letter.is_ascii()).map(u64::from);
    in_ascii.map(hash).chain(others).sorted_unstable().collect()
}

pub fn likeness(a: &[u64], b: &[u64]) -> f64 {
    let shared = a.iter().merge_join_by(b, Ord::cmp).filter(|both| both.is_both()).count();
    2.0 * shared as f64 / (a.len() + b.len()).max(1) as f64
}

/// Texts of a few words always are: "BAD" against "GOOD" is the change that matters most.
pub fn is_alike(before: &str, after: &str) -> bool {
    let (was, is) = (words(before), words(after));
    was.len().max(is.len()) <= 3 || likeness(&was, &is) >= LIKENESS
}

/// Each text whole, in spans.
pub fn changes<'a>(before: &'a str, after: &'a str) -> [Vec<Span<'a>>; 2] {
    let tokens = [before, after].map(|text| text.split_word_bounds().collect_vec());
    let operations = operations(&tokens[0], &tokens[1]);
    let is_change = |at: usize| {
        let (tag, range, _) = operations[at].as_tag_tuple();
        // A lone space between two changes reads better as part of one change.
        tag != DiffTag::Equal || (tokens[0][range] == [" "] && at > 0 && at + 1 < operations.len())
    };
    let (mut sides, mut rest) = ([Vec::new(), Vec::new()], [before, after]);
    for (is_changed, run) in &(0..operations.len()).chunk_by(|&at| is_change(at)) {
        let run = run.map(|at| [operations[at].old_range(), operations[at].new_range()]).collect_vec();
        for side in 0..2 {
            let covered = run.iter().flat_map(|ranges| &tokens[side][ranges[side].clone()]);
            let text;
            (text, rest[side]) = rest[side].split_at(covered.map(|token| token.len()).sum());
            sides[side].extend((!text.is_empty()).then_some(Span { text, is_changed }));
        }
    }
    sides
}

/// As [`changes`], but a rewritten text has no marks, which would only make it hard to read.
pub fn changes_if_alike<'a>(before: &'a str, after: &'a str) -> [Vec<Span<'a>>; 2] {
    if is_alike(before, after) { changes(before, after) } else { [before, after].map(Span::unmarked) }
}
