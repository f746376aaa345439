//! The workbench as an agent has it: no held-out text, a budget, and no way to approve anything.
//! The MCP server and `improve` reach the workspace through [`Agent`] alone.

mod failures;
mod improve;
mod prompts;
mod runs;
mod veil;

use std::{
    ops::ControlFlow,
    sync::{Arc, Mutex},
};

pub use failures::{Failure, Failures, shortened};
pub use improve::Assignment;
use itertools::Itertools;
pub use runs::{Budget, Launch, Launched};
pub use veil::{Veil, Veiled};

use super::{Workbench, compare::Comparison, runs::RunList};
use crate::{
    Progress, Result,
    analysis::{
        baseline::{Choice, ChosenBy},
        cases::ScoredRun,
        report::Report,
    },
    model::{Run, Split, Table},
    store::{
        Scope,
        sql::{Excerpt, Shown},
    },
};

pub struct Agent {
    workbench: Arc<Workbench>,
    /// The author of its edits and requests.
    name: String,
    budget: Mutex<Budget>,
}

/// What an app has for an agent to work with.
#[derive(Debug, Clone, serde::Serialize, schemars::JsonSchema)]
pub struct AppBrief {
    pub app: String,
    pub runs: usize,
    /// It has a target and a golden set.
    pub can_run: bool,
    pub golden_cases: usize,
    /// Prompt versions.
    pub production: Option<String>,
    pub latest: Option<String>,
    pub awaits_approval: Option<String>,
}

impl Agent {
    pub fn new(workbench: Arc<Workbench>, name: &str, budget: Budget) -> Self {
        Self { workbench, name: name.into(), budget: Mutex::new(budget) }
    }

    pub fn app(&self, named: Option<&str>) -> Result<String> {
        self.workbench.app(named)
    }

    pub fn apps(&self) -> Result<Vec<String>> {
        self.workbench.apps()
    }

    pub fn brief(&self, app: &str) -> Result<AppBrief> {
        let (workbench, snapshot) = (&self.workbench, self.workbench.store.snapshot()?);
        let history = snapshot.prompt_history(app)?;
        let golden_cases = workbench.golden_versions(app)?.last().map_or(0, |version| version.cases);
        Ok(AppBrief {
            app: app.into(),
            runs: snapshot.run_count(&Scope::app(app)),
            can_run: golden_cases > 0 && workbench.config.app(app).target.is_some(),
            golden_cases,
            production: history.production().map(|live| live.version.clone()),
            latest: history.latest().map(|latest| latest.version.clone()),
            awaits_approval: workbench.pending_promotion(app)?.map(|request| request.candidate),
        })
    }

    pub fn runs(&self, app: Option<&str>, limit: usize) -> Result<RunList> {
        let mut list = self.workbench.runs(app, limit)?;
        list.runs.iter_mut().for_each(|run| run.meta.details.clear());
        Ok(list)
    }

    /// Held-out cases count in every figure, and are left out of tables of expected against actual.
    pub fn report(&self, run: &str, app: Option<&str>) -> Result<Report> {
        let run = self.workbench.find(run, app)?;
        let app = &run.meta().app;
        let mut report = self.workbench.report(&blinded(&run, &self.shown_in(app, &[&run])?));
        let veil = self.veil(app, &[&run])?;
        report.criteria.iter_mut().for_each(|one| one.criterion = veil.name(one.criterion));
        Ok(report)
    }

    pub fn compare(
        &self,
        run: &str,
        baseline: Option<&str>,
        app: Option<&str>,
    ) -> Result<Veiled<Comparison>> {
        let run = self.workbench.find(run, app)?;
        let (baseline, choice) = match baseline {
            Some(name) => {
                let named = self.workbench.find(name, Some(&run.meta().app))?;
                super::compare::check_is_another(&run, &named)?;
                (Some(named), Choice::by(ChosenBy::Name))
            }
            None => self.workbench.choose_baseline(run.meta())?,
        };
        let both = std::iter::once(&run).chain(&baseline).map(Arc::as_ref).collect_vec();
        let veil = self.veil(&run.meta().app, &both)?;
        let blind =
            |run: Arc<ScoredRun>| self.shown(&run.meta().app).map(|shown| Arc::new(blinded(&run, &shown)));
        let mut value =
            self.workbench.compare_as_chosen(blind(run)?, baseline.map(blind).transpose()?, choice)?;
        // People's reasons and notes may quote a held-out case.
        (value.decisions, value.notes) = Default::default();
        Ok(Veiled { value, veil })
    }

    /// Hands over the rows a part at a time, and gives the runs whose results and scores it covered:
    /// those named, or else the app's `newest`.
    pub fn sql(
        &self,
        app: &str,
        sql: &str,
        (named, newest): (&[String], usize),
        progress: &Progress,
        each: impl FnMut(Table) -> Result<ControlFlow<()>>,
    ) -> Result<Vec<String>> {
        let runs = match named {
            [] => self.newest_runs(app, newest)?,
            _ => named.iter().map(|name| self.workbench.find(name, Some(app))).try_collect()?,
        };
        let runs = runs.iter().map(Arc::as_ref).collect_vec();
        let places = runs.iter().map(|run| (run.id().to_owned(), run.meta().created_at)).collect_vec();
        let (shown, criteria) = (&self.shown_in(app, &runs)?, &self.veil(app, &runs)?.open);
        let excerpt = Excerpt { app, runs: &places, shown, criteria };
        self.workbench.snapshot_with_golden_set(app)?.blinded_query(sql, &excerpt, progress, each)?;
        Ok(places.into_iter().map(|(id, _)| id).collect())
    }

    fn newest_runs(&self, app: &str, most: usize) -> Result<Vec<Arc<ScoredRun>>> {
        let snapshot = self.workbench.store.snapshot()?;
        snapshot.runs(Scope::app(app)).take(most).map(|run| self.workbench.loaded.load(&run?)).collect()
    }

    /// Where an app holds cases out, only its tune cases are shown, since a run imported under other
    /// ids may contain the rest. An app with no golden set may be another's results under a new name.
    fn shown(&self, app: &str) -> Result<Shown> {
        let (workbench, snapshot) = (&self.workbench, self.workbench.store.snapshot()?);
        let set = workbench.latest_golden_set(app)?;
        for holder in if set.is_some() { vec![app.into()] } else { workbench.apps()? } {
            // A cases file's held-out cases may never have been stored.
            if !workbench.heldout_ids(&holder)?.is_empty() || !snapshot.ever_heldout(&holder)?.is_empty() {
                let tune = set.iter().flat_map(|set| &set.cases).filter(|case| case.split == Split::Tune);
                return Ok(Shown::Only(tune.map(|case| case.case_id).collect()));
            }
        }
        Ok(Shown::All)
    }
}

/// A run's facts hold short expected and actual values, which for a withheld case are its text.
fn blinded(run: &ScoredRun, shown: &Shown) -> ScoredRun {
    let (mut meta, mut attempts) = (run.meta().clone(), run.run.attempts().to_vec());
    meta.details.clear();
    let withheld = attempts.iter_mut().filter(|attempt| !shown.has(attempt.case_id));
    withheld.flat_map(|attempt| &mut attempt.scores).for_each(|score| score.labels = None);
    ScoredRun::new(Run::new(meta, attempts))
}
