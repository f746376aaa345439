//! Golden sets: immutable versions of the cases that a rerun replays.

use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr};

use super::{Check, CheckKind, Name, Payload, Time, case_order};

#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    EnumString,
    IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum Split {
    /// May be looked at while a prompt is written.
    #[default]
    #[strum(to_string = "tune", serialize = "train", serialize = "dev")]
    Tune,
    /// Kept from whoever tunes the prompt, so that it shows overfitting.
    #[strum(to_string = "heldout", serialize = "held-out", serialize = "held_out", serialize = "held out")]
    #[strum(serialize = "holdout", serialize = "hold-out", serialize = "test")]
    Heldout,
}

#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    EnumString,
    IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum CaseSource {
    #[default]
    #[strum(to_string = "handwritten", serialize = "hand-written", serialize = "manual")]
    Handwritten,
    #[strum(to_string = "production", serialize = "prod")]
    Production,
    Incident,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct GoldenCase {
    /// Left empty, it becomes a hash of the input and the context when the case is stored.
    pub case_id: Name,
    pub input: Option<Payload>,
    pub expected: Option<Payload>,
    pub context: Option<Payload>,
    /// With none, the app's checks apply.
    pub checks: Vec<Check>,
    pub tags: Vec<Name>,
    pub split: Split,
    pub source: CaseSource,
    /// Left out, it becomes the time when the case first joined the set. In a file it stays left out.
    pub added_at: Option<Time>,
    /// Why the app got it wrong, for a case that came from a failure.
    pub cause: Option<String>,
    /// The trace, result or incident that it came from.
    pub target_id: Option<String>,
    /// A JSON object of the source's other columns.
    pub metadata: Option<Payload>,
}

impl GoldenCase {
    /// Its own checks, else the app's, else `exact`.
    pub fn checks_or<'a>(&'a self, of_app: &'a [Check]) -> &'a [Check] {
        static EXACT: std::sync::LazyLock<[Check; 1]> = std::sync::LazyLock::new(Default::default);
        [&self.checks[..], of_app].into_iter().find(|checks| !checks.is_empty()).unwrap_or(&*EXACT)
    }

    /// An app's hard checks apply to every case, also to one with checks of its own. `named_hard`
    /// are the criteria that the app's thresholds make hard.
    pub fn add_hard_checks(&mut self, of_app: &[Check], named_hard: &[Name]) {
        let is_hard =
            |check: &&Check| check.hard || named_hard.iter().any(|name| name == check.criterion_name());
        for check in of_app.iter().filter(is_hard) {
            if !self.checks.is_empty() && !self.checks.contains(check) {
                self.checks.push(check.clone());
            }
        }
    }

    /// What a search looks through.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        let payloads = [&self.input, &self.expected, &self.context, &self.metadata].into_iter().flatten();
        [&self.case_id]
            .into_iter()
            .chain(&self.tags)
            .map(|name| -> &str { name })
            .chain(payloads.map(Payload::as_str))
    }

    /// The criteria that its checks score, each with whether that check is hard.
    pub fn criteria(&self, of_app: &[Check]) -> Vec<(Name, bool)> {
        let of_check = |check: &Check| match &check.kind {
            CheckKind::Fields { ignore } => {
                let expected = self.expected.as_ref().and_then(Payload::structure).unwrap_or_default();
                let steps = check.path.iter().flat_map(|path| path.split('.'));
                let part = steps.fold(&expected, |value, step| &value[step]);
                let fields = part.as_object().into_iter().flat_map(|fields| fields.keys());
                fields
                    .filter(|field| !ignore.contains(field))
                    .map(|field| (Name::from(field), check.hard))
                    .collect()
            }
            _ => vec![(check.criterion_name().into(), check.hard)],
        };
        self.checks_or(of_app).iter().flat_map(of_check).collect()
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct GoldenVersion {
    pub app: String,
    /// `v3-1f0c9a2e`: its number and a hash of its cases, so that one id never has two contents. A
    /// file's set has the hash alone, as in `set-1f0c9a2e77b4`, which is the same on every machine.
    pub dataset_version: String,
    /// Two workspaces that were merged may each have made a version of the same number. It is 0 for
    /// one that was never the latest, such as a branch's.
    pub number: usize,
    /// The version that it was made from, then any that it merged in.
    pub parents: Vec<String>,
    pub created_at: Time,
    pub note: String,
    pub cases: usize,
    /// Against its first parent.
    pub added: usize,
    pub changed: usize,
    pub retired: usize,
}

impl GoldenVersion {
    pub const CONTENT_PREFIX: &str = "set-";

    pub fn is_named_by_content(&self) -> bool {
        self.dataset_version.starts_with(Self::CONTENT_PREFIX)
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct GoldenSet {
    pub version: GoldenVersion,
    /// In [`case_order`]. Fewer than the version counts once some have been purged.
    pub cases: Vec<GoldenCase>,
}

impl GoldenSet {
    pub fn id(&self) -> &str {
        &self.version.dataset_version
    }

    pub fn case(&self, id: &str) -> Option<&GoldenCase> {
        self.position(id).map(|index| &self.cases[index])
    }

    pub fn position(&self, id: &str) -> Option<usize> {
        self.cases.binary_search_by(|case| case_order(&case.case_id, id)).ok()
    }
}
