//! Keeps secrets out of text. Every error, and every run on its way to the store, passes [`hide`].
//!
//! A secret is known by its value, which this process was given, or by a shape that nothing else has.
//! Looser guesses are for production text alone; see [`masking`](crate::analysis::masking).

mod known;
mod shapes;

use std::{borrow::Cow, collections::BTreeMap, ops::Range, sync::Arc};

use itertools::Itertools;
use known::find_known;
pub use known::{is_secret_name, looks_random, remember, remember_setting, remember_url};
use shapes::find_shapes;

use super::{AttemptText, Payload, TextSource};
use crate::Result;

pub const HIDDEN: &str = "[secret]";

/// A shorter value is too likely to be ordinary text as well.
const SHORTEST: usize = 6;
/// Development passwords that are also everyday words.
const COMMON: &[&str] = &[
    "password",
    "postgres",
    "secret",
    "default",
    "example",
    "localhost",
    "ollama",
    "testing",
    "production",
    "development",
    "disabled",
    "enabled",
];

/// Where the secrets are, in no order. They may overlap.
pub fn find(text: &str) -> Vec<Range<usize>> {
    [find_known(text), find_shapes(text)].concat()
}

pub fn holds_any(text: &str) -> bool {
    !find(text).is_empty()
}

pub fn hide(text: &str) -> Cow<'_, str> {
    without(text, find(text))
}

fn without(text: &str, secrets: Vec<Range<usize>>) -> Cow<'_, str> {
    let (mut hidden, mut done) = (String::new(), 0);
    for at in secrets.into_iter().sorted_by_key(|at| at.start) {
        if at.start >= done {
            hidden.push_str(&text[done..at.start]);
            hidden.push_str(HIDDEN);
        }
        done = done.max(at.end);
    }
    if done == 0 { text.into() } else { (hidden + &text[done..]).into() }
}

pub fn hide_string(text: &mut String) {
    if let Cow::Owned(hidden) = hide(text) {
        *text = hidden;
    }
}

/// Call it after scoring. What the case itself says may be a right answer, or be sent to the app
/// again, so there a text that merely looks like a secret is kept.
pub fn hide_in(text: &mut AttemptText) {
    let mut pieces = Vec::new();
    for (name, field) in AttemptText::FIELDS.into_iter().zip(text.fields_mut()) {
        let Some(Payload::Text(value) | Payload::Json(value)) = field else { continue };
        let is_of_case = ["input", "context", "expected"].contains(&name);
        let found = if is_of_case { find_known(value) } else { find(value) };
        pieces.extend(found.iter().flat_map(|at| pieces_of(&value[at.clone()])));
        if let Cow::Owned(hidden) = without(value, found) {
            *value = hidden;
        }
    }
    for words in text.scores.iter_mut().flat_map(|score| score.fields_mut()).flatten() {
        hide_string(words);
        // A check may have picked a part of the secret out of the answer, as `number` does.
        pieces.iter().for_each(|piece| *words = words.replace(piece, HIDDEN));
    }
}

/// Its long stretches of digits.
fn pieces_of(secret: &str) -> Vec<String> {
    secret
        .split(|letter: char| !letter.is_ascii_digit())
        .filter(|piece| piece.len() >= SHORTEST)
        .map(Into::into)
        .collect()
}

/// What a source says about a run.
pub fn hide_details(details: &mut BTreeMap<String, String>) {
    for (name, value) in details {
        if is_secret_name(name) && value.len() >= SHORTEST {
            *value = HIDDEN.into();
        }
        hide_string(value);
    }
}

/// The same texts, each as [`hide_in`] leaves it.
pub fn hidden(texts: Arc<dyn TextSource>) -> Arc<dyn TextSource> {
    struct Hidden(Arc<dyn TextSource>);

    impl TextSource for Hidden {
        fn text(&self, row: u32) -> Result<AttemptText> {
            let mut text = self.0.text(row)?;
            hide_in(&mut text);
            Ok(text)
        }
    }
    if texts.hides_secrets() { texts } else { Arc::new(Hidden(texts)) }
}
