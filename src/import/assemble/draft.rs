//! An attempt as a reader first sees it. Its text is decoded only if the text is being kept.

use super::spool::{self, Stored};
use crate::{
    Error, Result,
    import::{
        source::Block,
        value::{Raw, case_id, fingerprint, spelling},
    },
    model::{Attempt, AttemptText, Mode, Name, Score, ScoreText, Time, secrets},
};

/// What one row says about its run.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct RunKey {
    /// For one of several runs that the file's layout holds.
    pub name: Option<Name>,
    pub run_id: Option<Name>,
    pub app: Option<Name>,
    pub model: Option<Name>,
    pub prompt_version: Option<Name>,
    pub commit: Option<Name>,
    pub branch: Option<Name>,
    pub dataset_version: Option<Name>,
    pub baseline_run_id: Option<Name>,
    pub mode: Option<Mode>,
    pub created_at: Option<Time>,
}

/// An attempt, and what is needed to settle its id and repeat.
#[derive(Default)]
pub(super) struct Entry {
    pub attempt: Attempt,
    pub position: u32,
    pub number: Option<u32>,
    pub title: Option<Name>,
    pub sample: Option<Name>,
    pub has_own_id: bool,
    pub has_repeat: bool,
    pub is_part: bool,
}

#[derive(Default)]
pub struct Draft {
    pub run: RunKey,
    pub attempt: Attempt,
    pub repeat: Option<u32>,
    /// A number that the tool gave the case, which tells apart cases that share an input.
    pub number: Option<u32>,
    /// A name that becomes the id if no other case has it.
    pub title: Option<Name>,
    /// It holds some of an attempt's scores, and other rows hold the rest.
    pub is_part: bool,
    /// Joins parts of which only the first says what the input was.
    pub sample: Option<Name>,
    position: usize,
    has_own_id: bool,
    scores: Vec<Score>,
    text: Option<Box<AttemptText>>,
}

impl Draft {
    /// Says which case this is. `context` is what was supplied with it, never what was retrieved.
    pub fn case(&mut self, id: Raw<'_>, input: Raw<'_>, context: Raw<'_>, expected: Raw<'_>) -> Result<()> {
        self.attempt.input_hash = fingerprint(input);
        self.attempt.expected_hash = fingerprint(expected);
        self.attempt.spelling_hash = spelling([input, expected]);
        let id = id.name()?;
        self.has_own_id = id.is_some();
        self.attempt.case_id = match id {
            Some(id) => id,
            None if input.is_absent() && context.is_absent() => {
                return Err(Error::new("this record has neither a case_id nor an input")
                    .hint("Fill one in, or remove the record. Cases are never paired by position."));
            }
            None => case_id(self.attempt.input_hash, context),
        };
        self.text(|text| {
            (text.input, text.context, text.expected) =
                (input.payload(), context.payload(), expected.payload())
        });
        Ok(())
    }

    pub fn text(&mut self, fill: impl FnOnce(&mut AttemptText)) {
        if let Some(text) = &mut self.text {
            fill(text);
        }
    }

    pub fn score(&mut self, score: Score, text: impl FnOnce() -> ScoreText) {
        self.scores.push(score);
        self.text(|all| all.scores.push(text()));
    }

    pub fn has_verdicts(&self) -> bool {
        self.scores.iter().any(|score| score.verdict.is_some() || matches!(score.value, Some(0.0 | 1.0)))
    }

    pub fn fail(&mut self, error: Raw<'_>) {
        self.attempt.app_failed = true;
        self.text(|text| text.error = error.payload());
    }
}

/// The drafts of one block.
pub struct Batch {
    keeps_text: bool,
    pub(super) drafts: Vec<(RunKey, Entry, Stored)>,
    pub(super) text: Vec<u8>,
}

impl Batch {
    pub(super) fn new(keeps_text: bool, block: &Block) -> Self {
        let text = Vec::with_capacity(if keeps_text { block.size() } else { 0 });
        Self { keeps_text, drafts: Vec::with_capacity(block.len()), text }
    }

    /// `position` is the line, row or item.
    pub fn draft(&self, position: usize) -> Draft {
        Draft { position, text: self.keeps_text.then(Box::default), ..Draft::default() }
    }

    pub fn push(&mut self, draft: Draft) {
        let Draft {
            run,
            attempt,
            repeat,
            number,
            title,
            sample,
            is_part,
            position,
            has_own_id,
            scores,
            text,
        } = draft;
        let stored = text
            .map(|mut text| {
                secrets::hide_in(&mut text);
                spool::encode(&text, &mut self.text)
            })
            .unwrap_or_default();
        let attempt = Attempt { repeat: repeat.unwrap_or(0), scores: scores.as_slice().into(), ..attempt };
        let (position, has_repeat) = (position as u32, repeat.is_some());
        self.drafts.push((
            run,
            Entry { attempt, position, number, title, sample, has_own_id, has_repeat, is_part },
            stored,
        ));
    }
}
