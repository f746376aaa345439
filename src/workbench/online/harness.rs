//! The harness's figures about itself.

use std::{cmp::Reverse, collections::BTreeMap, sync::Arc};

use itertools::Itertools;
use rayon::prelude::*;

use super::releases::standing;
use crate::{
    Error, Result,
    analysis::{
        cases::ScoredRun,
        gate::Decision,
        harness::{self, DaySpend, FalseAlarms, HarnessReport, IncidentStatus, SeededBreaks, Spend},
    },
    error::ErrorKind,
    model::{Incident, Payload, Release, Time, Trial},
    store::{Scope, Snapshot},
    workbench::{Workbench, baseline::Baselines},
};

/// How many days of spend a report covers, unless told otherwise.
pub const SPEND_DAYS: usize = 30;

impl Workbench {
    /// Puts two stored runs through the gate and keeps its answer. With no name of a seeded break,
    /// they are two runs of one version.
    pub fn record_trial(&self, seeded: Option<&str>, baseline_run_id: &str, run_id: &str) -> Result<Trial> {
        let runs = [self.load(baseline_run_id)?, self.load(run_id)?];
        check_trial(seeded, &runs)?;
        let [baseline, run] = runs;
        let alone = self.compare_with(baseline.clone(), None).gate;
        let gate = self.compare_with(run.clone(), Some(baseline.clone())).gate;
        let trial = harness::trial(seeded, [baseline.meta(), run.meta()], &gate, alone.hard_check_failures);
        self.store.write(|transaction| transaction.append(std::slice::from_ref(&trial)))?;
        Ok(trial)
    }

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

fn check_trial(seeded: Option<&str>, runs: &[Arc<ScoredRun>; 2]) -> Result<()> {
    let [first, second] = [runs[0].meta(), runs[1].meta()];
    let versions = [
        ("prompt versions", &first.prompt_version, &second.prompt_version),
        ("models", &first.model, &second.model),
        ("commits", &first.commit, &second.commit),
    ];
    let difference = versions.into_iter().find(|(_, first, second)| seeded.is_none() && first != second);
    let problem = match difference {
        _ if first.run_id == second.run_id => "are the same run".into(),
        _ if first.app != second.app => "are of different apps".into(),
        Some((what, ..)) => format!("have different {what}"),
        None => return Ok(()),
    };
    Err(Error::new(format!("{} and {} {problem}", first.run_id, second.run_id))
        .hint("An A/A pair is two runs of one version. A seeded break is named with --seeded NAME."))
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
        let costs: Vec<_> =
            runs.map_ok(|run| (run.meta().created_at.day(), run.figures().cost_usd)).try_collect()?;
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
