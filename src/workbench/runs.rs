//! Lists of runs, each with its gate, from summaries alone.

use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;
use serde::Serialize;

use super::{Workbench, baseline::Baselines};
use crate::{
    Error, Result,
    analysis::{
        cases::ScoredRun,
        gate::Decision,
        history::HISTORY_RUNS,
        summary::{Figures, GateBrief},
    },
    model::{Mode, RunMeta, Time},
    store::{Scope, StoredRun},
};

#[derive(Debug, Clone)]
pub struct RunListing {
    pub meta: RunMeta,
    pub figures: Figures,
    /// Against its default baseline; an error when that is missing or damaged.
    pub gate: Result<GateBrief>,
    /// It failed when it was made, whatever decisions or thresholds have come since.
    pub had_failed: bool,
    pub is_pinned: bool,
    /// It shows how the main branch's committed code and settings do.
    pub is_on_main: bool,
}

#[derive(Debug, Clone, Default)]
pub struct RunList {
    /// Newest first.
    pub runs: Vec<RunListing>,
    /// With those past the limit.
    pub total: usize,
    /// Files whose runs could not be listed.
    pub damage: Vec<Error>,
}

#[derive(Debug, Clone)]
pub struct AppOverview {
    pub app: String,
    pub runs: usize,
    /// The main branch's newest run, or where it has none, `newest`.
    pub latest: RunListing,
    /// Its newest run on any branch, scoped reruns aside, since they never change a gate.
    pub newest: RunListing,
    /// The pass rates of the recent runs that are like `latest`, oldest first.
    pub trend: Vec<f64>,
    pub pinned: Option<String>,
}

impl RunListing {
    fn of(run: &StoredRun, baselines: &Baselines) -> Self {
        let is_pinned =
            baselines.pinned(&run.meta().app).is_ok_and(|pin| pin.as_ref() == Some(&run.meta().run_id));
        Self {
            meta: run.meta().clone(),
            figures: run.figures().clone(),
            gate: baselines.current_gate(run),
            had_failed: run.recorded_gate().is_some_and(|gate| gate.brief.gate == Decision::Fail),
            is_pinned,
            is_on_main: baselines.main_branch(run.meta()).speaks_for(run.meta()),
        }
    }

    pub fn decision(&self) -> Option<Decision> {
        self.gate.as_ref().ok().map(|brief| brief.gate)
    }
}

impl Serialize for RunListing {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Flat<'a> {
            #[serde(flatten)]
            meta: &'a RunMeta,
            #[serde(flatten)]
            figures: &'a Figures,
            gate: Option<Decision>,
            gate_detail: Option<&'a GateBrief>,
            pinned: bool,
        }
        let Self { meta, figures, gate, is_pinned, .. } = self;
        Flat { meta, figures, gate: self.decision(), gate_detail: gate.as_ref().ok(), pinned: *is_pinned }
            .serialize(serializer)
    }
}

impl Workbench {
    /// Now, or just after the app's newest run if a fast clock has dated that up to a day ahead.
    pub(super) fn time_for_new_run(&self, app: &str) -> Time {
        let now = Time::now();
        let ahead = Scope { since: Some(now), until: Some(now.plus_days(1)), ..Scope::app(app) };
        let newest = self.store.snapshot().ok().and_then(|snapshot| snapshot.runs(ahead).flatten().next());
        newest.map_or(now, |run| Time::from_micros(run.meta().created_at.micros() + 1))
    }

    /// Of one app, or of all.
    pub fn runs(&self, app: Option<&str>, limit: usize) -> Result<RunList> {
        let scope = Scope { app: app.map(|app| self.app(Some(app))).transpose()?, ..Scope::default() };
        let snapshot = self.store.snapshot()?;
        let mut list = RunList { total: snapshot.run_count(&scope), ..RunList::default() };
        let unfinished = self.unfinished(&snapshot, scope.app.as_deref());
        let readable =
            snapshot.runs(scope).filter_map(|run| run.map_err(|damage| list.damage.push(damage)).ok());
        let baselines = Baselines::new(self, &snapshot, &[]);
        list.runs = readable
            .take(limit)
            .collect_vec()
            .par_iter()
            .map(|run| RunListing::of(run, &baselines))
            .collect();
        for run in unfinished {
            match run {
                Ok(run) => {
                    list.total += 1;
                    list.runs.push(self.listing_of_unfinished(run));
                }
                Err(damage) => list.damage.push(damage),
            }
        }
        list.runs.sort_by(|a, b| b.meta.position().cmp(&a.meta.position()));
        list.runs.truncate(limit);
        Ok(list)
    }

    fn listing_of_unfinished(&self, run: Arc<ScoredRun>) -> RunListing {
        RunListing {
            meta: run.meta().clone(),
            figures: Figures::of(&run),
            gate: self.compare(run, None).map(|comparison| GateBrief::of(&comparison.gate)),
            had_failed: false,
            is_pinned: false,
            is_on_main: false,
        }
    }

    /// Every app that has runs. Those whose newest gate failed come first, the newest at the top.
    pub fn overview(&self) -> Result<Vec<AppOverview>> {
        let snapshot = self.store.snapshot()?;
        let baselines = Baselines::new(self, &snapshot, &[]);
        let of_app = |app: String| {
            let runs = || snapshot.runs(Scope::app(&app)).flatten();
            let is_a_gate = |run: &StoredRun| run.meta().mode != Mode::Scoped;
            let is_on_main = |run: &StoredRun| baselines.main_branch(run.meta()).speaks_for(run.meta());
            let newest = runs().find(is_a_gate).or_else(|| runs().next())?;
            let latest = runs().find(|run| is_a_gate(run) && is_on_main(run)).unwrap_or(newest.clone());
            let is_alike = |run: &StoredRun| {
                run.meta().mode == latest.meta().mode && is_on_main(run) == is_on_main(&latest)
            };
            let alike = runs().filter(is_alike).take(HISTORY_RUNS);
            let mut trend = alike.map(|run| run.figures().pass_rate).collect_vec();
            trend.reverse();
            Some(AppOverview {
                runs: snapshot.run_count(&Scope::app(&app)),
                latest: RunListing::of(&latest, &baselines),
                newest: RunListing::of(&newest, &baselines),
                trend,
                pinned: baselines.pinned(&app).ok().flatten(),
                app,
            })
        };
        let mut apps: Vec<_> = snapshot.apps().into_par_iter().filter_map(of_app).collect();
        apps.sort_by_key(|app| {
            (app.newest.decision() != Some(Decision::Fail), std::cmp::Reverse(app.newest.meta.created_at))
        });
        Ok(apps)
    }
}
