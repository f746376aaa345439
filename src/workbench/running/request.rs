//! What someone asks to have run.

use std::{collections::BTreeMap, num::NonZeroU16};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{
    Error, Result,
    model::{Check, GoldenCase, Mode, Name, NameSet, RunMeta, Split, Time},
    workbench::files::check_run_id,
};

const MOST_REPEATS: u32 = 1000;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct RunRequest {
    pub app: Option<String>,
    /// `Scoped` with an empty scope runs every case, and never makes a baseline.
    pub mode: Mode,
    /// Left out: 1, and 3 for agents and for cases known to be flaky.
    pub repeats: Option<u32>,
    pub model: Option<String>,
    /// The model that `model` stood for in an earlier run. It holds if the registry has moved on.
    pub pinned_model: Option<String>,
    /// A version or a label. With `prompt_text`, only the name to record.
    pub prompt_version: Option<String>,
    pub prompt_text: Option<String>,
    /// They outrank the app's.
    pub overrides: Map<String, Value>,
    /// They replace every case's checks.
    pub checks: Vec<Check>,
    pub scope: CaseScope,
    pub dataset_version: Option<String>,
    pub baseline: Option<String>,
    #[serde(default)]
    pub allow_no_baseline: bool,
    /// It must not become a baseline, whatever it runs.
    #[serde(default)]
    pub is_trial: bool,
    pub no_cache: bool,
    pub max_cost_usd: Option<f64>,
    pub concurrency: Option<NonZeroU16>,
    pub run_id: Option<String>,
    /// Left out, they come from git.
    pub commit: Option<String>,
    pub branch: Option<String>,
    pub created_at: Option<Time>,
    pub details: BTreeMap<String, String>,
}

/// A case must meet each part that is given: one of the ids, one of the tags, and the split.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct CaseScope {
    pub case_ids: Vec<Name>,
    pub tags: Vec<Name>,
    pub split: Option<Split>,
}

impl CaseScope {
    pub fn of_cases(case_ids: Vec<Name>) -> Self {
        Self { case_ids, ..Self::default() }
    }

    pub fn is_everything(&self) -> bool {
        *self == Self::default()
    }

    /// A case or a tag that is not there is an error: a misspelling must not shrink a run unseen.
    pub(super) fn narrow(&self, mut cases: Vec<GoldenCase>, place: &str) -> Result<Vec<GoldenCase>> {
        if !self.is_everything() {
            let ids: NameSet = cases.iter().map(|case| case.case_id).collect();
            let tags: NameSet = cases.iter().flat_map(|case| case.tags.iter().copied()).collect();
            for (kind, wanted, known) in [("case", &self.case_ids, ids), ("tag", &self.tags, tags)] {
                if let Some(absent) = wanted.iter().find(|name| !known.contains(name)) {
                    return Err(Error::not_found(format!("{place} has no {kind} `{absent}`"))
                        .hint("Check its spelling. Nothing was run."));
                }
            }
            let wanted: NameSet = self.case_ids.iter().copied().collect();
            cases.retain(|case| {
                (wanted.is_empty() || wanted.contains(&case.case_id))
                    && (self.tags.is_empty() || case.tags.iter().any(|tag| self.tags.contains(tag)))
                    && self.split.is_none_or(|split| split == case.split)
            });
        }
        if cases.is_empty() {
            return Err(
                Error::not_found(format!("{place} has no case in that scope")).hint("Nothing was run.")
            );
        }
        Ok(cases)
    }
}

impl RunRequest {
    /// The same version of the same app as that run tried.
    pub fn like(run: &RunMeta) -> Self {
        let was = &run.provenance;
        Self {
            app: Some(run.app.clone()),
            model: was.model_name.clone().or(run.model.clone()),
            pinned_model: was.model_name.as_ref().and(run.model.clone()),
            prompt_version: was.prompt_hash.clone().or(run.prompt_version.clone()),
            overrides: was.overrides.clone(),
            dataset_version: run.dataset_version.clone(),
            ..Self::default()
        }
    }

    pub(super) fn check(&self) -> Result<()> {
        if self.repeats.is_some_and(|repeats| !(1..=MOST_REPEATS).contains(&repeats)) {
            return Err(Error::new(format!("a case can be run from 1 to {MOST_REPEATS} times")));
        }
        if self.max_cost_usd.is_some_and(|usd| !usd.is_finite() || usd < 0.0) {
            return Err(Error::new("a cost limit is a number of US dollars, 0 or more"));
        }
        self.run_id.iter().try_for_each(|id| check_run_id(id))
    }
}
