//! The harness's figures about itself.

use std::{cmp::Reverse, collections::BTreeMap};

use itertools::Itertools;
use rayon::prelude::*;

use super::releases::standing;
use crate::{
    Result,
    analysis::{
        gate::Decision,
        harness::{self, DaySpend, FalseAlarms, HarnessReport, IncidentStatus, SeededBreaks, Spend},
    },
    error::ErrorKind,
    model::{Incident, Payload, Release, Time, Trial},
    store::{Scope, Snapshot, StoredRun},
    workbench::{Workbench, baseline::Baselines},
};

/// How many days of spend a report covers, unless told otherwise.
pub const SPEND_DAYS: usize = 30;

impl Workbench {
    pub fn false_alarms(&self, app: &str) -> Result<FalseAlarms> {
        Ok(FalseAlarms::of(&self.store.snapshot()?.records::<Trial>(&Scope::app(app))?))
    }

    /// Of one app, or of all.
    pub fn harness_report(&self, app: Option<&str>, spend_days: usize) -> Result<HarnessReport> {
        let snapshot = self.store.snapshot()?;
        let apps = self.app_or_all(&snapshot, app)?;
        let trials = snapshot.records::<Trial>(&Scope { app: app.map(Into::into), ..Scope::default() })?;
        let (incidents, spend) =
            rayon::join(|| self.incident_statuses(&snapshot, app), || spend(&snapshot, &apps, spend_days));
        let (incidents, (spend_total, spend)) = (incidents?, spend?);
        let newest =
            incidents.iter().map(|incident| incident.at).chain(spend.first().map(|day| day.day)).max();
        Ok(HarnessReport {
            aa: FalseAlarms::of(&trials),
            seeded: SeededBreaks::of(&trials),
            escaped_regressions: incidents.iter().filter(|incident| incident.escaped).count(),
            months: harness::months(&incidents, newest.unwrap_or_default()),
            incidents,
            spend_total,
            spend_days,
            spend,
        })
    }

    fn incident_statuses(&self, snapshot: &Snapshot, app: Option<&str>) -> Result<Vec<IncidentStatus>> {
        let baselines = Baselines::new(self, snapshot, &[]);
        let by_app = standing::<Incident>(snapshot, app)?
            .into_iter()
            .into_group_map_by(|incident| incident.app.clone());
        let of_app = |(app, incidents): (String, Vec<Incident>)| {
            let releases = standing::<Release>(snapshot, Some(&app))?;
            let golden = self.latest_golden_set(&app)?;
            let status = |incident: Incident| {
                let release = releases.iter().find(|release| release.release == incident.release);
                let gate = match release.map(|release| self.gate_of_release(release, snapshot, &baselines)) {
                    Some(Err(error)) if error.kind == ErrorKind::NotFound => None,
                    gate => gate.transpose()?,
                };
                let in_golden_set = golden.iter().flat_map(|set| set.cases.iter()).any(|case| {
                    let has_its_input = case.input.as_ref().map(Payload::as_str) == incident.input.as_deref();
                    case.target_id.as_ref()
                        == Some(incident.trace_id.as_ref().unwrap_or(&incident.incident_id))
                        || has_its_input && incident.input.is_some()
                });
                Ok(IncidentStatus {
                    run_id: release.map(|release| release.run_id.clone()),
                    gate: gate.as_ref().map(|brief| brief.gate),
                    escaped: gate.as_ref().is_some_and(|brief| brief.gate == Decision::Pass),
                    baseline_run_id: gate.and_then(|brief| brief.baseline_run_id),
                    has_input: incident.input.is_some(),
                    in_golden_set,
                    incident_id: incident.incident_id,
                    app: incident.app,
                    release: incident.release,
                    at: incident.at,
                })
            };
            incidents.into_iter().map(status).collect::<Result<Vec<_>>>()
        };
        let all = by_app.into_par_iter().map(of_app).collect::<Result<Vec<_>>>()?.into_iter().flatten();
        Ok(all.sorted_by_key(|status| (Reverse(status.at), status.incident_id.clone())).collect())
    }
}

/// An imported run has only its answers' cost to go by.
fn spent_on(run: &StoredRun) -> Option<f64> {
    run.meta().provenance.spent_usd.or(run.figures().cost_usd)
}

/// The total and each day, over the `days` that end with the newest run or score.
fn spend(snapshot: &Snapshot, apps: &[String], days: usize) -> Result<(Spend, Vec<DaySpend>)> {
    let newest_of = |app: &String| {
        let run = snapshot.runs(Scope::app(app)).flatten().next().map(|run| run.meta().created_at);
        run.max(snapshot.last_online_day(app))
    };
    let newest = apps.par_iter().filter_map(newest_of).max().unwrap_or_default();
    let since = newest.day().plus_days(1 - i64::try_from(days).unwrap_or(i64::MAX));
    let of_app = |app: &String| {
        let runs = snapshot.runs(Scope { since: Some(since), ..Scope::app(app) });
        let costs: Vec<_> = runs.map_ok(|run| (run.meta().created_at.day(), spent_on(&run))).try_collect()?;
        Ok((costs, snapshot.online_days_within(app, since..=Time::MAX)?))
    };
    let (mut total, mut by_day) = (Spend::default(), BTreeMap::<Time, Spend>::new());
    for (costs, online) in apps.par_iter().map(of_app).collect::<Result<Vec<_>>>()? {
        for (day, cost_usd) in costs {
            total.add_run(cost_usd);
            by_day.entry(day).or_default().add_run(cost_usd);
        }
        for day in online.iter().filter(|day| day.priced + day.unpriced > 0) {
            total.add_online(day);
            by_day.entry(day.day).or_default().add_online(day);
        }
    }
    Ok((total, by_day.into_iter().rev().map(|(day, spend)| DaySpend { day, spend }).collect()))
}
