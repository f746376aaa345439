//! A production request, and how the facts that come later join it.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Name, Payload, SampleReason, Time};

/// One production request. Its text is masked before it is stored.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Trace {
    pub trace_id: String,
    pub app: String,
    pub at: Time,
    /// `None` for a trace that was imported although it is neither in the sample nor flagged.
    pub sample_reason: Option<SampleReason>,
    pub prompt_version: Option<Name>,
    pub model: Option<Name>,
    /// Text, or the JSON text of a structure; see [`Trace::payload`].
    pub input: Option<String>,
    pub output: Option<String>,
    pub context: Option<String>,
    pub tags: Vec<Name>,
    pub user_id: Option<String>,
    pub thumbs_down: bool,
    pub escalated: bool,
    pub corrected: bool,
    /// What the user said the answer should have been, where the source gives it.
    pub correction: Option<String>,
    /// The answer has neither a hedge nor a refusal.
    pub confident: bool,
    /// Its file's other columns, as a JSON object.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metadata: Option<String>,
    /// From 0. Each later row holds only the facts that it brought. `None` in format 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revision: Option<u64>,
    /// From [`TraceMask::hints`](crate::analysis::masking::TraceMask::hints).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub placeholders: Option<String>,
    /// What the built-in checks said before the output was masked: a JSON object of verdicts, by
    /// each check's digest.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub checked: Option<String>,
}

/// Facts that a later arrival of a trace states otherwise than an earlier one.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Conflict {
    pub trace_id: String,
    pub fields: Vec<&'static str>,
}

impl Trace {
    pub fn is_flagged(&self) -> bool {
        self.thumbs_down || self.escalated || self.corrected
    }

    /// One trace from all its rows, in any order. queries/views/traces.sql says the same.
    pub fn of_rows(mut rows: Vec<Self>) -> Option<Self> {
        rows.sort_by(|a, b| a.place().cmp(&b.place()));
        rows.into_iter().reduce(Self::merge)
    }

    /// Two machines may each write a row of one revision, and then its text decides.
    fn place(&self) -> impl Ord {
        (self.revision, &self.input, &self.output, &self.correction)
    }

    /// What was asked and answered stays as it first came, since scores and labels are about that.
    /// Feedback is as it came last.
    #[must_use]
    pub fn merge(self, later: Self) -> Self {
        let is_newer = later.revision > self.revision || self.output.is_none() && later.output.is_some();
        Self {
            at: self.at.min(later.at),
            sample_reason: self.sample_reason.into_iter().chain(later.sample_reason).min(),
            prompt_version: self.prompt_version.or(later.prompt_version),
            model: self.model.or(later.model),
            input: self.input.or(later.input),
            output: self.output.or(later.output),
            context: self.context.or(later.context),
            tags: self.tags.into_iter().chain(later.tags).unique().collect(),
            user_id: self.user_id.or(later.user_id),
            thumbs_down: self.thumbs_down || later.thumbs_down,
            escalated: self.escalated || later.escalated,
            corrected: self.corrected || later.corrected,
            correction: later.correction.or(self.correction),
            confident: if is_newer { later.confident } else { self.confident },
            metadata: later.metadata.or(self.metadata),
            revision: self.revision.max(later.revision),
            checked: later.checked.or(self.checked),
            ..self
        }
    }

    /// The fields that can hold only one value.
    pub fn facts(&self) -> [(&'static str, Option<&str>); 7] {
        [
            ("input", self.input.as_deref()),
            ("output", self.output.as_deref()),
            ("context", self.context.as_deref()),
            ("correction", self.correction.as_deref()),
            ("prompt_version", self.prompt_version.as_deref()),
            ("model", self.model.as_deref()),
            ("user_id", self.user_id.as_deref()),
        ]
    }

    pub fn conflict_with(&self, stored: &Self) -> Option<Conflict> {
        let pairs = self.facts().into_iter().zip(stored.facts());
        let differing =
            pairs.filter(|((_, new), (_, old))| new.zip(*old).is_some_and(|(a, b)| !is_same(a, b)));
        let fields = differing.map(|((name, _), _)| name).collect_vec();
        (!fields.is_empty()).then(|| Conflict { trace_id: self.trace_id.clone(), fields })
    }

    /// The row to add to a trace's stored ones, or `None` when this brings nothing new. A value that
    /// any of them holds is not news, so an old file never undoes a newer fact.
    pub fn news_to(mut self, rows: &[Self]) -> Option<Self> {
        let Some(stored) = Self::of_rows(rows.to_vec()) else {
            return Some(Self { revision: Some(0), ..self });
        };
        let is_known = |index: usize| {
            let (_, new) = self.facts()[index];
            new.is_none_or(|new| {
                rows.iter().any(|row| row.facts()[index].1.is_some_and(|old| is_same(old, new)))
            })
        };
        let known: [bool; 7] = std::array::from_fn(is_known);
        let texts = [&mut self.input, &mut self.output, &mut self.context, &mut self.correction];
        texts.into_iter().zip(known).filter(|(_, is_known)| *is_known).for_each(|(text, _)| *text = None);
        self.tags.retain(|tag| !stored.tags.contains(tag));
        self.metadata = with_new_keys(&stored.metadata, &self.metadata, rows.iter().map(|row| &row.metadata));
        self.checked = with_new_keys(&stored.checked, &self.checked, [&stored.checked]);
        self.at = self.at.min(stored.at);
        self.revision = Some(stored.revision.map_or(1, |last| last + 1));
        let changes = Self { revision: stored.revision, ..stored.clone().merge(self.clone()) } != stored;
        (changes || known.contains(&false)).then_some(self)
    }

    /// One of a trace's texts as the app saw it: an object or an array is a structure again.
    pub fn payload(text: &Option<String>) -> Option<Payload> {
        let text = text.clone()?;
        Some(if Payload::is_structure(&text) { Payload::Json(text) } else { Payload::Text(text) })
    }
}

/// A file and a request may space the same JSON differently.
fn is_same(a: &str, b: &str) -> bool {
    let structure = |text: &str| Payload::Text(text.into()).structure();
    a == b || structure(a).is_some_and(|a| Some(a) == structure(b))
}

/// The standing JSON object with those of the later one's entries that no earlier one held, if any.
fn with_new_keys<'a>(
    standing: &Option<String>,
    later: &Option<String>,
    earlier: impl IntoIterator<Item = &'a Option<String>>,
) -> Option<String> {
    let entries = |json: &Option<String>| -> Map<String, Value> {
        json.as_deref().and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
    };
    if later.is_none() || later == standing {
        return None;
    }
    let (earlier, mut new) = (earlier.into_iter().map(entries).collect_vec(), entries(later));
    new.retain(|key, value| earlier.iter().all(|old| old.get(key) != Some(value)));
    (!new.is_empty()).then(|| Value::Object(entries(standing).into_iter().chain(new).collect()).to_string())
}
