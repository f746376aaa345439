//! Verdicts, yes and no, tags and column names, however they are spelled.

use std::cell::Cell;

use itertools::Itertools;
use xxhash_rust::xxh3::xxh3_64;

use super::{Dialect, Raw};
use crate::{
    Error, Result,
    import::limits,
    model::{Name, Verdict},
};

/// What a value could say about an attempt.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Mark {
    /// Empty, or "not applicable".
    Blank,
    /// A word that can only be a verdict.
    Spelled(Verdict),
    /// True or false, of anything.
    Flag(bool),
    Number(f64),
}

impl Mark {
    fn of_word(word: &str) -> Option<Self> {
        let word = word.trim_end_matches(['.', '!', '\u{fe0f}']);
        let mut buffer = [0; 16];
        let lower = buffer.get_mut(..word.len())?;
        lower.copy_from_slice(word.as_bytes());
        lower.make_ascii_lowercase();
        Some(match std::str::from_utf8(lower).ok()? {
            "pass" | "passed" | "correct" | "✓" | "✔" | "✅" | "☑" => Self::Spelled(Verdict::Pass),
            "fail" | "failed" | "incorrect" | "wrong" | "✗" | "✘" | "❌" | "✖" | "✕" | "×" => {
                Self::Spelled(Verdict::Fail)
            }
            "error" | "errored" | "err" | "timeout" | "#value" | "#div/0" | "#ref" | "#num" | "#name?" => {
                Self::Spelled(Verdict::Error)
            }
            "true" | "t" | "yes" | "y" | "ok" | "success" | "wahr" | "vrai" | "verdadero" | "ja" | "oui"
            | "👍" => Self::Flag(true),
            "false" | "f" | "no" | "n" | "failure" | "falsch" | "faux" | "falso" | "nein" | "non" | "👎" => {
                Self::Flag(false)
            }
            "" | "-" | "–" | "—" | "n/a" | "na" | "#n/a" | "<na>" | "nat" | "none" | "null" | "\\n"
            | "skip" | "skipped" | "pending" | "unscored" => Self::Blank,
            _ => return None,
        })
    }

    /// For a value that can only be true or false: 1 and 0 count.
    pub fn truth(self) -> Option<bool> {
        match self {
            Self::Flag(true) | Self::Spelled(Verdict::Pass) | Self::Number(1.0) => Some(true),
            Self::Flag(false) | Self::Spelled(Verdict::Fail) | Self::Number(0.0) => Some(false),
            _ => None,
        }
    }
}

impl Raw<'_> {
    /// `None` for any other text.
    #[inline]
    pub fn mark(self, dialect: Dialect) -> Result<Option<Mark>> {
        match self {
            Self::Absent => Ok(Some(Mark::Blank)),
            Self::Json("\"PASS\"") => Ok(Some(Mark::Spelled(Verdict::Pass))),
            _ => self.spelled_mark(dialect),
        }
    }

    fn spelled_mark(self, dialect: Dialect) -> Result<Option<Mark>> {
        match self.short_text() {
            None => Ok(None),
            Some(text) if let Some(mark) = Mark::of_word(&text) => Ok(Some(mark)),
            Some(_) => Ok(self.as_number(dialect)?.map(Mark::Number)),
        }
    }

    /// Blank, or a word such as `n/a`, `null` or `NaN`.
    pub fn says_nothing(self) -> bool {
        let nothing =
            |text: &str| text.eq_ignore_ascii_case("nan") || Mark::of_word(text) == Some(Mark::Blank);
        self.is_absent() || self.short_text().is_some_and(|text| nothing(&text))
    }

    pub fn verdict(self, dialect: Dialect) -> Result<Option<Verdict>> {
        match self.mark(dialect)? {
            Some(Mark::Blank) => Ok(None),
            Some(Mark::Spelled(verdict)) => Ok(Some(verdict)),
            Some(Mark::Number(number)) if number.is_nan() => Ok(Some(Verdict::Error)),
            Some(mark) if let Some(passed) = mark.truth() => Ok(Some(Verdict::of(passed))),
            _ => Err(self.not_a_verdict()),
        }
    }

    pub fn not_a_verdict(self) -> Error {
        Error::new(format!("{} is not a verdict", quoted(self)))
            .hint("Write PASS, FAIL or ERROR there, or leave it empty.")
    }

    pub fn boolean(self) -> Result<Option<bool>> {
        if self.is_absent() {
            return Ok(None);
        }
        match self.mark(Dialect::default()).ok().flatten().and_then(Mark::truth) {
            None if !self.says_nothing() => {
                Err(Error::new(format!("{} is neither true nor false", quoted(self)))
                    .hint("Write true or false there, or leave it empty."))
            }
            truth => Ok(truth),
        }
    }

    /// A list, an object (as `key:value`), or one cell with commas, semicolons, bars or lines. Each once.
    pub fn tags(self) -> Result<Vec<Name>> {
        let tags: Vec<Name> = match self.structure().as_deref().map(Raw::Json) {
            Some(object) if object.is_object() => {
                let pairs =
                    object.members().filter_map(|(key, value)| Some(format!("{key}:{}", value.word()?)));
                pairs.map(|tag| name(&tag)).try_collect()?
            }
            Some(list) => list.items().filter_map(Raw::word).map(|tag| name(&tag)).try_collect()?,
            None if self.says_nothing() => Vec::new(),
            None => {
                let cell = self.text().unwrap_or_default();
                let tags =
                    cell.trim().trim_start_matches('[').trim_end_matches(']').split([',', ';', '|', '\n']);
                tags.map(str::trim).filter(|tag| !tag.is_empty()).map(name).try_collect()?
            }
        };
        let is_new = |index: usize| !tags[..index].contains(&tags[index]);
        let are_few_and_distinct = tags.len() <= 16 && (0..tags.len()).all(is_new);
        Ok(if are_few_and_distinct { tags } else { tags.into_iter().unique().collect() })
    }

    /// An id, a criterion or another short name.
    pub fn name(self) -> Result<Option<Name>> {
        self.word().map(|word| name(&word)).transpose()
    }
}

/// Names are kept for the life of the process, so their length has a limit.
pub fn name(text: &str) -> Result<Name> {
    if text.len() > limits::NAME_BYTES {
        let message = format!(
            "{} is over the limit of {} bytes for a name",
            quoted(Raw::Text(text)),
            limits::NAME_BYTES
        );
        return Err(Error::new(message).hint("Shorten it, or name another column with --map FIELD=COLUMN."));
    }
    thread_local! {
        /// Criteria and tags recur in every row, and the table of all names is behind a lock.
        static RECENT: [Cell<Option<Name>>; 1024] = const { [const { Cell::new(None) }; 1024] };
    }
    Ok(RECENT.with(|recent| {
        let slot = &recent[xxh3_64(text.as_bytes()) as usize % recent.len()];
        let name = slot.get().filter(|known| *known == text).unwrap_or_else(|| text.into());
        slot.set(Some(name));
        name
    }))
}

/// The start of a value, safe to print in a message.
pub fn quoted(value: Raw<'_>) -> String {
    let text = value.text().unwrap_or_default();
    let start: String = text.chars().take(40).collect();
    format!("{:?}", if start.len() < text.len() { start + "…" } else { start })
}

/// A column's name without case, spaces or punctuation, so that `Case ID`, `caseId` and `case_id` agree.
pub fn squashed(name: &str) -> String {
    let letters: String = name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect();
    if letters.is_empty() { name.trim().into() } else { letters }
}

/// The words of a column's name, in lower case.
pub fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for (before, letter) in std::iter::once(' ').chain(name.chars()).tuple_windows() {
        if before.is_lowercase() && letter.is_uppercase() {
            spaced.push(' ');
        }
        spaced.extend(letter.to_lowercase());
    }
    spaced.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(Into::into).collect()
}
