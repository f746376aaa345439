//! One release's A/B test, reduced to what its comparison needs. Users are what was randomised,
//! so every measure is clustered by user.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::{
    model::{AbOutcome, Arm, Name},
    stats::{ClusteredRatio, quantile},
};

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct ArmFigures {
    pub success: ClusteredRatio,
    pub thumbs_down: ClusteredRatio,
    pub escalated: ClusteredRatio,
    /// Tasks slower than the control arm's p95. More of them means that the p95 itself has risen.
    pub slow: ClusteredRatio,
    pub cost_per_success: ClusteredRatio,
    pub p95_latency_ms: Option<f64>,
}

impl ArmFigures {
    pub fn users(&self) -> usize {
        self.success.clusters
    }

    pub fn tasks(&self) -> usize {
        self.success.denominator as usize
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct AbTest {
    pub release: Name,
    pub control: ArmFigures,
    pub treatment: ArmFigures,
    pub users_in_both: usize,
}

/// A sum, and what it is divided by.
type Sums = (f64, f64);

#[derive(Default)]
struct User {
    success: Sums,
    thumbs_down: Sums,
    escalated: Sums,
    slow: Sums,
    cost: Sums,
}

#[derive(Default)]
struct ArmTasks {
    positions: HashMap<u64, usize>,
    users: Vec<User>,
    /// Each with its user's position.
    latencies: Vec<(usize, f64)>,
    /// Logs often state a flag only where it is raised.
    states_thumbs_down: bool,
    states_escalated: bool,
}

/// Takes a release's outcomes one at a time, and keeps a few numbers for each user.
#[derive(Default)]
pub struct AbTasks {
    control: ArmTasks,
    treatment: ArmTasks,
}

impl AbTasks {
    pub fn add(&mut self, task: &AbOutcome) {
        let arm = if task.arm == Arm::Control { &mut self.control } else { &mut self.treatment };
        let position = *arm.positions.entry(xxh3_64(task.user_id.as_bytes())).or_insert_with(|| {
            arm.users.push(User::default());
            arm.users.len() - 1
        });
        let user = &mut arm.users[position];
        count(&mut user.success, task.success);
        count(&mut user.thumbs_down, task.thumbs_down == Some(true));
        count(&mut user.escalated, task.escalated == Some(true));
        if let Some(cost) = task.cost_usd {
            user.cost = (user.cost.0 + cost, user.cost.1 + f64::from(task.success));
        }
        arm.latencies.extend(task.latency_ms.map(|latency| (position, latency)));
        arm.states_thumbs_down |= task.thumbs_down.is_some();
        arm.states_escalated |= task.escalated.is_some();
    }

    pub fn finish(self, release: Name) -> AbTest {
        let Self { control, treatment } = self;
        let users_in_both =
            treatment.positions.keys().filter(|user| control.positions.contains_key(user)).count();
        let has_thumbs_down = control.states_thumbs_down || treatment.states_thumbs_down;
        let has_escalated = control.states_escalated || treatment.states_escalated;
        let p95 = |arm: &ArmTasks| quantile(arm.latencies.iter().map(|task| task.1).collect(), 0.95);
        let arms = [(p95(&control), control), (p95(&treatment), treatment)];
        let slow_from = arms[0].0.unwrap_or(f64::INFINITY);
        let [control, treatment] = arms.map(|(p95_latency_ms, mut arm)| {
            for &(user, latency) in &arm.latencies {
                count(&mut arm.users[user].slow, latency > slow_from);
            }
            let rate = |is_known: bool, of: fn(&User) -> Sums| {
                ClusteredRatio::of_counts(arm.users.iter().filter(|_| is_known).map(of))
            };
            ArmFigures {
                success: rate(true, |user| user.success),
                thumbs_down: rate(has_thumbs_down, |user| user.thumbs_down),
                escalated: rate(has_escalated, |user| user.escalated),
                slow: rate(true, |user| user.slow),
                cost_per_success: ClusteredRatio::of(arm.users.iter().map(|user| user.cost)),
                p95_latency_ms,
            }
        });
        AbTest { release, control, treatment, users_in_both }
    }
}

fn count(sums: &mut Sums, happened: bool) {
    *sums = (sums.0 + f64::from(happened), sums.1 + 1.0);
}
