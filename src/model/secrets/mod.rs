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
    for (name, field) in AttemptText::FIELDS.into_iter().zip(text.fields_mut()) {
        let Some(Payload::Text(value) | Payload::Json(value)) = field else { continue };
        let is_of_case = ["input", "context", "expected"].contains(&name);
        if let Cow::Owned(hidden) = without(value, if is_of_case { find_known(value) } else { find(value) }) {
            *value = hidden;
        }
    }
    text.scores.iter_mut().flat_map(|score| score.fields_mut()).flatten().for_each(hide_string);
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
