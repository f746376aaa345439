//! The fixed small subset of a golden set.

use std::{cmp::Reverse, collections::BinaryHeap};

use foldhash::HashSet;
use itertools::Itertools;
use xxhash_rust::xxh3::xxh3_64;

use crate::model::{Check, GoldenCase, Name};

pub const SMOKE_CASES: usize = 50;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Feature {
    Tag(Name),
    HardCheck(Name),
}

/// A case for every tag and every hard check, even if that takes more than [`SMOKE_CASES`], and the
/// rest by a hash of the id. `hard` names criteria that the app's thresholds make hard. The order
/// of `cases` is kept.
pub fn smoke_subset<'a>(cases: &'a [GoldenCase], app_checks: &[Check], hard: &[Name]) -> Vec<&'a GoldenCase> {
    let features_of = |case: &GoldenCase| {
        let checks =
            case.criteria(app_checks).into_iter().filter(|(name, is_hard)| *is_hard || hard.contains(name));
        let tags = case.tags.iter().copied().map(Feature::Tag);
        checks.map(|(name, _)| Feature::HardCheck(name)).chain(tags).unique().collect_vec()
    };
    let by_hash = (0..cases.len())
        .sorted_by_cached_key(|&index| xxh3_64(cases[index].case_id.as_bytes()))
        .collect_vec();
    let features = by_hash.iter().map(|&index| features_of(&cases[index])).collect_vec();

    // Greedy cover. A gain only ever falls, so it is recounted when its case comes to the top.
    let mut gains: BinaryHeap<_> = features.iter().map(Vec::len).zip((0..).map(Reverse)).collect();
    let (mut covered, mut chosen) = (HashSet::<Feature>::default(), Vec::new());
    while let Some((counted @ 1.., Reverse(rank))) = gains.pop() {
        let gain = features[rank].iter().filter(|feature| !covered.contains(*feature)).count();
        if gain == counted {
            covered.extend(&features[rank]);
            chosen.push(by_hash[rank]);
        } else {
            gains.push((gain, Reverse(rank)));
        }
    }
    let size = chosen.len().max(SMOKE_CASES);
    chosen.into_iter().chain(by_hash).unique().take(size).sorted().map(|index| &cases[index]).collect()
}
