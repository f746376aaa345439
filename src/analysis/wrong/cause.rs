//! Suggests why an answer was wrong, from where the context holds the expected value and the answer's claim.

use std::ops::Range;

use itertools::Itertools;
use serde_json::Value;

use super::terms::{Term, coverage, terms, topic};
use crate::model::{Cause, Payload};

/// A passage is about the question from this share of the question's words.
const ON_TOPIC: f64 = 0.34;
/// One text is nearly all in another from this share of its words.
const MOSTLY: f64 = 0.66;
/// Two passages state the same thing from this share of words.
const SAME_SUBJECT: f64 = 0.5;
/// An answer or expected value of at most this many words is a fact as a whole.
const SHORT: usize = 4;
/// From this many words that come from nowhere, an answer makes a claim of its own.
const OWN_CLAIM: usize = 3;
const MOST_FACTS: usize = 16;
/// Of a longer text, only the start is searched.
const READ_BYTES: usize = 256 << 10;

pub struct Answer<'a> {
    pub input: &'a str,
    pub output: &'a str,
    pub expected: Option<&'a Payload>,
    /// As [`readable`] gives it. `None` when the app was given and retrieved nothing.
    pub context: Option<&'a str>,
    /// A judge failed it, or another check passed it: it may have failed for what it says besides.
    pub is_read_in_full: bool,
}

#[derive(Debug, Clone, PartialEq, serde::Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Evidence {
    AnswerHoldsExpected,
    NoContext,
    NothingRetrieved,
    /// A structured verdict is reasoned from the context, not found in it.
    Assessment,
    ContextHoldsExpected {
        expected: String,
    },
    ContextHoldsBoth {
        expected: String,
        claim: String,
    },
    ContextHoldsClaim {
        claim: String,
    },
    ContextLacksExpected,
    ContextOffTopic,
    /// The answer repeats the context, which is about the question, or only touches on it.
    AnswerRepeatsContext,
    AnswerRepeatsNearMiss,
    ContextLacksClaim,
}

impl Evidence {
    pub fn cause(&self) -> Cause {
        match self {
            Self::AnswerHoldsExpected => Cause::Eval,
            Self::NothingRetrieved
            | Self::ContextLacksExpected
            | Self::ContextOffTopic
            | Self::AnswerRepeatsNearMiss => Cause::Retrieval,
            Self::ContextHoldsBoth { .. } | Self::ContextHoldsClaim { .. } | Self::AnswerRepeatsContext => {
                Cause::Data
            }
            Self::NoContext
            | Self::Assessment
            | Self::ContextHoldsExpected { .. }
            | Self::ContextLacksClaim => Cause::PromptOrModel,
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Diagnosis {
    pub evidence: Evidence,
    /// Byte ranges of the context that hold the expected value, and the answer's own claim.
    pub expected_at: Vec<Range<usize>>,
    pub claim_at: Vec<Range<usize>>,
}

/// A structure as lines of text, without JSON's quotes and escapes. Ranges refer to this form.
pub fn readable(payload: &Payload) -> String {
    fn lines(key: &str, value: &Value, text: &mut String) {
        match value {
            Value::Object(fields) => fields.iter().for_each(|(key, value)| lines(key, value, text)),
            Value::Array(items) => items.iter().for_each(|item| lines(key, item, text)),
            Value::Null => {}
            leaf => {
                let leaf = leaf.as_str().map_or_else(|| leaf.to_string(), Into::into);
                *text += &if key.is_empty() { format!("{leaf}\n") } else { format!("{key}: {leaf}\n") };
            }
        }
    }
    let Some(structure) = payload.small_structure() else { return payload.as_str().into() };
    let mut text = String::new();
    lines("", &structure, &mut text);
    text.trim_end().into()
}

pub fn diagnose(answer: &Answer) -> Diagnosis {
    let [question, output, context] =
        [answer.input, answer.output, answer.context.unwrap_or_default()].map(Passage::of);
    let alternatives = match answer.expected.map(|expected| (expected, expected.small_structure())) {
        None => Vec::new(),
        Some((expected, None)) if !Payload::is_structure(expected.as_str()) => {
            vec![expected.as_str().to_owned()]
        }
        Some((_, Some(Value::Array(items)))) if items.iter().all(Value::is_string) => {
            items.iter().filter_map(Value::as_str).take(MOST_FACTS).map(Into::into).collect()
        }
        Some(_) => {
            return Diagnosis { evidence: Evidence::Assessment, expected_at: vec![], claim_at: vec![] };
        }
    };
    let expected = alternatives.iter().map(|text| Passage::of(text)).collect_vec();
    let expected_at = expected
        .iter()
        .map(|own| context.holds(own, &question))
        .find(|at| !at.is_empty())
        .unwrap_or_default();
    let is_new = |fact: &&[Term]| expected.iter().all(|own| own.find(fact).is_empty());
    let claims = output.facts(&question).into_iter().filter(is_new).collect_vec();
    let asked = topic(&question.terms);
    let is_relevant = |at: &Range<usize>| {
        let around = context.topic_around(at);
        match expected_at.first() {
            Some(other) => coverage(&context.topic_around(other), &around) >= SAME_SUBJECT,
            None => coverage(&asked, &around) >= ON_TOPIC,
        }
    };
    let claim_at = claims.iter().flat_map(|fact| context.find(fact)).filter(is_relevant).collect_vec();
    let quote = |at: &[Range<usize>]| at.first().map(|at| context.text[at.clone()].to_owned());
    let known = topic(&context.terms);
    let fit = coverage(&asked, &known);
    let is_repeated = || {
        coverage(&topic(&output.terms), &known) >= MOSTLY
            && claims.iter().all(|fact| !fact[0].is_number() || !context.find(fact).is_empty())
    };
    let says_more = || {
        let given: foldhash::HashSet<_> = expected.iter().flat_map(|own| topic(&own.terms)).collect();
        let is_own = |word: &&str| ![&asked, &known, &given].iter().any(|words| words.contains(word));
        answer.is_read_in_full && topic(&output.terms).into_iter().filter(is_own).count() >= OWN_CLAIM
    };

    let evidence = match (quote(&expected_at), quote(&claim_at)) {
        _ if expected.iter().any(|own| output.agrees_with(own, &claims)) && !says_more() => {
            Evidence::AnswerHoldsExpected
        }
        _ if answer.context.is_none() => Evidence::NoContext,
        _ if context.terms.is_empty() => Evidence::NothingRetrieved,
        _ if crate::analysis::json_text::is_structure(answer.output) && expected.is_empty() => {
            Evidence::Assessment
        }
        (Some(expected), Some(claim)) => Evidence::ContextHoldsBoth { expected, claim },
        (Some(expected), None) => Evidence::ContextHoldsExpected { expected },
        (None, Some(claim)) => Evidence::ContextHoldsClaim { claim },
        (None, None) if !expected.is_empty() => Evidence::ContextLacksExpected,
        (None, None) if fit < ON_TOPIC => Evidence::ContextOffTopic,
        (None, None) if is_repeated() && fit >= MOSTLY => Evidence::AnswerRepeatsContext,
        (None, None) if is_repeated() => Evidence::AnswerRepeatsNearMiss,
        (None, None) => Evidence::ContextLacksClaim,
    };
    Diagnosis { evidence, expected_at, claim_at }
}

struct Passage<'a> {
    text: &'a str,
    terms: Vec<Term>,
}

impl<'a> Passage<'a> {
    fn of(text: &'a str) -> Self {
        Self { text, terms: terms(&text[..text.floor_char_boundary(READ_BYTES)]) }
    }

    fn find(&self, words: &[Term]) -> Vec<Range<usize>> {
        let is_same = |window: &&[Term]| window.iter().map(Term::stem).eq(words.iter().map(Term::stem));
        let found = self.terms.windows(words.len().max(1)).filter(is_same).take(MOST_FACTS);
        found.map(|window| window[0].at.start..window[window.len() - 1].at.end).collect()
    }

    /// Where this holds the other's very words, or else every one of its facts.
    fn holds(&self, other: &Self, question: &Self) -> Vec<Range<usize>> {
        let whole = self.find(&other.terms);
        if !whole.is_empty() {
            return whole;
        }
        let each = other.facts(question).into_iter().map(|fact| self.find(fact)).collect_vec();
        if each.iter().any(Vec::is_empty) { Vec::new() } else { each.concat() }
    }

    /// It says what was expected, denies nothing and states no other number.
    fn agrees_with(&self, expected: &Self, claims: &[&[Term]]) -> bool {
        let denies = |own: &Self| {
            let is_denial = |word: &str| {
                ["no", "not", "never", "cannot", "nunca"].contains(&word)
                    || word.ends_with("n't")
                    || word.ends_with("n’t")
            };
            own.terms.iter().any(|term| is_denial(&term.word))
        };
        !self.find(&expected.terms).is_empty()
            && denies(self) == denies(expected)
            && !claims.iter().any(|fact| fact[0].is_number())
    }

    /// What it states beyond the question: its numbers with their units, else its names, else all of a short text.
    fn facts(&self, question: &Self) -> Vec<&[Term]> {
        let with_unit = |index: usize| {
            let is_unit = |next: &Term| {
                !next.is_filler()
                    && !next.is_number()
                    && matches!(&self.text[self.terms[index].at.end..next.at.start], " " | "-")
            };
            &self.terms[index..=index + usize::from(self.terms.get(index + 1).is_some_and(is_unit))]
        };
        let numbers = self.terms.iter().positions(Term::is_number).map(with_unit).collect_vec();
        let is_name = |term: &Term| {
            let before = self.text[..term.at.start].trim_end_matches(' ');
            self.text[term.at.clone()].starts_with(char::is_uppercase)
                && !term.is_filler()
                && !(before.is_empty() || before.ends_with(['.', '!', '?', '\n', '[']))
        };
        let whole =
            (1..=SHORT).contains(&self.terms.len()).then_some(&self.terms[..]).into_iter().collect_vec();
        let names = self
            .terms
            .chunk_by(|a, b| is_name(a) && is_name(b))
            .filter(|words| is_name(&words[0]))
            .collect_vec();
        let new = |facts: Vec<_>| {
            facts
                .into_iter()
                .take(MOST_FACTS)
                .filter(|fact: &&[Term]| question.find(fact).is_empty())
                .collect_vec()
        };
        [numbers, whole, names].into_iter().map(new).find(|facts| !facts.is_empty()).unwrap_or_default()
    }

    /// What the sentence at this place is about.
    fn topic_around(&self, at: &Range<usize>) -> foldhash::HashSet<&str> {
        let is_break = |pair: &[Term]| {
            let between = &self.text[pair[0].at.end..pair[1].at.start];
            between.contains(['\n', '!', '?']) || between.contains(". ")
        };
        let index = self.terms.partition_point(|term| term.at.start < at.start);
        let start = self.terms[..=index].windows(2).rposition(is_break).map_or(0, |before| before + 1);
        let end = self.terms[index..]
            .windows(2)
            .position(is_break)
            .map_or(self.terms.len(), |last| index + last + 1);
        topic(&self.terms[start..end])
    }
}
