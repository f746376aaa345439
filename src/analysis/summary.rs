//! What lists show of a run. It is written with the run, and can be rebuilt from the facts.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{
    cases::ScoredRun,
    gate::{Decision, Gate},
    report::{Totals, accuracies},
};
use crate::{
    model::{Name, RunMeta},
    stats::Rate,
};

#[derive(Debug, Clone, PartialEq)]
pub struct Summary {
    pub meta: RunMeta,
    pub figures: Figures,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Figures {
    pub cases: usize,
    pub passed: usize,
    pub errors: usize,
    pub unscored: usize,
    pub flaky: usize,
    pub pass_rate: f64,
    pub cost_usd: Option<f64>,
    pub p95_latency_ms: Option<f64>,
    /// By name.
    pub criteria: Vec<CriterionCount>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct CriterionCount {
    pub criterion: Name,
    pub passed: usize,
    pub total: usize,
}

impl Figures {
    pub fn of(run: &ScoredRun) -> Self {
        let Totals { cases, passed, errors, unscored, flaky, pass_rate, cost_usd, p95_latency_ms, .. } =
            Totals::of(run);
        let criteria = accuracies(run)
            .into_iter()
            .map(|(criterion, Rate { passed, total })| CriterionCount { criterion, passed, total })
            .sorted_by_key(|count| count.criterion)
            .collect();
        Self { cases, passed, errors, unscored, flaky, pass_rate, cost_usd, p95_latency_ms, criteria }
    }

    pub fn rate(&self) -> Rate {
        Rate { passed: self.passed, total: self.cases }
    }

    pub fn accuracy(&self, criterion: Name) -> Option<Rate> {
        let index = self.criteria.binary_search_by_key(&criterion, |count| count.criterion).ok()?;
        Some(Rate { passed: self.criteria[index].passed, total: self.criteria[index].total })
    }
}

/// A gate's result in brief.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct GateBrief {
    pub gate: Decision,
    /// The `kind` of each reason, once.
    pub reasons: Vec<Name>,
    pub baseline_run_id: Option<String>,
    pub broken: usize,
    pub fixed: usize,
    pub net_points: Option<f64>,
    pub z: Option<f64>,
}

impl GateBrief {
    pub fn of(gate: &Gate) -> Self {
        let vs = gate.vs_baseline.as_ref();
        Self {
            gate: gate.gate,
            reasons: gate.reasons.iter().map(|reason| Name::from(reason.into())).dedup().collect(),
            baseline_run_id: vs.map(|vs| vs.run_id.clone()),
            broken: vs.map_or(0, |vs| vs.broken),
            fixed: vs.map_or(0, |vs| vs.fixed),
            net_points: vs.map(|vs| vs.net_points),
            z: vs.map(|vs| vs.deciding_z),
        }
    }
}
