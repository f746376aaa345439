//! The wide text of an attempt, read only for the rows that someone looks at.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::{Value, value::RawValue};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::{Error, Result};

/// Lists show this many characters of an input.
const PREVIEW_CHARS: usize = 120;
/// Each value of a parsed structure takes some 70 bytes, and its difference from another some 200.
const MOST_VALUES: usize = 100_000;

/// A value exactly as its source gave it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Payload {
    Text(String),
    /// The JSON text of anything but a string.
    Json(String),
}

impl Payload {
    /// `None` for null.
    pub fn from_value(value: Value) -> Option<Self> {
        match value {
            Value::Null => None,
            Value::String(text) => Some(Self::Text(text)),
            other => Some(Self::Json(other.to_string())),
        }
    }

    pub fn to_value(&self) -> Value {
        match self {
            Self::Json(json) => serde_json::from_str(json).unwrap_or_else(|_| json.as_str().into()),
            Self::Text(text) => text.as_str().into(),
        }
    }

    pub fn as_str(&self) -> &str {
        let (Self::Text(text) | Self::Json(text)) = self;
        text
    }

    pub fn preview(&self) -> String {
        self.as_str().trim_start().chars().take(PREVIEW_CHARS).collect()
    }

    /// Whether a preview is as long as one can be, so that its text may go on.
    pub fn fills_preview(preview: &str) -> bool {
        preview.chars().count() >= PREVIEW_CHARS
    }

    /// Whether [`Payload::structure`] would find one. A parsed list of numbers takes some 40 times
    /// the memory of its text, and this takes none.
    pub fn is_structure(text: &str) -> bool {
        text.trim_start().starts_with(['{', '[']) && serde_json::from_str::<de::IgnoredAny>(text).is_ok()
    }

    /// The object or array that this holds, also when a model wrote it as text.
    pub fn structure(&self) -> Option<Value> {
        let text = self.as_str().trim_start();
        text.starts_with(['{', '[']).then(|| serde_json::from_str(text).ok())?
    }

    /// For showing and explaining, where a huge structure is better taken as text than parsed.
    pub fn small_structure(&self) -> Option<Value> {
        let marks = || memchr::memchr3_iter(b',', b'[', b'{', self.as_str().as_bytes());
        marks().nth(MOST_VALUES).is_none().then(|| self.structure())?
    }
}

impl Serialize for Payload {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Json(json) if let Ok(raw) = serde_json::from_str::<&RawValue>(json) => {
                raw.serialize(serializer)
            }
            _ => serializer.serialize_str(self.as_str()),
        }
    }
}

/// From JSON alone, whose spelling is kept.
impl<'de> Deserialize<'de> for Payload {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let json = Box::<RawValue>::deserialize(deserializer)?;
        if json.get().starts_with('"') {
            serde_json::from_str(json.get()).map(Self::Text).map_err(de::Error::custom)
        } else {
            Ok(Self::Json(Box::<str>::from(json).into()))
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct AttemptText {
    /// The source tool's own name or number for the case, where that is not the case id.
    pub label: Option<Payload>,
    pub input: Option<Payload>,
    /// Supplied with the case.
    pub context: Option<Payload>,
    pub expected: Option<Payload>,
    pub output: Option<Payload>,
    /// What the app retrieved by itself.
    pub retrieved: Option<Payload>,
    pub reasoning: Option<Payload>,
    pub end_state: Option<Payload>,
    /// A JSON array of [`Message`].
    pub messages: Option<Payload>,
    pub error: Option<Payload>,
    pub trace_id: Option<Payload>,
    /// A JSON object of the source's other columns.
    pub metadata: Option<Payload>,
    /// One for each of the attempt's scores, in their order.
    #[serde(skip)]
    pub scores: Vec<ScoreText>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ScoreText {
    pub expected: Option<String>,
    pub actual: Option<String>,
    pub reason: Option<String>,
    pub evidence: Option<String>,
}

/// Gives a struct of like fields their names and access by position, for storing them in a loop.
macro_rules! fields_by_position {
    ($type:ty, $value:ty, $count:literal: $($field:ident),+) => {
        impl $type {
            pub const FIELDS: [&str; $count] = [$(stringify!($field)),+];

            pub fn fields(&self) -> [&Option<$value>; $count] {
                [$(&self.$field),+]
            }

            pub fn fields_mut(&mut self) -> [&mut Option<$value>; $count] {
                [$(&mut self.$field),+]
            }
        }
    };
}

fields_by_position!(AttemptText, Payload, 12:
    label, input, context, expected, output, retrieved, reasoning, end_state, messages, error, trace_id, metadata);
fields_by_position!(ScoreText, String, 4: expected, actual, reason, evidence);

impl AttemptText {
    pub fn conversation(&self) -> Vec<Message> {
        self.messages.as_ref().and_then(|json| serde_json::from_str(json.as_str()).ok()).unwrap_or_default()
    }

    /// Stands for all of the text when two imports are compared.
    pub fn digest(&self) -> u64 {
        let own = self.fields().into_iter().map(|field| field.as_ref().map(Payload::as_str));
        let of_scores = self.scores.iter().flat_map(ScoreText::fields).map(Option::as_deref);
        own.chain(of_scores).fold(0, |seed, text| xxh3_64_with_seed(text.unwrap_or("\0").as_bytes(), seed))
    }
}

/// One turn of a conversation. `role` is `system`, `user`, `assistant` or `tool`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Message {
    pub role: String,
    pub content: String,
    /// On a tool's reply, the tool.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<ToolCall>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub name: String,
    /// JSON text.
    pub arguments: String,
}

/// Where the text of a run's attempts waits until it is stored. `row` is [`Attempt::row`](super::Attempt).
pub trait TextSource: Send + Sync {
    fn text(&self, row: u32) -> Result<AttemptText>;

    /// [`AttemptText::digest`], which a source may know without reading the text.
    fn digest(&self, row: u32) -> Result<u64> {
        Ok(self.text(row)?.digest())
    }

    /// Whether all its text has passed [`hide_in`](super::secrets::hide_in) already.
    fn hides_secrets(&self) -> bool {
        false
    }
}

impl TextSource for Vec<AttemptText> {
    fn text(&self, row: u32) -> Result<AttemptText> {
        Ok(self.get(row as usize).cloned().unwrap_or_default())
    }
}

/// One line, whatever white space its payloads were imported with.
pub fn json_line(value: &impl Serialize) -> Result<Vec<u8>> {
    let mut line =
        serde_json::to_vec(value).map_err(|cause| Error::new(format!("cannot write JSON: {cause}")))?;
    line.iter_mut().filter(|byte| matches!(byte, b'\n' | b'\r')).for_each(|byte| *byte = b' ');
    line.push(b'\n');
    Ok(line)
}
