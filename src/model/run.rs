//! A run: what was run, and its attempts.

use std::{cmp::Ordering, collections::BTreeMap};

use rayon::slice::ParallelSliceMut;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::{EnumString, IntoStaticStr};

use super::{Attempt, Provenance, Time};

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
#[serde(try_from = "StoredMeta")]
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
    /// The labels that the source gave the run. They decide nothing.
    pub details: BTreeMap<String, String>,
    pub provenance: Provenance,
}

impl RunMeta {
    /// It finished, and set out to run every case.
    pub fn is_whole(&self) -> bool {
        self.status == RunStatus::Finished && self.mode == Mode::Full
    }

    /// The run that this one's cases were picked from. Being picked, they are no test.
    pub fn picked_from(&self) -> Option<&String> {
        self.provenance.rerun_of.as_ref().filter(|_| self.mode == Mode::Scoped)
    }

    /// For serde, where a column holds the provenance as JSON text.
    pub fn serialize_flat<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let provenance = serde_json::to_string(&self.provenance).map_err(serde::ser::Error::custom)?;
        let Self {
            run_id,
            app,
            prompt_version,
            model,
            commit,
            branch,
            dataset_version,
            baseline_run_id,
            source,
            details,
            ..
        } = self.clone();
        let (status, mode, created_at, provenance) =
            (self.status, self.mode, self.created_at, Some(Value::String(provenance)));
        StoredMeta {
            run_id,
            app,
            status,
            mode,
            created_at,
            prompt_version,
            model,
            commit,
            branch,
            dataset_version,
            baseline_run_id,
            source,
            details,
            provenance,
        }
        .serialize(serializer)
    }

    /// Orders runs in time, with ties settled by id.
    pub fn position(&self) -> (Time, &str) {
        (self.created_at, &self.run_id)
    }
}

/// A [`RunMeta`] as files hold it.
#[derive(Serialize, Deserialize)]
struct StoredMeta {
    run_id: String,
    app: String,
    status: RunStatus,
    mode: Mode,
    created_at: Time,
    prompt_version: Option<String>,
    model: Option<String>,
    commit: Option<String>,
    branch: Option<String>,
    dataset_version: Option<String>,
    baseline_run_id: Option<String>,
    source: String,
    details: BTreeMap<String, String>,
    /// An object, or its JSON text. Format 1 has none.
    #[serde(default)]
    provenance: Option<Value>,
}

impl TryFrom<StoredMeta> for RunMeta {
    type Error = serde_json::Error;

    fn try_from(stored: StoredMeta) -> Result<Self, Self::Error> {
        let StoredMeta {
            run_id,
            app,
            status,
            mode,
            created_at,
            prompt_version,
            model,
            commit,
            branch,
            dataset_version,
            baseline_run_id,
            source,
            details,
            provenance,
        } = stored;
        let provenance = match provenance {
            Some(Value::String(json)) => serde_json::from_str(&json)?,
            Some(object) => serde_json::from_value(object)?,
            None => Provenance::of_format_1(&source, &details),
        };
        Ok(Self {
            run_id,
            app,
            status,
            mode,
            created_at,
            prompt_version,
            model,
            commit,
            branch,
            dataset_version,
            baseline_run_id,
            source,
            details,
            provenance,
        })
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
