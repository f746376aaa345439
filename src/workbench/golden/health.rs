//! Gathers what a golden set's health is worked out from: a bounded number of runs, and summaries.

use itertools::Itertools;
use rayon::prelude::*;

use crate::{
    Result,
    analysis::{
        golden::health::{GoldenHealth, Survey},
        history::HISTORY_RUNS,
        online::days::Facet,
    },
    model::Time,
    workbench::{Workbench, baseline::Baselines},
};

/// The drops, in points, that health says the needed number of cases for.
pub const USUAL_TARGETS: [f64; 3] = [5.0, 2.0, 1.0];

impl Workbench {
    /// By the main branch's runs. Ages are counted from `as_of`.
    pub fn golden_survey(&self, app: &str, version: Option<&str>, as_of: Time) -> Result<Survey> {
        self.golden_survey_on(app, version, None, as_of)
    }

    pub fn golden_survey_on(
        &self,
        app: &str,
        version: Option<&str>,
        branch: Option<&str>,
        as_of: Time,
    ) -> Result<Survey> {
        let snapshot = self.store.snapshot()?;
        let runs = self.runs_on(&snapshot, app, branch);
        let runs: Vec<_> = runs.filter_ok(|run| run.meta().is_whole()).take(HISTORY_RUNS).try_collect()?;
        let baselines = Baselines::new(self, &snapshot, &[]);
        let qualified = runs.iter().rev().map(|run| baselines.qualifies(run)).collect_vec();
        let load_runs = || runs.par_iter().rev().map(|run| self.loaded.load(run)).collect::<Result<_>>();
        let (set, runs) = rayon::join(|| self.golden_set(app, version), load_runs);
        let mut survey = Survey::new(set?, runs?, &qualified, &self.config.app(app).checks, as_of);
        if survey.set.cases.iter().any(|case| case.added_at.is_none()) {
            let (ages, now) = (snapshot.golden_ages(app)?, Time::now());
            for (case, standing) in survey.set.cases.iter().zip(&mut survey.standings) {
                standing.first_seen = Some(ages.get(&case.case_id).copied().unwrap_or(now));
            }
        }
        Ok(survey)
    }

    pub fn golden_health(&self, survey: &Survey, targets: &[f64]) -> Result<GoldenHealth> {
        let app = &survey.set.version.app;
        let shares = |facet| self.production_shares(app, facet, Time::MAX);
        let (tags, criteria) = rayon::join(|| shares(Facet::Tag), || shares(Facet::Criterion));
        Ok(survey.health(&tags?, &criteria?, self.thresholds(app).z, targets))
    }
}

/// A drop, in points, as someone types it.
pub fn target_points(text: &str) -> Result<f64, &'static str> {
    let points = text.trim().parse().ok().filter(|points| (0.01..=100.0).contains(points));
    points.ok_or("a drop is a number of points from 0.01 to 100")
}
