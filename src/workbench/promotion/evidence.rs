//! Finds the runs that speak for a candidate, and the run of production to compare them with.

use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;

use crate::{
    Error, Result,
    analysis::{
        cases::ScoredRun,
        promotion::{Evidence, Trial, criterion_changes, streak},
        prompts::PRODUCTION,
    },
    config::ModelConfig,
    model::{Mode, Name, PromptVersion, RunMeta, RunStatus},
    runner::model::registered,
    store::Scope,
    workbench::{
        Workbench,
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
    /// The newest finished full run of a setup. An imported one will do.
    pub fn baseline_of(&self, setup: Setup) -> Result<Option<Arc<ScoredRun>>> {
        let snapshot = self.store.snapshot()?;
        let mut runs = snapshot
            .runs(Scope::app(setup.app))
            .filter_ok(|run| !run.is_scratch() && run.meta().is_whole() && self.is_run_of(run.meta(), setup));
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
        if let Some(damage) = snapshot.damage().first() {
            return Err(Error::clone(damage).at("a run that ends the streak may be out of sight"));
        }
        let rules = self.config.app(app).promotion;
        let golden = snapshot.golden_versions(app)?.pop().map(|version| version.dataset_version);
        let counts = |run: &RunMeta| {
            run.source == SOURCE
                && run.mode == Mode::Full
                && run.status != RunStatus::Running
                && run.dataset_version == golden
                && self.is_run_of(run, candidate)
        };
        let most = rules.clean_runs.saturating_add(SPARE_RUNS);
        let stored: Vec<_> =
            snapshot.runs(Scope::app(app)).filter_ok(|run| counts(run.meta())).take(most).try_collect()?;
        let mut runs: Vec<_> = stored.par_iter().map(|run| self.loaded.load(run)).collect::<Result<_>>()?;
        // Stopping a run that is going badly must not save the streak.
        runs.extend(
            self.unfinished(&snapshot, Some(app)).into_iter().flatten().filter(|run| counts(run.meta())),
        );
        runs.sort_by(|a, b| b.meta().position().cmp(&a.meta().position()));
        let compared: Vec<_> =
            runs.into_par_iter().take(most).map(|run| self.compare_with(run, baseline.clone())).collect();
        let newest = compared.iter().find(|one| one.candidate.meta().status == RunStatus::Finished);
        let criteria = newest
            .zip(baseline.as_ref())
            .map(|(one, baseline)| criterion_changes(baseline, &one.candidate, &one.gate));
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
