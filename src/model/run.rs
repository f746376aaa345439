//! A run: what was run, and its attempts.

use std::{cmp::Ordering, collections::BTreeMap};

use rayon::slice::ParallelSliceMut;
use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr};

use super::{Attempt, Time};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, EnumString, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum RunStatus {
    #[default]
    Finished,
    Running,
    /// Cancelled, killed or stopped by a fault.
    Partial,
}

#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize, EnumString, IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum Mode {
    #[default]
    Full,
    /// The fixed small subset of a dataset.
    Smoke,
    /// Cases that someone picked.
    Scoped,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct RunMeta {
    pub run_id: String,
    pub app: String,
    pub status: RunStatus,
    pub mode: Mode,
    pub created_at: Time,
    pub prompt_version: Option<String>,
    pub model: Option<String>,
    pub commit: Option<String>,
    pub branch: Option<String>,
    pub dataset_version: Option<String>,
    pub baseline_run_id: Option<String>,
    /// What made the results: `jsonl`, `inspect`, `promptfoo` and so on.
    pub source: String,
    /// Whatever else the source says about the run.
    pub details: BTreeMap<String, String>,
}

impl RunMeta {
    /// The key in its `details` that marks the try-out of a prompt, model or setting that is not in use.
    pub const TRIAL_DETAIL: &str = "trial";

    /// Such a run is no default baseline, whichever branch was checked out.
    pub fn is_trial(&self) -> bool {
        self.details.contains_key(Self::TRIAL_DETAIL)
    }

    pub fn can_be_baseline(&self) -> bool {
        self.status == RunStatus::Finished && self.mode == Mode::Full
    }

    /// Orders runs in time, with ties settled by id.
    pub fn position(&self) -> (Time, &str) {
        (self.created_at, &self.run_id)
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Run {
    pub meta: RunMeta,
    attempts: Vec<Attempt>,
}

impl Run {
    pub fn new(meta: RunMeta, mut attempts: Vec<Attempt>) -> Self {
        let order =
            |a: &Attempt, b: &Attempt| case_order(&a.case_id, &b.case_id).then(a.repeat.cmp(&b.repeat));
        attempts.par_sort_unstable_by(order);
        Self { meta, attempts }
    }

    /// In [`case_order`], then by repeat.
    pub fn attempts(&self) -> &[Attempt] {
        &self.attempts
    }
}

/// Case ids that are numbers come first, with 9 before 10.
pub fn case_order(a: &str, b: &str) -> Ordering {
    let digits = |id: &str| if id.bytes().all(|byte| byte.is_ascii_digit()) { id.len() } else { usize::MAX };
    (digits(a), a).cmp(&(digits(b), b))
}
