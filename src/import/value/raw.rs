//! A value that still lies in the file's own bytes. Nothing is decoded until someone asks.

use std::borrow::Cow;

use crate::{
    import::json::{self, Children},
    model::Payload,
};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Raw<'a> {
    /// Missing, null, or an empty cell.
    #[default]
    Absent,
    /// Checked JSON text.
    Json(&'a str),
    /// A cell of a sheet.
    Text(&'a str),
}

impl<'a> Raw<'a> {
    /// No verdict, number or date is spelled longer than this.
    const SHORT: usize = 80;

    pub fn json(text: &'a str) -> Self {
        if matches!(text, "" | "null") { Self::Absent } else { Self::Json(text) }
    }

    pub fn cell(text: &'a str) -> Self {
        if text.is_empty() { Self::Absent } else { Self::Text(text) }
    }

    pub fn is_absent(self) -> bool {
        self == Self::Absent
    }

    /// Absent, or nothing but space.
    pub fn is_blank(self) -> bool {
        match self {
            Self::Absent | Self::Json("NaN") => true,
            _ => self.short_text().is_some_and(|text| text.is_empty()),
        }
    }

    #[must_use]
    pub fn or(self, other: Self) -> Self {
        if self.is_absent() { other } else { self }
    }

    pub fn is_text(self) -> bool {
        matches!(self, Self::Text(_)) || self.opens_with('"')
    }

    pub fn is_true(self) -> bool {
        self == Self::Json("true")
    }

    pub fn is_array(self) -> bool {
        self.opens_with('[')
    }

    pub fn is_object(self) -> bool {
        self.opens_with('{')
    }

    fn opens_with(self, first: char) -> bool {
        matches!(self, Self::Json(json) if json.starts_with(first))
    }

    /// A string's text, or the JSON of anything else.
    pub fn text(self) -> Option<Cow<'a, str>> {
        match self {
            Self::Absent => None,
            Self::Json(json) if json.starts_with('"') => Some(json::unescape(json)),
            Self::Json(text) | Self::Text(text) => Some(text.into()),
        }
    }

    fn trimmed(self) -> Option<Cow<'a, str>> {
        Some(match self.text()? {
            Cow::Borrowed(text) => text.trim().into(),
            Cow::Owned(text) => text.trim().to_owned().into(),
        })
    }

    pub fn short_text(self) -> Option<Cow<'a, str>> {
        let (Self::Json(text) | Self::Text(text)) = self else { return None };
        if text.len() <= Self::SHORT { self.trimmed() } else { None }
    }

    /// Text for an id or a name: trimmed, never empty, and `7` for the number `7.0`.
    pub fn word(self) -> Option<Cow<'a, str>> {
        match self {
            Self::Json("NaN") => None,
            Self::Json(json) if let Some(whole) = json.strip_suffix(".0") => Some(whole.into()),
            _ => self.trimmed().filter(|word| !word.is_empty()),
        }
    }

    pub fn payload(self) -> Option<Payload> {
        match self {
            // This is how pandas writes a missing text.
            Self::Json("NaN") => None,
            Self::Json(json) if !self.is_text() => Some(Payload::Json(json::standard(json))),
            _ => self.text().map(|text| Payload::Text(text.into_owned())),
        }
    }

    pub fn string(self) -> Option<String> {
        self.payload().map(|(Payload::Text(text) | Payload::Json(text))| text)
    }

    /// A JSON number, `NaN` included.
    pub fn float(self) -> Option<f64> {
        if let Self::Json(json) = self { json.parse().ok() } else { None }
    }

    /// The JSON of the list or object that this is, or that its text spells in JSON or Python.
    pub fn structure(self) -> Option<Cow<'a, str>> {
        let start = match self {
            Self::Absent => return None,
            Self::Json(json) if !self.is_text() => {
                return json.starts_with(['{', '[']).then_some(json.into());
            }
            Self::Json(json) => &json[1..],
            Self::Text(text) => text,
        };
        let text = start.trim_start().starts_with(['{', '[']).then(|| self.trimmed())??;
        if json::is_valid(&text) { Some(text) } else { json::from_python(&text).map(Cow::Owned) }
    }

    fn children(self, opener: char) -> Children<'a> {
        match self {
            Self::Json(json) if json.starts_with(opener) => Children::of(json),
            Self::Text(text) if text.starts_with(opener) && json::is_valid(text.trim_end()) => {
                Children::of(text)
            }
            _ => Children::default(),
        }
    }

    /// None, unless this is an array.
    pub fn items(self) -> impl Iterator<Item = Self> {
        self.children('[').map(|(_, item)| Self::json(item))
    }

    pub fn first(self) -> Self {
        self.items().next().unwrap_or_default()
    }

    /// None, unless this is an object.
    pub fn members(self) -> impl Iterator<Item = (Cow<'a, str>, Self)> {
        self.children('{').map(|(key, value)| (json::unescape(key), Self::json(value)))
    }

    pub fn get(self, key: &str) -> Self {
        self.members().find(|(name, _)| name == key).map(|(_, value)| value).unwrap_or_default()
    }

    /// Several keys in one pass.
    pub fn pick<const N: usize>(self, keys: [&str; N]) -> [Self; N] {
        Self::pick_from(self.members(), keys)
    }

    pub(in crate::import) fn pick_from<const N: usize>(
        members: impl Iterator<Item = (Cow<'a, str>, Self)>,
        keys: [&str; N],
    ) -> [Self; N] {
        let mut found = [Self::Absent; N];
        for (name, value) in members {
            if let Some(index) = keys.iter().position(|&key| key == name) {
                found[index] = value;
            }
        }
        found
    }

    /// Follows keys, and positions in arrays.
    pub fn at(self, path: &[impl AsRef<str>]) -> Self {
        path.iter().fold(self, |value, step| match step.as_ref().parse() {
            Ok(index) if let Some(item) = value.items().nth(index) => item,
            _ => value.get(step.as_ref()),
        })
    }
}

impl<'a> From<Option<&'a Payload>> for Raw<'a> {
    fn from(payload: Option<&'a Payload>) -> Self {
        match payload {
            Some(Payload::Json(json)) if json::is_valid(json) => Self::json(json),
            Some(other) => Self::Text(other.as_str()),
            None => Self::Absent,
        }
    }
}

/// Writes values into a new JSON object, leaving out absent ones.
#[derive(Default)]
pub struct JsonObject(String);

impl JsonObject {
    pub fn push(&mut self, key: &str, value: Raw<'_>) {
        let (Raw::Json(text) | Raw::Text(text)) = value else { return };
        self.0.push(if self.0.is_empty() { '{' } else { ',' });
        json::push_string(&mut self.0, key);
        self.0.push(':');
        match value {
            Raw::Text(_) => json::push_string(&mut self.0, text),
            _ => self.0.push_str(&json::standard(text)),
        }
    }

    /// `None` when it is empty.
    pub fn finish(self) -> Option<Payload> {
        (!self.0.is_empty()).then(|| Payload::Json(self.0 + "}"))
    }
}

impl<'a, K: AsRef<str>> FromIterator<(K, Raw<'a>)> for JsonObject {
    fn from_iter<I: IntoIterator<Item = (K, Raw<'a>)>>(members: I) -> Self {
        let mut object = Self::default();
        members.into_iter().for_each(|(key, value)| object.push(key.as_ref(), value));
        object
    }
}
