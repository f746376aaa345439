//! Where a run came from. Flipside alone writes this, so no label in a user's file can steer the gate.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{CaseValues, Check, Decisions, Name, Thresholds, Verdict, is_default};

/// A run's commit, branch and golden set version are in its [`RunMeta`](super::RunMeta).
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Provenance {
    /// The commit's nearest ancestors, nearest first. `None` where git did not know the commit.
    #[serde(skip_serializing_if = "is_default")]
    pub ancestry: Option<Ancestry>,
    /// It is a result file that is being looked at, and not a stored run.
    #[serde(skip_serializing_if = "is_default")]
    pub is_file: bool,
    /// The remote's default branch.
    #[serde(skip_serializing_if = "is_default")]
    pub default_branch: Option<String>,
    /// Tells one working copy from every other. Kept for a run with uncommitted edits.
    #[serde(skip_serializing_if = "is_default")]
    pub working_copy: Option<String>,
    /// Each way in which it was not a run of the committed code and settings.
    #[serde(skip_serializing_if = "is_default")]
    pub departures: Vec<Departure>,

    #[serde(skip_serializing_if = "is_default")]
    pub prompt_hash: Option<String>,
    /// The registry's name for the model, and a hash of its settings.
    #[serde(skip_serializing_if = "is_default")]
    pub model_name: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub model_settings: Option<String>,
    /// A hash of the app's own checks.
    #[serde(skip_serializing_if = "is_default")]
    pub app_checks: Option<String>,
    /// The same for each criterion, with the programs that its checks name.
    #[serde(skip_serializing_if = "is_default")]
    pub app_checks_by_criterion: BTreeMap<Name, String>,
    /// Those that were asked for, besides the app's.
    #[serde(skip_serializing_if = "is_default")]
    pub overrides: Map<String, Value>,
    #[serde(skip_serializing_if = "is_default")]
    pub checks: Vec<Check>,
    /// Kept when they are not the defaults, so that the run is judged by them away from its project.
    #[serde(skip_serializing_if = "is_default")]
    pub thresholds: Option<Thresholds>,
    #[serde(skip_serializing_if = "is_default")]
    pub decisions: Decisions,
    /// What each quarantined case did in its last run before the quarantine.
    #[serde(skip_serializing_if = "is_default")]
    pub before_quarantine: BTreeMap<Name, CaseValues>,

    /// What the search for a baseline found when the run was made.
    #[serde(skip_serializing_if = "is_default")]
    pub found: Option<Found>,
    /// The golden set's edits, and the new verdicts, that let it be compared with that baseline.
    #[serde(skip_serializing_if = "is_default")]
    pub against: Option<Against>,

    #[serde(skip_serializing_if = "is_default")]
    pub rerun_of: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub rescore_of: Option<String>,
    /// The app was called for every attempt.
    #[serde(skip_serializing_if = "is_default")]
    pub fresh: bool,
    /// On the app and the judges, leaving out what came from the cache.
    #[serde(skip_serializing_if = "is_default")]
    pub spent_usd: Option<f64>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Ancestry {
    pub commits: Vec<String>,
    /// The clone was shallow, so a commit that is not here may still be an ancestor.
    #[serde(default, skip_serializing_if = "is_default")]
    pub shallow: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Departure {
    UncommittedEdits,
    /// A rerun or a rescore, made from a checkout that is not its run's.
    OtherCheckout,
    /// It names a commit that was not checked out.
    OtherCommit,
    OtherGoldenSet,
    /// It tries a model, prompt, override or check that is not in use.
    Trial,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Found {
    Baseline(String),
    /// There could not have been one yet.
    FirstRun,
    /// There was none, and `--allow-no-baseline` was given.
    Allowed,
    /// There was none, and the run was not on what was then the main branch.
    NoneOffMain,
    NoneOnMain,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Against {
    pub run_id: String,
    /// `None` unless both golden set versions were at hand.
    #[serde(default, skip_serializing_if = "is_default")]
    pub edits: Option<CaseEdits>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub rescored: Option<Rescored>,
}

/// The cases in which two versions of a golden set differ, in ways that bear on a verdict.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct CaseEdits {
    /// Their input, context or expected value, or what one of their checks looks for.
    pub rewritten: Vec<Name>,
    pub retired: Vec<Name>,
}

/// A baseline's outputs under a later run's judges and checks.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Rescored {
    pub criteria: Vec<Name>,
    /// Case, repeat and criterion, where the verdict is not the one that is stored.
    pub verdicts: Vec<(Name, u32, Name, Verdict)>,
}

impl Provenance {
    pub fn departs(&self, departure: Departure) -> bool {
        self.departures.contains(&departure)
    }

    pub fn depart(&mut self, departure: Departure) {
        if !self.departs(departure) {
            self.departures.push(departure);
        }
    }

    /// Format 1 kept these facts among a run's labels.
    pub fn of_format_1(source: &str, details: &BTreeMap<String, String>) -> Self {
        let text = |key: &str| details.get(key).cloned();
        if !matches!(source, "flipside" | "bundle") && text("rerun_of").is_none() {
            return Self::default();
        }
        let flags = [("uncommitted", Departure::UncommittedEdits), ("trial", Departure::Trial)];
        Self {
            departures: flags
                .into_iter()
                .filter(|flag| details.contains_key(flag.0))
                .map(|flag| flag.1)
                .collect(),
            prompt_hash: text("prompt_hash"),
            model_name: text("model_name"),
            model_settings: text("model_settings"),
            app_checks: text("app_checks"),
            overrides: text("overrides")
                .and_then(|json| serde_json::from_str(&json).ok())
                .unwrap_or_default(),
            checks: text("checks").and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default(),
            rerun_of: text("rerun_of"),
            rescore_of: text("rescore_of"),
            fresh: text("fresh").is_some_and(|fresh| fresh == "true"),
            spent_usd: text("spent_usd").and_then(|usd| usd.parse().ok()),
            ..Self::default()
        }
    }
}

/// Whether two hashes name one commit. Either may be abbreviated, as git does it.
pub fn is_same_commit(a: &str, b: &str) -> bool {
    const SHORTEST: usize = 7;
    let length = a.len().min(b.len());
    a == b || length >= SHORTEST && a.as_bytes()[..length].eq_ignore_ascii_case(&b.as_bytes()[..length])
}

/// A commit as people read it.
pub fn short_commit(commit: &str) -> &str {
    let is_hash = commit.len() > 8 && commit.bytes().all(|byte| byte.is_ascii_hexdigit());
    if is_hash { &commit[..8] } else { commit }
}
