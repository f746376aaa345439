//! Finds the runs that speak for a candidate, and the run of production to compare them with.

use std::{collections::HashMap, sync::Arc};

use itertools::Itertools;
use rayon::prelude::*;

use crate::{
    Error, Result,
    analysis::{
        baseline::qualifies,
        cases::ScoredRun,
        gate::Decision,
        promotion::{Evidence, Trial, criterion_changes, streak},
        prompts::PRODUCTION,
    },
    config::ModelConfig,
    model::{Departure, Mode, Name, PromptVersion, RunMeta, RunStatus},
    runner::model::registered,
    stats::Rate,
    store::{Scope, StoredRun},
    workbench::{
        Workbench,
        baseline::Baselines,
        running::{RunRequest, SOURCE},
    },
};

/// Looked at beyond those that a streak needs.
const SPARE_RUNS: usize = 7;

/// One version of an app.
#[derive(Debug, Clone, Copy)]
pub struct Setup<'a> {
    pub app: &'a str,
    /// `None` for an app that keeps its prompts itself.
    pub prompt: Option<&'a PromptVersion>,
    /// A name in the registry. `None` is the app's own.
    pub model: Option<&'a str>,
}

impl Workbench {
    /// The main branch's newest good run of a setup. An imported one will do, and so will a trial,
    /// which is what the runs of a version are until it is promoted.
    pub fn baseline_of(&self, setup: Setup) -> Result<Option<Arc<ScoredRun>>> {
        let snapshot = self.store.snapshot()?;
        let baselines = Baselines::new(self, &snapshot, &[]);
        let mut runs = snapshot.runs(Scope::app(setup.app)).filter_ok(|run| {
            let mut meta = run.meta().clone();
            meta.provenance.departures.retain(|&departure| departure != Departure::Trial);
            // Being worse than another version does not stop it from speaking for its own.
            let is_of_setup = |id: &String| {
                snapshot
                    .run(id)
                    .is_ok_and(|other| other.is_none_or(|other| self.is_run_of(other.meta(), setup)))
            };
            let verdict = run
                .recorded_gate()
                .map(|gate| &gate.brief)
                .filter(|verdict| verdict.baseline_run_id.iter().all(is_of_setup));
            !run.is_scratch()
                && self.is_run_of(&meta, setup)
                && qualifies(&meta, run.figures(), verdict, baselines.main_branch(&meta)).is_ok()
        });
        runs.next().transpose()?.map(|run| self.loaded.load(&run)).transpose()
    }

    /// Only runs that Flipside made itself, of the whole of the present golden set, are evidence.
    pub(super) fn evidence(
        &self,
        candidate: Setup,
        baseline: Option<Arc<ScoredRun>>,
        criterion: Option<Name>,
    ) -> Result<Evidence> {
        let (app, snapshot) = (candidate.app, self.store.snapshot()?);
        let rules = self.config.app(app).promotion;
        let golden = self.golden_versions(app)?.pop().map(|version| version.dataset_version);
        let counts = |run: &RunMeta| {
            run.source == SOURCE
                && run.mode == Mode::Full
                && run.status != RunStatus::Running
                && run.dataset_version == golden
                && self.is_run_of(run, candidate)
        };
        let most = rules.clean_runs.saturating_add(SPARE_RUNS);
        let stored: Vec<_> =
            snapshot.runs(Scope::app(app)).filter_ok(|run| counts(run.meta())).try_collect()?;
        let overall = criterion.and_then(|name| overall_accuracy(&stored, name));
        // An unlucky run of production since then must not clear it.
        let has_failed = |run: &&StoredRun| {
            run.recorded_gate()
                .is_some_and(|gate| gate.brief.gate == Decision::Fail && gate.brief.baseline_run_id.is_some())
        };
        let failed: HashMap<_, _> =
            stored.iter().filter(has_failed).map(|run| (&*run.meta().run_id, run)).collect();
        let mut runs: Vec<_> =
            stored.par_iter().take(most).map(|run| self.loaded.load(run)).collect::<Result<_>>()?;
        // Stopping a run that is going badly must not save the streak.
        runs.extend(
            self.unfinished(&snapshot, Some(app)).into_iter().flatten().filter(|run| counts(run.meta())),
        );
        runs.sort_by(|a, b| b.meta().position().cmp(&a.meta().position()));
        let compare = |run: Arc<ScoredRun>| {
            let then = failed
                .get(run.id())
                .and_then(|stored| stored.recorded_gate()?.brief.baseline_run_id.as_ref());
            let then = then.filter(|id| snapshot.has_run(id)).map(|id| self.load(id)).transpose()?;
            self.compare_with(run, then.or(baseline.clone()))
        };
        let compared: Vec<_> = runs.into_par_iter().take(most).map(compare).collect::<Result<_>>()?;
        let newest = compared.iter().find(|one| one.candidate.meta().status == RunStatus::Finished);
        let criteria =
            newest.and_then(|one| Some(criterion_changes(one.baseline.as_ref()?, &one.candidate, &one.gate)));
        let runs = (compared.into_iter())
            .map(|one| {
                Trial::of(&one.candidate, one.candidate.meta().provenance.fresh, one.gate, criterion, rules)
            })
            .collect_vec();
        Ok(Evidence {
            app: app.into(),
            criterion,
            rules,
            baseline_run_id: baseline.map(|run| run.id().into()),
            streak: streak(&runs).count(),
            overall,
            runs,
            criteria: criteria.unwrap_or_default(),
        })
    }

    /// A fresh run of a prompt version, compared with production's newest.
    pub fn trial_request(&self, app: &str, version: &str, mode: Mode) -> Result<RunRequest> {
        let prompt = self.prompt(app, version)?;
        if self.config.app(app).target.is_none() || self.golden_versions(app)?.is_empty() {
            return Err(Error::new(format!("{app} cannot be run without a target and a golden set")).hint(
                "Give it a `target` in flipside.toml, and cases with `flipside import --kind cases FILE`.",
            ));
        }
        let live = self.find_prompt(app, &self.prompt_history(app)?, PRODUCTION)?;
        let baseline =
            live.as_ref().map(|live| self.baseline_of(Setup { app, prompt: Some(live), model: None }));
        let is_trial = live.is_none_or(|live| live.hash != prompt.hash);
        Ok(RunRequest {
            app: Some(app.into()),
            mode,
            prompt_version: Some(prompt.version),
            baseline: baseline.transpose()?.flatten().map(|run| run.id().into()),
            no_cache: true,
            is_trial,
            ..RunRequest::default()
        })
    }

    fn is_run_of(&self, run: &RunMeta, setup: Setup) -> bool {
        let name = setup.model.or(self.model_of(setup.app));
        let entry = name.and_then(|name| registered(&self.config, name).ok());
        let (model, pinned) = (run.model.as_deref(), entry.map(|entry| &*entry.model).or(name));
        let is_of_model = match &run.provenance.model_name {
            // Two entries may pin one model with different parameters.
            Some(its_name) => model == pinned && registered(&self.config, its_name).ok() == entry,
            None if run.source == SOURCE => model == pinned,
            None => model.is_none() || name.is_none() || [name, pinned].contains(&model),
        };
        let was = &run.provenance;
        let still_holds = |then: &Option<String>, now: Option<String>| then.is_none() || *then == now;
        is_of_model
            && still_holds(&was.model_settings, entry.map(ModelConfig::digest))
            && still_holds(&was.app_checks, Some(self.config.app(setup.app).checks_digest()))
            && setup.prompt.is_none_or(|prompt| prompt.was_used_by(run))
            && was.overrides.is_empty()
            && was.checks.is_empty()
    }
}

/// Over the runs that called the app afresh, so that lucky runs cannot be had by running again.
fn overall_accuracy(runs: &[StoredRun], criterion: Name) -> Option<Rate> {
    let fresh =
        runs.iter().filter(|run| run.meta().provenance.fresh && run.meta().status == RunStatus::Finished);
    // An outage ends a streak, but says nothing of the prompt.
    let answered = fresh.filter(|run| 2 * run.figures().errors <= run.figures().cases);
    let each = answered.filter_map(|run| run.figures().accuracy(criterion));
    each.reduce(|sum, one| Rate { passed: sum.passed + one.passed, total: sum.total + one.total })
}
