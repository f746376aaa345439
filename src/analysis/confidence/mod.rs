//! Whether an answer sounds sure: it is confident when it holds neither a hedge nor a refusal.

mod words;

use std::{
    ops::Range,
    sync::{LazyLock, OnceLock},
};

use itertools::Itertools;
use regex::Regex;
use serde::{Deserialize, Serialize};

use self::words::Words;
use super::json_text::{self, Token};

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Stance {
    Confident,
    Hedge,
    Refusal,
}

/// Words that make an answer a hedge or a refusal, as a byte range of it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Cue {
    pub stance: Stance,
    pub at: Range<usize>,
}

/// The built-in phrases and the user's own. It is read from `[confidence]`.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Detector {
    hedges: Vec<String>,
    refusals: Vec<String>,
    /// Phrases that carry no doubt, though they hold a hedge or a refusal.
    harmless: Vec<String>,
    #[serde(skip)]
    own: OnceLock<[Vec<String>; 3]>,
}

/// Refusals, hedges and harmless phrases.
static BUILT_IN: LazyLock<[Regex; 3]> = LazyLock::new(|| {
    [include_str!("refusals.txt"), include_str!("hedges.txt"), include_str!("harmless.txt")].map(|list| {
        let mut phrases = list.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
        Regex::new(&format!(" (?:{}) ", phrases.join("|").replace('~', "[^ .!?]+"))).expect("valid phrases")
    })
});

impl Detector {
    /// `hedged` is the data's own word on it, which wins.
    pub fn is_confident(&self, answer: &str, hedged: Option<bool>) -> bool {
        hedged.map_or_else(|| self.cues(answer).is_empty(), |hedged| !hedged)
    }

    /// An answer with both a hedge and a refusal is a refusal.
    pub fn stance(&self, answer: &str) -> Stance {
        self.cues(answer).iter().map(|cue| cue.stance).max().unwrap_or(Stance::Confident)
    }

    /// In order, and never overlapping. In a JSON answer, each string value is read as prose.
    pub fn cues(&self, answer: &str) -> Vec<Cue> {
        if !json_text::is_structure(answer) {
            return self.cues_in_prose(answer);
        }
        let mut cues = Vec::new();
        for (literal, token) in json_text::tokens(answer) {
            let Token::String(prose) = token else { continue };
            let mut from = literal.start;
            for Cue { stance, at } in self.cues_in_prose(&prose) {
                // Escapes move the words, and may spell them differently.
                let found = answer[from..literal.end].find(&prose[at.clone()]);
                let at = found.map_or(from..literal.end, |start| from + start..from + start + at.len());
                from = at.end;
                cues.push(Cue { stance, at });
            }
        }
        cues
    }

    fn cues_in_prose(&self, prose: &str) -> Vec<Cue> {
        let words = Words::of(prose);
        let mut found: Vec<(Range<usize>, Stance)> = [Stance::Refusal, Stance::Hedge]
            .into_iter()
            .enumerate()
            .flat_map(|(list, stance)| {
                self.matches(list, &words.text).into_iter().map(move |at| (at, stance))
            })
            .collect();
        if found.is_empty() {
            return Vec::new();
        }
        let mut is_harmless = vec![false; words.text.len()];
        self.matches(2, &words.text).into_iter().for_each(|at| is_harmless[at].fill(true));
        found.retain(|(at, _)| !is_harmless[at.clone()].contains(&true));
        found.sort_by_key(|(at, _)| at.start);
        let mut cues: Vec<Cue> =
            found.into_iter().map(|(at, stance)| Cue { stance, at: words.source(at) }).collect();
        cues.dedup_by(|next, kept| {
            let overlaps = next.at.start < kept.at.end;
            if overlaps {
                *kept = Cue {
                    stance: kept.stance.max(next.stance),
                    at: kept.at.start..kept.at.end.max(next.at.end),
                };
            }
            overlaps
        });
        cues
    }

    /// Where the phrases of one list stand, without the spaces around them.
    fn matches(&self, list: usize, words: &str) -> Vec<Range<usize>> {
        let own = self.own.get_or_init(|| {
            [&self.refusals, &self.hedges, &self.harmless].map(|phrases| {
                phrases.iter().map(|phrase| Words::of(phrase).text).filter(|words| words.len() > 1).collect()
            })
        });
        // Neighbouring phrases share the space between them.
        let first = BUILT_IN[list].find(words);
        let built_in = std::iter::successors(first, |last| BUILT_IN[list].find_at(words, last.end() - 1));
        let own = own[list]
            .iter()
            .flat_map(|phrase| words.match_indices(phrase).map(|(at, found)| at..at + found.len()));
        built_in.map(|found| found.range()).chain(own).map(|at| at.start + 1..at.end - 1).collect()
    }
}
