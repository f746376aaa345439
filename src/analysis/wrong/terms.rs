//! The words of a text that carry its meaning, for comparing texts.

use std::{ops::Range, sync::LazyLock};

use foldhash::HashSet;
use unicode_segmentation::UnicodeSegmentation;

const FILLER: &str = "a about after all also am an and any are as at be been before but by can could did do does \
    for from get had has have hello hi how i if in into is it its many me much my need of on or our please should \
    so tell than thanks that the their them then there they this to us want was we were what when where which who \
    why will with would you your al como cómo con cual cuál cuando cuándo cuánto cuántos cuántas de del donde dónde \
    el en es esta este hay hola la las lo los mi mis para por puedo que qué se si su sus tengo un una y yo";

#[derive(Debug, Clone, PartialEq)]
pub struct Term {
    /// In lower case, and a number without its thousands marks.
    pub word: String,
    pub at: Range<usize>,
}

impl Term {
    pub fn is_number(&self) -> bool {
        self.word.starts_with(|letter: char| letter.is_ascii_digit())
    }

    pub fn is_filler(&self) -> bool {
        static WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| FILLER.split_whitespace().collect());
        WORDS.contains(&*self.word)
    }

    /// "Refunds" and "refund" are one term.
    pub fn stem(&self) -> &str {
        self.word.strip_suffix('s').filter(|stem| stem.len() > 2).unwrap_or(&self.word)
    }
}

pub fn terms(text: &str) -> Vec<Term> {
    let words = text.unicode_word_indices().map(|(start, word)| {
        let mut term = Term { word: word.to_lowercase(), at: start..start + word.len() };
        if term.is_number()
            && word.split(',').skip(1).all(|group| group.find('.').unwrap_or(group.len()) == 3)
        {
            term.word.retain(|letter| letter != ',');
        }
        term
    });
    words.collect()
}

/// The stems of what a text is about.
pub fn topic(terms: &[Term]) -> HashSet<&str> {
    terms.iter().filter(|term| !term.is_filler() && !term.is_number()).map(Term::stem).collect()
}

/// How much of `part` is in `whole`, from 0 to 1.
pub fn coverage(part: &HashSet<&str>, whole: &HashSet<&str>) -> f64 {
    part.intersection(whole).count() as f64 / part.len().max(1) as f64
}
