//! A release's offline change beside its online change.

use itertools::Itertools;
use serde::Serialize;
use strum::IntoStaticStr;

use super::{
    ab::{AbTest, ArmFigures},
    days::{OnlineDay, Tally},
    tags::TagGap,
};
use crate::{
    analysis::{gate::Decision, summary::GateBrief},
    model::Time,
    stats::{ClusteredRatio, Estimate, binomial_p},
};

/// Arms are checked for every release, so only a very unlikely split is reported.
const SPLIT_P: f64 = 0.001;
/// How far before and after a release the judged rate is compared.
pub const WINDOW_DAYS: i64 = 7;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Finding {
    Agree,
    Diverge,
    #[default]
    Unclear,
}

/// Where the online change comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    AbTest,
    BeforeAndAfter,
}

/// The control arm or the days before; the treatment arm or the days after.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Side {
    pub rate: Option<f64>,
    /// Tasks, or judged traces.
    pub count: usize,
    pub users: Option<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum GuardMetric {
    ThumbsDown,
    Escalated,
    P95LatencyMs,
    CostPerSuccessUsd,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Guard {
    pub metric: GuardMetric,
    pub control: f64,
    pub treatment: f64,
    /// Of the change, in the metric's own unit. Latency is tested by its share of slow tasks.
    pub interval: Option<[f64; 2]>,
    /// Beyond noise.
    pub worse: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Warning {
    SplitMismatch { share: f64, expected: f64, p: f64 },
    UsersInBothArms { users: usize },
    TooFewUsers,
    JudgeChanged,
    NoOfflineChange { cause: String },
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Delta {
    pub release: String,
    pub app: String,
    /// As stated, or else when its run was made.
    pub released_at: Option<Time>,
    pub run_id: Option<String>,
    pub baseline_run_id: Option<String>,
    pub gate: Option<Decision>,
    pub offline_points: Option<f64>,
    pub offline_z: Option<f64>,
    pub online_basis: Option<Basis>,
    pub online_points: Option<f64>,
    pub online_interval: Option<[f64; 2]>,
    pub control: Option<Side>,
    pub treatment: Option<Side>,
    pub finding: Finding,
    pub guards: Vec<Guard>,
    pub warnings: Vec<Warning>,
    /// For a release that diverges: the tags that its run had too few cases of.
    pub tag_gaps: Vec<TagGap>,
}

impl Delta {
    pub fn set_offline(&mut self, gate: GateBrief) {
        if gate.net_points.is_none() {
            self.warnings.push(Warning::NoOfflineChange { cause: "its run has no baseline".into() });
        }
        (self.gate, self.baseline_run_id) = (Some(gate.gate), gate.baseline_run_id);
        (self.offline_points, self.offline_z) = (gate.net_points, gate.z);
    }

    pub fn set_ab_test(&mut self, test: &AbTest, treatment_share: f64) {
        let AbTest { control, treatment, users_in_both, .. } = test;
        let side = |arm: &ArmFigures| Side {
            rate: arm.success.value(),
            count: arm.tasks(),
            users: Some(arm.users()),
        };
        let change = treatment.success.minus(control.success);
        self.set_online(Basis::AbTest, [control, treatment].map(side), change);
        self.guards = guards(control, treatment);

        let users = control.users() + treatment.users();
        let p = binomial_p(treatment.users(), users, treatment_share);
        let share = treatment.users() as f64 / users as f64;
        let warnings = [
            (p < SPLIT_P).then_some(Warning::SplitMismatch { share, expected: treatment_share, p }),
            (*users_in_both > 0).then_some(Warning::UsersInBothArms { users: *users_in_both }),
            change.is_none().then_some(Warning::TooFewUsers),
        ];
        self.warnings.extend(warnings.into_iter().flatten());
    }

    /// Compares whole days that no other release falls in. A scorer's errors say nothing about the
    /// release, so only decided traces count.
    pub fn set_before_and_after(&mut self, days: &[OnlineDay], all_releases: &[Time]) {
        let Some(at) = self.released_at else { return };
        let previous = all_releases.iter().copied().filter(|&other| other < at).max();
        let next = all_releases.iter().copied().filter(|&other| other > at).min();
        let first_whole_day = if at == at.day() { at } else { at.day().plus_days(1) };
        let (start, end) = (at.day().plus_days(-WINDOW_DAYS), first_whole_day.plus_days(WINDOW_DAYS));
        let spans = [
            (previous.map_or(start, |time| time.max(start)), at),
            (at, next.map_or(end, |time| time.min(end))),
        ];
        let [before, after] = spans.map(|(from, to)| {
            let within =
                |row: &&OnlineDay| row.day >= from && row.day.plus_days(1) <= to && row.sample.total() > 0;
            days.iter().filter(within).collect_vec()
        });
        let rates = [&before, &after]
            .map(|rows| Tally { errors: 0, ..rows.iter().map(|row| row.sample).sum() }.rate());
        if rates.iter().any(|rate| rate.total == 0) {
            return;
        }
        let sides = rates.map(|rate| Side { rate: Some(rate.fraction()), count: rate.total, users: None });
        self.set_online(Basis::BeforeAndAfter, sides, Some(Estimate::change(rates[0], rates[1])));
        let judges =
            |rows: &[&OnlineDay]| rows.iter().map(|row| row.version.judge()).sorted().dedup().collect_vec();
        self.warnings.extend((judges(&before) != judges(&after)).then_some(Warning::JudgeChanged));
    }

    fn set_online(&mut self, basis: Basis, [control, treatment]: [Side; 2], change: Option<Estimate>) {
        self.online_basis = Some(basis);
        self.online_points = treatment.rate.zip(control.rate).map(|(after, before)| 100.0 * (after - before));
        self.online_interval = change.map(|change| change.interval.map(|end| 100.0 * end));
        (self.control, self.treatment) = (Some(control), Some(treatment));
    }

    /// Once both changes are set. `z` is where an offline drop becomes significant.
    pub fn decide(&mut self, z: f64) {
        let (Some([low, high]), Some(offline_z)) = (self.online_interval, self.offline_z) else { return };
        let fell_offline = offline_z > z;
        self.finding = if low <= 0.0 && high >= 0.0 {
            Finding::Unclear
        } else if (high < 0.0) == fell_offline {
            Finding::Agree
        } else {
            Finding::Diverge
        };
    }
}

fn guards(control: &ArmFigures, treatment: &ArmFigures) -> Vec<Guard> {
    let of_ratio = |metric, ratio: fn(&ArmFigures) -> ClusteredRatio| {
        let change = ratio(treatment).minus(ratio(control));
        Some(Guard {
            metric,
            control: ratio(control).value()?,
            treatment: ratio(treatment).value()?,
            interval: change.map(|change| change.interval),
            worse: change.is_some_and(Estimate::is_above_zero),
        })
    };
    let latency = of_ratio(GuardMetric::P95LatencyMs, |arm| arm.slow).and_then(|slow| {
        let (control, treatment) = (control.p95_latency_ms?, treatment.p95_latency_ms?);
        Some(Guard { control, treatment, interval: None, worse: slow.worse && treatment > control, ..slow })
    });
    let guards = [
        of_ratio(GuardMetric::ThumbsDown, |arm| arm.thumbs_down),
        of_ratio(GuardMetric::Escalated, |arm| arm.escalated),
        latency,
        of_ratio(GuardMetric::CostPerSuccessUsd, |arm| arm.cost_per_success),
    ];
    guards.into_iter().flatten().collect()
}
