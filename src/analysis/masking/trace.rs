//! Masks the texts of one trace, so that equal values get equal placeholders.

use std::{borrow::Cow, ops::Range};

use super::{Found, Masker, fields::Field, numbering::Numbering, rules};
use crate::{
    analysis::json_text::{self, Token},
    model::{AttemptText, Name, Payload, Trace},
};

#[derive(Clone)]
pub struct TraceMask<'a> {
    masker: &'a Masker,
    numbering: Numbering,
}

/// Where a value stands in one JSON object.
#[derive(Default)]
struct Place<'t> {
    /// What the object itself is.
    outer: Option<Field>,
    key: Cow<'t, str>,
    field: Option<Field>,
    /// Headers and variables are also listed as `{"name": …, "value": …}`.
    named: Option<Field>,
}

impl<'a> TraceMask<'a> {
    pub(super) fn new(masker: &'a Masker) -> Self {
        Self { masker, numbering: Numbering::default() }
    }

    /// Goes on with a trace of which these rows are stored.
    #[must_use]
    pub fn resuming(self, trace_id: &str, rows: &[Trace]) -> Self {
        let hints = rows.iter().filter_map(|row| row.placeholders.as_deref());
        let mut mask = Self { numbering: Numbering::resume(trace_id, hints), ..self };
        rows.iter().flat_map(Trace::facts).filter_map(|fact| fact.1).for_each(|text| mask.reserve(text));
        mask
    }

    /// What a later arrival needs to tell the values that were masked here from other ones.
    pub fn hints(&self) -> Option<String> {
        self.numbering.hints()
    }

    /// No new value gets a placeholder that this text holds.
    pub fn reserve(&mut self, text: &str) {
        self.numbering.reserve(text);
    }

    /// Text that is a JSON object or array stays valid JSON.
    pub fn text<'t>(&mut self, text: &'t str) -> Cow<'t, str> {
        self.reserve(text);
        self.under("", text)
    }

    pub fn string(&mut self, text: &mut String) {
        if let Cow::Owned(masked) = self.text(text) {
            *text = masked;
        }
    }

    pub fn tags(&mut self, tags: &mut [Name]) {
        for tag in tags {
            if let Cow::Owned(masked) = self.text(tag.as_str()) {
                *tag = masked.into();
            }
        }
    }

    pub fn payload(&mut self, payload: &mut Payload) {
        match payload {
            Payload::Json(json) if json_text::is_structure(json) => self.string(json),
            Payload::Text(text) => self.string(text),
            // A bare number that is masked becomes text.
            Payload::Json(scalar) => {
                if let Cow::Owned(masked) = self.text(scalar) {
                    *payload = Payload::Text(masked);
                }
            }
        }
    }

    /// From now on, those values of a right answer that have no placeholder yet are left as they are.
    pub fn spare(&mut self, answer: &Payload) {
        let mut trial = self.clone();
        trial.text(answer.as_str());
        self.numbering.spare_new_in(trial.numbering);
    }

    /// For a right answer: a value that the trace holds gets its placeholder, and any other stays.
    pub fn known_only(&mut self, payload: &mut Payload) {
        self.spare(payload);
        self.payload(payload);
    }

    /// An attempt at a case that came from production. Call it after scoring.
    pub fn attempt(&mut self, text: &mut AttemptText) {
        for (name, field) in AttemptText::FIELDS.into_iter().zip(text.fields_mut()) {
            match (name, field) {
                ("trace_id", _) | (_, None) => {}
                ("expected", Some(expected)) => self.known_only(expected),
                (_, Some(payload)) => self.payload(payload),
            }
        }
        for words in text.scores.iter_mut().flat_map(|score| score.fields_mut()).flatten() {
            self.string(words);
        }
    }

    fn under<'t>(&mut self, key: &str, text: &'t str) -> Cow<'t, str> {
        if json_text::is_structure(text) {
            return self.json(text);
        }
        let found = self.masker.find(text, key).into_iter();
        splice(
            text,
            found.filter_map(|Found { at, kind }| Some((at.clone(), self.placeholder(kind, &text[at])?))),
        )
    }

    fn json<'t>(&mut self, json: &'t str) -> Cow<'t, str> {
        let (mut place, mut around, mut edits) = (Place::default(), Vec::new(), Vec::new());
        for (at, token) in json_text::tokens(json) {
            let masked = match token {
                Token::StartOfObject => {
                    let inner = Place { outer: place.field, ..Place::default() };
                    around.push(std::mem::replace(&mut place, inner));
                    None
                }
                Token::EndOfObject => {
                    place = around.pop().unwrap_or_default();
                    None
                }
                Token::Key(key) => {
                    let masked = self.changed(&key, &Place::default());
                    place.field = Field::of(&key, place.outer).or(place.named.filter(|_| key == "value"));
                    place.key = key;
                    masked
                }
                Token::String(text) => {
                    if ["name", "key"].contains(&&*place.key) {
                        place.named = Field::named(&text);
                    }
                    self.changed(&text, &place)
                }
                Token::Number(number) => self.changed(number, &place),
            };
            edits.extend(masked.map(|masked| (at, serde_json::Value::String(masked).to_string())));
        }
        splice(json, edits.into_iter())
    }

    fn changed(&mut self, value: &str, place: &Place) -> Option<String> {
        if let Some(kind) = place.field.and_then(|field| field.kind_of(value)) {
            return self.placeholder(kind, value);
        }
        match self.under(&place.key, value) {
            Cow::Owned(masked) => Some(masked),
            Cow::Borrowed(_) => None,
        }
    }

    fn placeholder(&mut self, kind: &str, value: &str) -> Option<String> {
        let number = self.numbering.number(kind, rules::identity(kind, value))?;
        Some(format!("[{kind}_{number}]"))
    }
}

fn splice(text: &str, edits: impl Iterator<Item = (Range<usize>, String)>) -> Cow<'_, str> {
    let (mut result, mut done) = (String::new(), 0);
    for (at, replacement) in edits {
        result.push_str(&text[done..at.start]);
        result.push_str(&replacement);
        done = at.end;
    }
    if done == 0 { text.into() } else { (result + &text[done..]).into() }
}
