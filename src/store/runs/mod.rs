//! Runs in the store: a summary row, and a stretch of rows in `results` and in `scores`. The three
//! tables of a segment list its runs in the same order, so counting rows finds a run's stretch.

mod copy;
mod decode;
mod digest;
mod encode;
mod lookup;
mod redact;
mod write;

use std::{ops::Range, sync::Arc};

use arrow::datatypes::Schema;
pub use copy::{RunReader, salvage};
pub use digest::{content_digest, facts_digest};
pub use encode::{results_schema, scores_schema};
pub use lookup::runs_in;
pub use redact::Redaction;
use serde::{Deserialize, Serialize};
pub use write::NewRun;

use super::{
    commit::{Contents, Segment},
    schema::{COUNT, HASH, NUMBER, TEXT, TIME, list_of, map_of, schema_of, struct_of},
};
use crate::{
    analysis::summary::{Figures, GateBrief},
    model::RunMeta,
};

/// Also the name of the family.
pub const RUNS: &str = "runs";
pub const RESULTS: &str = "results";
pub const SCORES: &str = "scores";

const NAMES_A_BRANCH: &str = "branch";

/// A gate's result when its run was stored. It holds for as long as its `basis` does.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RecordedGate {
    /// A hash of the rules, the baseline, the thresholds and the decisions.
    pub basis: u64,
    /// The version of the rules that gave it. Format 1 has none, and its rules are version 1.
    #[serde(default)]
    pub rules: Option<usize>,
    pub brief: GateBrief,
}

/// What cannot be worked out from a run's facts. A copy is kept in `results`, from which a damaged
/// `runs` file is rebuilt.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RunHeader {
    #[serde(serialize_with = "RunMeta::serialize_flat")]
    pub meta: RunMeta,
    pub content_digest: u64,
    pub facts_digest: u64,
    pub result_rows: usize,
    pub score_rows: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RunRow {
    pub header: RunHeader,
    pub figures: Figures,
    pub gate: Option<RecordedGate>,
}

#[derive(Debug)]
pub struct RunEntry {
    row: RunRow,
    results: Range<usize>,
    scores: Range<usize>,
}

/// A run as one snapshot knows it. Its files may be gone once that snapshot is.
#[derive(Debug, Clone)]
pub struct StoredRun {
    segment: Arc<Segment>,
    entries: Arc<[RunEntry]>,
    index: usize,
}

impl StoredRun {
    fn entry(&self) -> &RunEntry {
        &self.entries[self.index]
    }

    pub fn meta(&self) -> &RunMeta {
        &self.entry().row.header.meta
    }

    pub fn figures(&self) -> &Figures {
        &self.entry().row.figures
    }

    pub fn recorded_gate(&self) -> Option<&RecordedGate> {
        self.entry().row.gate.as_ref()
    }

    pub fn content_digest(&self) -> u64 {
        self.entry().row.header.content_digest
    }

    pub fn facts_digest(&self) -> u64 {
        self.entry().row.header.facts_digest
    }

    /// It is a result file that is being looked at, and not part of the workspace.
    pub fn is_scratch(&self) -> bool {
        self.segment.is_scratch()
    }
}

fn contents_of<'a>(runs: impl Iterator<Item = &'a RunMeta>) -> Contents {
    let of_run = |meta: &RunMeta| {
        let mut contents = Contents::at(meta.created_at).with_key(&meta.run_id);
        contents.marks.extend(meta.branch.as_ref().map(|_| NAMES_A_BRANCH.to_owned()));
        contents
    };
    runs.map(of_run).reduce(Contents::merge).unwrap_or_default()
}

#[rustfmt::skip]
pub fn runs_schema() -> Schema {
    let meta = struct_of(vec![
        ("run_id", TEXT), ("app", TEXT), ("status", TEXT), ("mode", TEXT), ("created_at", TIME),
        ("prompt_version", TEXT), ("model", TEXT), ("commit", TEXT), ("branch", TEXT),
        ("dataset_version", TEXT), ("baseline_run_id", TEXT), ("source", TEXT), ("details", map_of(TEXT)),
        ("provenance", TEXT),
    ]);
    let header = struct_of(vec![
        ("meta", meta), ("content_digest", HASH), ("facts_digest", HASH), ("result_rows", COUNT), ("score_rows", COUNT),
    ]);
    let figures = struct_of(vec![
        ("cases", COUNT), ("passed", COUNT), ("errors", COUNT), ("unscored", COUNT), ("flaky", COUNT),
        ("pass_rate", NUMBER), ("cost_usd", NUMBER), ("p95_latency_ms", NUMBER),
        ("criteria", list_of(struct_of(vec![("criterion", TEXT), ("passed", COUNT), ("total", COUNT)]))),
    ]);
    let brief = struct_of(vec![
        ("gate", TEXT), ("reasons", list_of(TEXT)), ("baseline_run_id", TEXT),
        ("broken", COUNT), ("fixed", COUNT), ("net_points", NUMBER), ("z", NUMBER),
    ]);
    schema_of(vec![("header", header), ("figures", figures), ("gate", struct_of(vec![("basis", HASH), ("rules", COUNT), ("brief", brief)]))])
}
