//! A diff in two stages: lines are paired first, and only lines that are alike get word marks, so
//! that a rewritten answer stays readable.

use std::time::{Duration, Instant};

use itertools::Itertools;
use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices_deadline};
use unicode_segmentation::UnicodeSegmentation;
use xxhash_rust::xxh3::xxh3_64;

use super::Paragraph;
use crate::tui::Role;

/// The share of their words that two lines must have in common.
const LIKENESS: f64 = 0.5;
/// How many lines ahead to look for a line's partner.
const LOOK_AHEAD: usize = 6;
/// Past this the diff is coarser, but still right.
const PATIENCE: Duration = Duration::from_millis(500);

type Sides<'a> = [Option<&'a str>; 2];

fn operations(before: &[&str], after: &[&str]) -> Vec<DiffOp> {
    capture_diff_slices_deadline(Algorithm::Myers, before, after, Some(Instant::now() + PATIENCE))
}

pub(super) fn align<'a>(before: &[&'a str], after: &[&'a str]) -> Vec<Sides<'a>> {
    let mut levels = Vec::with_capacity(before.len().max(after.len()));
    let (mut was_from, mut is_from) = (0, 0);
    // Blank lines match by chance, and would pull apart the paragraphs between them.
    let anchors = operations(before, after).into_iter().map(|operation| operation.as_tag_tuple()).filter(
        |(tag, was, _)| {
            *tag == DiffTag::Equal && before[was.clone()].iter().any(|line| !line.trim().is_empty())
        },
    );
    for (_, was, is) in anchors {
        pair_changed(&before[was_from..was.start], &after[is_from..is.start], &mut levels);
        (was_from, is_from) = (was.end, is.end);
        levels.extend(side_by_side(&before[was], &after[is]));
    }
    pair_changed(&before[was_from..], &after[is_from..], &mut levels);
    levels
}

fn side_by_side<'a>(before: &[&'a str], after: &[&'a str]) -> impl Iterator<Item = Sides<'a>> {
    before.iter().copied().zip_longest(after.iter().copied()).map(|both| both.left_and_right().into())
}

fn pair_changed<'a>(before: &[&'a str], after: &[&'a str], levels: &mut Vec<Sides<'a>>) {
    let [was_words, is_words] =
        [before, after].map(|lines| lines.iter().map(|line| words(line)).collect::<Vec<_>>());
    let (mut was_from, mut is_from) = (0, 0);
    for (was, words) in was_words.iter().enumerate() {
        let level = is_from + (was - was_from);
        let near = level.saturating_sub(LOOK_AHEAD).max(is_from)..after.len().min(level + LOOK_AHEAD);
        let scored = near.rev().map(|is| (is, likeness(words, &is_words[is])));
        if let Some((is, _)) = scored.filter(|one| one.1 >= LIKENESS).max_by(|a, b| a.1.total_cmp(&b.1)) {
            levels.extend(side_by_side(&before[was_from..was], &after[is_from..is]));
            levels.push([Some(before[was]), Some(after[is])]);
            (was_from, is_from) = (was + 1, is + 1);
        }
    }
    levels.extend(side_by_side(&before[was_from..], &after[is_from..]));
}

/// Sorted hashes. Outside ASCII each letter counts as a word, since many scripts have no spaces.
fn words(line: &str) -> Vec<u64> {
    let hash = |word: &str| xxh3_64(word.as_bytes());
    let in_ascii = line.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let others = line.chars().filter(|letter| !letter.is_ascii()).map(u64::from);
    in_ascii.map(hash).chain(others).sorted_unstable().collect()
}

fn likeness(a: &[u64], b: &[u64]) -> f64 {
    let shared = a.iter().merge_join_by(b, Ord::cmp).filter(|both| both.is_both()).count();
    2.0 * shared as f64 / (a.len() + b.len()).max(1) as f64
}

/// Lines of a few words are always marked: "BAD" against "GOOD" is the change that matters most.
pub(super) fn is_alike(before: &str, after: &str) -> bool {
    let (was, is) = (words(before), words(after));
    was.len().max(is.len()) <= 3 || likeness(&was, &is) >= LIKENESS
}

/// `brackets` is for screens without colour.
pub(super) fn mark_words(before: &Paragraph, after: &Paragraph, brackets: bool) -> [Paragraph; 2] {
    let tokens = [before, after].map(|side| side.text.split_word_bounds().collect::<Vec<_>>());
    let operations = operations(&tokens[0], &tokens[1]);
    let is_change = |at: usize| {
        let (tag, range, _) = operations[at].as_tag_tuple();
        // A lone space between two changes reads better as part of one change.
        tag != DiffTag::Equal || (tokens[0][range] == [" "] && at > 0 && at + 1 < operations.len())
    };
    let runs = (0..operations.len()).chunk_by(|&at| is_change(at));
    let mut sides = [Paragraph::default(), Paragraph::default()];
    for (is_changed, run) in &runs {
        let run: Vec<_> = run.map(|at| [operations[at].old_range(), operations[at].new_range()]).collect();
        for (side, (whole, role)) in [(before, Role::Removed), (after, Role::Added)].into_iter().enumerate() {
            let style = whole.styles.first().map(|whole| whole.1).unwrap_or_default();
            let words: String =
                run.iter().flat_map(|ranges| &tokens[side][ranges[side].clone()]).copied().collect();
            let so_far = std::mem::take(&mut sides[side]);
            sides[side] = match (is_changed && !words.is_empty(), brackets) {
                (false, _) => so_far.and(&words, style),
                (true, false) => so_far.and(&words, role),
                (true, true) => so_far.and(&format!("[{words}]"), role),
            };
        }
    }
    sides
}
