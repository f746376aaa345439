//! What a team has decided about a gate: changes that it accepts, cases in quarantine, and notes.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Name, Time, is_default};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Decisions {
    #[serde(rename = "accept", skip_serializing_if = "is_default")]
    pub acceptances: Vec<Acceptance>,
    #[serde(rename = "quarantine", skip_serializing_if = "is_default")]
    pub quarantines: Vec<Quarantine>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Acceptance {
    pub app: String,
    pub why: String,
    pub who: String,
    pub when: Time,
    pub id: String,
    /// The run whose values were accepted, and the one that it was compared with.
    pub run: String,
    pub baseline: String,
    /// A hash of the baseline's verdicts, which knows it again as a file.
    pub baseline_verdicts: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub cases: BTreeMap<Name, CaseValues>,
    /// Cases that the baseline has and the run does not.
    #[serde(default, skip_serializing_if = "is_default")]
    pub gone: Vec<Name>,
}

/// How a case turned out in one run.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CaseValues {
    /// Of its attempts.
    pub passed: usize,
    pub of: usize,
    #[serde(default, skip_serializing_if = "is_default")]
    pub fails: Vec<Name>,
    /// A hash of its input, expected value, criteria and judges. The values hold only while it does.
    pub case: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Quarantine {
    pub app: String,
    pub why: String,
    pub who: String,
    pub when: Time,
    /// The day on which the cases count again.
    pub until: Time,
    pub cases: Vec<Name>,
}

/// A remark on a case. It decides nothing, so it lives in the workspace. Empty text withdraws the
/// note that was written at `withdraws`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Note {
    pub app: String,
    pub case_id: String,
    pub text: String,
    pub who: String,
    pub at: Time,
    #[serde(default, skip_serializing_if = "is_default")]
    pub withdraws: Option<Time>,
}

impl Decisions {
    pub fn is_empty(&self) -> bool {
        self.acceptances.is_empty() && self.quarantines.is_empty()
    }

    pub fn has_acceptance(&self, id: &str) -> bool {
        self.acceptances.iter().any(|acceptance| acceptance.id == id)
    }

    #[must_use]
    pub fn of_app(mut self, app: &str) -> Self {
        self.acceptances.retain(|acceptance| acceptance.app == app);
        self.quarantines.retain(|quarantine| quarantine.app == app);
        self
    }
}

impl Acceptance {
    pub fn case_ids(&self) -> impl Iterator<Item = Name> + '_ {
        self.cases.keys().chain(&self.gone).copied()
    }
}

impl Quarantine {
    pub fn holds_at(&self, time: Time) -> bool {
        time < self.until
    }
}
