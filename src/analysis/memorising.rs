//! Finds where a prompt repeats golden cases instead of stating a rule.

use std::{cmp::Reverse, ops::Range};

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use rayon::prelude::*;
use serde_json::Value;

use super::golden::quotes::{
    FEWEST_WORDS,
    words::{Word, Words, hashes},
};
use crate::model::{Name, Payload};

/// So many words in a row are a quote wherever they stand in a case.
const RUN_WORDS: usize = 8;
/// A whole sentence is one from this length, and a whole input from [`FEWEST_WORDS`].
const SENTENCE_WORDS: usize = 6;
/// Wording that over half of the cases share is their script, once they are this many.
const FEWEST_FOR_A_SCRIPT: usize = 5;

#[derive(Debug, Clone, Default)]
pub struct CaseText {
    pub case_id: Name,
    pub is_heldout: bool,
    pub input: Option<Payload>,
    pub expected: Option<Payload>,
    pub context: Option<Payload>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Passage {
    pub case_id: Name,
    /// Some of it is in held-out cases alone.
    pub is_heldout: bool,
    /// It is the case's id, and not its text.
    pub is_id: bool,
    /// From 1.
    pub line: usize,
    pub bytes: Range<usize>,
    /// How many cases have its rarest phrase.
    holders: usize,
}

/// The passages of `text` that quote or name a case, in order. What `allowed` says does not count.
pub fn passages(text: &str, allowed: &str, cases: &[CaseText]) -> Vec<Passage> {
    let mut words = Vec::<Word>::new();
    Words::default().read(text.as_bytes(), true, |word| words.push(word.clone()));
    let (said, allowed) = (words.iter().map(|word| word.hash).collect_vec(), hashes(allowed));
    let allowed: HashSet<&[u64]> = phrases(&allowed).map(|(_, phrase)| phrase).collect();
    let mut places = HashMap::<&[u64], Vec<usize>>::default();
    for (start, phrase) in phrases(&said).filter(|(_, phrase)| !allowed.contains(phrase)) {
        places.entry(phrase).or_default().push(start);
    }

    let in_case = |case| {
        let mut found = HashSet::default();
        telling_phrases(case, |phrase, is_id| {
            found.extend(places.get_key_value(phrase).map(|(&known, _)| (known, is_id)))
        });
        found.into_iter().map(move |phrase| (phrase, case))
    };
    let holders = cases.par_iter().flat_map_iter(in_case).collect::<Vec<_>>().into_iter().into_group_map();
    let count = |cases: &mut dyn Iterator<Item = &CaseText>| cases.map(|case| case.case_id).unique().count();
    let script_from = (count(&mut cases.iter()) / 2 + 1).max(FEWEST_FOR_A_SCRIPT);

    let mut found = Vec::new();
    for ((phrase, is_id), holders) in holders {
        let tune = holders.iter().find(|case| !case.is_heldout);
        let sharing = count(&mut holders.iter().copied());
        if tune.is_some() && sharing >= script_from {
            continue;
        }
        found.extend(places[phrase].iter().map(|&start| Passage {
            case_id: tune.unwrap_or(&holders[0]).case_id,
            is_heldout: tune.is_none(),
            is_id,
            holders: sharing,
            line: words[start].line as usize + 1,
            bytes: words[start].bytes.start as usize..words[start + phrase.len() - 1].bytes.end as usize,
        }));
    }
    found.sort_by_key(|passage| (passage.bytes.start, passage.bytes.end, passage.is_id));
    found.into_iter().coalesce(joined).collect()
}

/// Passages that overlap become one, under a held-out case, or else the case that it fits best.
fn joined(first: Passage, next: Passage) -> Result<Passage, (Passage, Passage)> {
    if next.bytes.start >= first.bytes.end {
        return Err((first, next));
    }
    let (line, bytes) = (first.line, first.bytes.start..first.bytes.end.max(next.bytes.end));
    let weight = |passage: &Passage| (!passage.is_id, passage.is_heldout, Reverse(passage.holders));
    Ok(Passage { line, bytes, ..if weight(&next) > weight(&first) { next } else { first } })
}

/// Every stretch of up to [`RUN_WORDS`], with its start.
fn phrases(words: &[u64]) -> impl Iterator<Item = (usize, &[u64])> {
    (1..=RUN_WORDS).flat_map(|length| words.windows(length).enumerate())
}

/// `each` is told whether the phrase is the case's id.
fn telling_phrases(case: &CaseText, mut each: impl FnMut(&[u64], bool)) {
    for name in spellings_of_id(&case.case_id) {
        let words = hashes(&name);
        each(&words[..words.len().min(RUN_WORDS)], true);
    }
    let input = case.input.as_ref().map(strings).unwrap_or_default();
    let longest = input.iter().map(|text| hashes(text)).max_by_key(Vec::len).unwrap_or_default();
    if longest.len() >= FEWEST_WORDS {
        each(&longest, false);
    }
    for text in [&case.expected, &case.context].into_iter().flatten().flat_map(strings).chain(input) {
        hashes(&text).windows(RUN_WORDS).for_each(|run| each(run, false));
        let sentences = text.split(['.', '?', '!', ':', '\n']).map(hashes);
        sentences.filter(|words| words.len() >= SENTENCE_WORDS).for_each(|words| each(&words, false));
    }
}

/// An id such as `7` or `refund` is an ordinary word too, so it counts only after "case" or "id".
fn spellings_of_id(id: &str) -> Vec<String> {
    let digits = id.bytes().filter(u8::is_ascii_digit).count();
    let is_coded = digits > 0 && id.len() >= 3 && id.contains(char::is_alphabetic);
    match hashes(id).len() {
        0 => Vec::new(),
        words if is_coded || digits > 4 || words > 2 => vec![id.into()],
        _ => vec![format!("case {id}"), format!("id {id}")],
    }
}

/// A structured value's strings without its keys, which a prompt needs to describe its format.
fn strings(payload: &Payload) -> Vec<String> {
    fn within(value: Value) -> Vec<String> {
        match value {
            Value::String(text) => vec![text],
            Value::Array(items) => items.into_iter().flat_map(within).collect(),
            Value::Object(members) => members.into_values().flat_map(within).collect(),
            _ => Vec::new(),
        }
    }
    payload.structure().map_or_else(|| vec![payload.as_str().into()], within)
}
