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
    model::{Mode, RunMeta},
    store::{Scope, StoredRun},
};

#[derive(Debug, Clone)]
pub struct RunListing {
    pub meta: RunMeta,
    pub figures: Figures,
    /// Against its default baseline; an error when that is missing or damaged.
    pub gate: Result<GateBrief>,
    pub is_pinned: bool,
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
    /// Its newest run, scoped reruns aside, since they never change a gate.
    pub latest: RunListing,
    /// The pass rates of its recent runs of the same mode, oldest first.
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
            is_pinned,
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
        let Self { meta, figures, gate, is_pinned } = self;
        Flat { meta, figures, gate: self.decision(), gate_detail: gate.as_ref().ok(), pinned: *is_pinned }
            .serialize(serializer)
    }
}

impl Workbench {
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
            is_pinned: false,
        }
    }

    /// Every app that has runs. Failed gates come first, the newest of them at the top.
    pub fn overview(&self) -> Result<Vec<AppOverview>> {
        let snapshot = self.store.snapshot()?;
        let baselines = Baselines::new(self, &snapshot, &[]);
        let of_app = |app: String| {
            let runs = || snapshot.runs(Scope::app(&app)).flatten();
            let latest = runs().find(|run| run.meta().mode != Mode::Scoped).or_else(|| runs().next())?;
            let alike = runs().filter(|run| run.meta().mode == latest.meta().mode).take(HISTORY_RUNS);
            let mut trend = alike.map(|run| run.figures().pass_rate).collect_vec();
            trend.reverse();
            Some(AppOverview {
                runs: snapshot.run_count(&Scope::app(&app)),
                latest: RunListing::of(&latest, &baselines),
                trend,
                pinned: baselines.pinned(&app).ok().flatten(),
                app,
            })
        };
        let mut apps: Vec<_> = snapshot.apps().into_par_iter().filter_map(of_app).collect();
        apps.sort_by_key(|app| {
            (app.latest.decision() != Some(Decision::Fail), std::cmp::Reverse(app.latest.meta.created_at))
        });
        Ok(apps)
    }
}
