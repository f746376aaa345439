//! Puts failures that are alike together, so that one cause is fixed once.

use std::collections::BTreeMap;

use foldhash::HashMap;
use itertools::Itertools;
use rayon::prelude::*;

use super::terms::{Term, terms};

/// The cosine between two inputs' sets of words from which they are alike.
const ALIKE: f64 = 0.5;
/// Only the end of a long input is read, which in a conversation is the question.
const READ_BYTES: usize = 400;
/// A word that leads more groups than this tells them apart no longer, and would make grouping quadratic.
const MOST_GROUPS_A_WORD: usize = 64;
const WORDS_IN_A_NAME: usize = 3;

pub struct Failure<'a> {
    pub input: &'a str,
    /// For a structured answer, how it failed, which says more than its input does.
    pub signature: Option<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Group {
    /// `None` for the failures that are like no other.
    pub name: Option<String>,
    /// Indexes of the failures, in their order.
    pub members: Vec<usize>,
}

/// Largest first, and last of all the failures that are like no other.
pub fn group(failures: &[Failure]) -> Vec<Group> {
    let words = failures.par_iter().map(|failure| topic_words(failure.input)).collect::<Vec<_>>();
    let mut by_signature = BTreeMap::<&str, Vec<usize>>::new();
    let mut clusters: Vec<Vec<usize>> = Vec::new();
    let mut led_by = HashMap::<&str, Vec<usize>>::default();
    let mut shared = HashMap::<usize, usize>::default();
    for (index, failure) in failures.iter().enumerate() {
        if let Some(signature) = &failure.signature {
            by_signature.entry(signature).or_default().push(index);
            continue;
        }
        shared.clear();
        for &cluster in words[index].iter().filter_map(|term| led_by.get(term.stem())).flatten() {
            *shared.entry(cluster).or_default() += 1;
        }
        let likeness = |(&cluster, &shared): (&usize, &usize)| {
            (
                shared as f64 / ((words[index].len() * words[clusters[cluster][0]].len()) as f64).sqrt(),
                cluster,
            )
        };
        let nearest = shared.iter().map(likeness).max_by(|a, b| a.0.total_cmp(&b.0).then(b.1.cmp(&a.1)));
        if let Some((_, cluster)) = nearest.filter(|(likeness, _)| *likeness >= ALIKE) {
            clusters[cluster].push(index);
            continue;
        }
        for term in &words[index] {
            let led = led_by.entry(term.stem()).or_default();
            led.extend((led.len() < MOST_GROUPS_A_WORD).then_some(clusters.len()));
        }
        clusters.push(vec![index]);
    }
    let signed = by_signature.into_iter().map(|(name, members)| Group { name: Some(name.into()), members });
    let worded = clusters.into_iter().map(|members| Group { name: Some(name(&members, &words)), members });
    let (mut groups, alone): (Vec<_>, Vec<_>) =
        signed.chain(worded).partition(|group| group.members.len() > 1);
    groups.sort_by_key(|group| (std::cmp::Reverse(group.members.len()), group.members[0]));
    let members = alone.into_iter().flat_map(|group| group.members).sorted().collect_vec();
    groups.extend((!members.is_empty()).then_some(Group { name: None, members }));
    groups
}

fn topic_words(input: &str) -> Vec<Term> {
    let end = &input[input.ceil_char_boundary(input.len().saturating_sub(READ_BYTES))..];
    // A word with an underscore is a placeholder or a key.
    let telling = terms(end)
        .into_iter()
        .filter(|term| !term.is_filler() && !term.is_number() && !term.word.contains('_'));
    telling.unique_by(|term| term.stem().to_owned()).collect()
}

/// The first member's words that most of the others share, in its order.
fn name(members: &[usize], words: &[Vec<Term>]) -> String {
    let counts = members.iter().flat_map(|&member| &words[member]).map(Term::stem).counts();
    let commonest = words[members[0]].iter().sorted_by_key(|term| std::cmp::Reverse(counts[term.stem()]));
    commonest.take(WORDS_IN_A_NAME).sorted_by_key(|term| term.at.start).map(|term| &term.word).join(" ")
}
