//! What callers get. Each reply is the matching command's JSON, passed through a type that documents
//! the keys which programs may rely on.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Map, Value};

use crate::{Error, Result, error::ErrorKind};

pub fn shaped<T: DeserializeOwned>(json: impl Serialize) -> Result<T> {
    serde_json::to_value(json)
        .and_then(serde_json::from_value)
        .map_err(|cause| Error::of(ErrorKind::Storage, format!("cannot put the reply together: {cause}")))
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Dataset {
    dataset_version: String,
    /// False when the cases were those of the latest version.
    is_new: bool,
    cases: usize,
    /// The ids of the cases that the set had and that were not sent.
    retired: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Launched {
    pub run_id: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Accepted {
    /// Traces that are now on disk, those that were there before included.
    pub accepted: usize,
    /// Where a trace differs from what was stored of it. A new `correction` counts. Of any other
    /// field the first value counts, and the later one is kept beside it.
    pub conflicts: Vec<Conflict>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Conflict {
    trace_id: String,
    fields: Vec<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Run {
    run_id: String,
    #[schemars(extend("enum" = ["running", "finished", "partial"]))]
    status: String,
    /// Null while the run is under way. A partial run fails.
    #[schemars(extend("enum" = ["pass", "fail", null]))]
    pub gate: Option<String>,
    pub reasons: Vec<Map<String, Value>>,
    /// A fraction, of the cases so far.
    pass_rate: f64,
    by_tag: Vec<Tag>,
    cost_usd: Option<f64>,
    p95_latency_ms: Option<f64>,
    hard_check_failures: usize,
    vs_baseline: Option<VsBaseline>,
    #[serde(flatten)]
    more: Map<String, Value>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Tag {
    tag: String,
    cases: usize,
    passed: usize,
    pass_rate: f64,
    interval: [f64; 2],
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct VsBaseline {
    run_id: String,
    paired: usize,
    broken: usize,
    fixed: usize,
    /// Percentage points.
    net_points: f64,
    z: f64,
    p_exact: f64,
    #[serde(flatten)]
    more: Map<String, Value>,
}

/// A flip has `flip`, `baseline_output` and `candidate_output`. Any other case has `outcome` and `output`.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Case {
    case_id: String,
    scores: Vec<Map<String, Value>>,
    #[serde(flatten)]
    more: Map<String, Value>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Label {
    label_id: String,
    target_id: String,
    label: String,
    labeller: String,
    #[serde(flatten)]
    more: Map<String, Value>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Calibration {
    judge_version: Option<String>,
    cases: usize,
    agreement: Option<f64>,
    fail_recall: Option<f64>,
    kappa: Option<f64>,
    human_kappa: Option<f64>,
    #[schemars(extend("enum" = ["uncalibrated", "trusted", "untrusted"]))]
    status: String,
    missed_failures: Vec<String>,
    #[serde(flatten)]
    more: Map<String, Value>,
}
