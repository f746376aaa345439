//! Immutable prompt versions, and the events that move their labels.

use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;
use xxhash_rust::xxh3::xxh3_64;

use super::{RunMeta, Time};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct PromptVersion {
    pub app: String,
    pub version: String,
    /// Of the text, as [`PromptVersion::hash_of`] gives it.
    pub hash: String,
    /// The version that it was made from.
    pub parent: Option<String>,
    pub note: String,
    pub author: String,
    pub created_at: Time,
    pub text: String,
}

impl PromptVersion {
    pub fn hash_of(text: &str) -> String {
        format!("{:016x}", xxh3_64(text.as_bytes()))
    }

    pub fn stamp(&self, run: &mut RunMeta) {
        run.prompt_version = Some(self.version.clone());
        run.provenance.prompt_hash = Some(self.hash.clone());
    }

    /// An imported run has only the version's name to go by.
    pub fn was_used_by(&self, run: &RunMeta) -> bool {
        match &run.provenance.prompt_hash {
            Some(hash) => *hash == self.hash,
            None => run.prompt_version.as_ref() == Some(&self.version),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum PromptAction {
    /// Moves `latest`. The others move `production`.
    Pushed,
    /// The version was live, said someone who knew of no `production`. It never replaces one.
    Found,
    /// The version went live by some way other than a promotion.
    Adopted,
    Promoted,
    RolledBack,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PromptEvent {
    pub app: String,
    pub action: PromptAction,
    /// Where the label now points.
    pub version: String,
    pub hash: String,
    pub author: String,
    pub at: Time,
}
