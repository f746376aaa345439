//! How well the gate itself works: false alarms, missed breaks, escaped regressions, and spend.

use std::collections::BTreeMap;

use itertools::Itertools;
use jiff::ToSpan;
use serde::Serialize;

use super::{
    gate::{Decision, Gate, Reason},
    online::days::OnlineDay,
    summary::GateBrief,
};
use crate::{
    model::{RunMeta, Time, Trial},
    stats::Rate,
};

/// The share of A/A pairs that the gate may block.
pub const FALSE_ALARM_BUDGET: f64 = 0.05;
/// Of each app, so that a gate that was repaired is not held to its past for ever.
const RECENT_PAIRS: usize = 100;
const MOST_MONTHS: usize = 12;

/// `baseline_hard_failures` is how many cases fail a hard check with nothing broken on purpose.
pub fn trial(
    seeded: Option<&str>,
    [baseline, run]: [&RunMeta; 2],
    gate: &Gate,
    baseline_hard_failures: usize,
) -> Trial {
    let GateBrief { reasons, net_points, .. } = GateBrief::of(gate);
    let is_a_difference = |reason: &Reason| match reason {
        Reason::Regression { .. } | Reason::CriterionRegression { .. } => true,
        Reason::HardCheck { .. } => gate.hard_check_failures > baseline_hard_failures,
        Reason::Incomplete(_) | Reason::FailingOnRerun { .. } => false,
    };
    Trial {
        app: run.app.clone(),
        seeded: seeded.map(Into::into),
        run_id: run.run_id.clone(),
        baseline_run_id: baseline.run_id.clone(),
        at: run.created_at,
        blocked: !gate.passed(),
        saw_regression: gate.reasons.iter().any(is_a_difference),
        reasons,
        net_points,
        recorded_at: Time::now(),
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct FalseAlarms {
    pub pairs: usize,
    pub false_alarms: usize,
    pub false_alarm_rate: Option<f64>,
    pub interval: Option<[f64; 2]>,
    pub within_budget: bool,
    /// Newest first.
    pub trials: Vec<Trial>,
}

/// Newest first, and each pair of runs as it was last recorded.
fn newest_first(trials: &[Trial]) -> impl Iterator<Item = &Trial> {
    let sorted = trials.iter().sorted_by_key(|trial| (trial.at, trial.recorded_at)).rev();
    sorted.unique_by(|trial| (&trial.seeded, &trial.run_id, &trial.baseline_run_id))
}

impl FalseAlarms {
    pub fn of(trials: &[Trial]) -> Self {
        let mut seen = BTreeMap::<&str, usize>::new();
        let pairs = newest_first(trials).filter(|trial| trial.seeded.is_none()).filter(|trial| {
            *seen.entry(&trial.app).and_modify(|count| *count += 1).or_insert(1) <= RECENT_PAIRS
        });
        let pairs = pairs.collect_vec();
        let rate: Rate = pairs.iter().map(|trial| trial.blocked).collect();
        Self {
            pairs: rate.total,
            false_alarms: rate.passed,
            false_alarm_rate: (rate.total > 0).then(|| rate.fraction()),
            interval: (rate.total > 0).then(|| rate.interval()),
            within_budget: rate.fraction() < FALSE_ALARM_BUDGET,
            trials: pairs.into_iter().cloned().collect(),
        }
    }

    /// Whether a nightly job that just made `new` should fail. A sound gate blocks a pair now and
    /// then, which must not fail every night after it, so a quiet night fails only on firm evidence.
    pub fn fails_after(&self, new: &[Trial]) -> bool {
        let is_surely_over = self.interval.is_some_and(|[low, _]| low > FALSE_ALARM_BUDGET);
        is_surely_over || !self.within_budget && new.iter().any(|trial| trial.blocked)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct SeededBreaks {
    pub caught: usize,
    pub missed: usize,
    /// The newest trial of each break, with the missed ones first.
    pub breaks: Vec<Trial>,
}

impl SeededBreaks {
    pub fn of(trials: &[Trial]) -> Self {
        let seeded = newest_first(trials).filter(|trial| trial.seeded.is_some());
        let latest = seeded.unique_by(|trial| (&trial.app, &trial.seeded));
        let breaks = latest
            .sorted_by_key(|trial| (trial.went_right(), &trial.app, &trial.seeded))
            .cloned()
            .collect_vec();
        let caught = breaks.iter().filter(|trial| trial.went_right()).count();
        Self { caught, missed: breaks.len() - caught, breaks }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct IncidentStatus {
    pub incident_id: String,
    pub app: String,
    pub release: String,
    pub at: Time,
    pub run_id: Option<String>,
    pub baseline_run_id: Option<String>,
    /// `None` when the release or its run is not in the workspace.
    pub gate: Option<Decision>,
    pub escaped: bool,
    pub has_input: bool,
    pub in_golden_set: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Month {
    /// As in 2026-03.
    pub month: String,
    pub incidents: usize,
    pub escaped: usize,
}

/// Newest first, from the month of `until` back to that of the first incident, with the quiet ones.
pub fn months(incidents: &[IncidentStatus], until: Time) -> Vec<Month> {
    let month_of = |time: Time| jiff::tz::Offset::UTC.to_datetime(time.timestamp()).date().first_of_month();
    let Some(first) = incidents.iter().map(|incident| month_of(incident.at)).min() else { return Vec::new() };
    let by_month = incidents.iter().into_group_map_by(|incident| month_of(incident.at));
    let months = month_of(until).series((-1).months()).take_while(|&month| month >= first).enumerate();
    let shown = months.filter(|(age, month)| *age < MOST_MONTHS || by_month.contains_key(month));
    shown
        .map(|(_, month)| {
            let within = by_month.get(&month).map_or(&[][..], Vec::as_slice);
            let escaped = within.iter().filter(|incident| incident.escaped).count();
            Month { month: month.strftime("%Y-%m").to_string(), incidents: within.len(), escaped }
        })
        .collect()
}

/// An amount is `None` when there was work and none of its cost is known.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Spend {
    pub ci_usd: Option<f64>,
    pub online_usd: Option<f64>,
    pub runs: usize,
    pub runs_of_unknown_cost: usize,
    pub scores: usize,
    pub scores_of_unknown_cost: usize,
}

impl Default for Spend {
    fn default() -> Self {
        let (ci_usd, online_usd) = (Some(0.0), Some(0.0));
        Self { ci_usd, online_usd, runs: 0, runs_of_unknown_cost: 0, scores: 0, scores_of_unknown_cost: 0 }
    }
}

impl Spend {
    pub fn add_run(&mut self, cost_usd: Option<f64>) {
        self.runs += 1;
        self.runs_of_unknown_cost += usize::from(cost_usd.is_none());
        let sum = self.ci_usd.unwrap_or(0.0) + cost_usd.unwrap_or(0.0);
        self.ci_usd = (self.runs > self.runs_of_unknown_cost).then_some(sum);
    }

    pub fn add_online(&mut self, day: &OnlineDay) {
        self.scores += day.priced + day.unpriced;
        self.scores_of_unknown_cost += day.unpriced;
        let sum = self.online_usd.unwrap_or(0.0) + day.cost_usd();
        self.online_usd = (self.scores == 0 || self.scores > self.scores_of_unknown_cost).then_some(sum);
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct DaySpend {
    pub day: Time,
    #[serde(flatten)]
    pub spend: Spend,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct HarnessReport {
    pub aa: FalseAlarms,
    pub seeded: SeededBreaks,
    /// Of all time.
    pub escaped_regressions: usize,
    pub months: Vec<Month>,
    /// Newest first.
    pub incidents: Vec<IncidentStatus>,
    /// Over `spend_days`, which end with the newest run or score.
    pub spend_total: Spend,
    pub spend_days: usize,
    /// The days with any work, newest first.
    pub spend: Vec<DaySpend>,
}
