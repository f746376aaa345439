//! Plans that start from an earlier run: a rerun, a rescore, and the rest of one that was stopped.

use super::{
    Plan, RunRequest,
    plan::{Origin, Recipe},
};
use crate::{
    Error, Result,
    analysis::cases::ScoredRun,
    model::{RunMeta, RunStatus},
    workbench::Workbench,
};

impl Workbench {
    /// The run's cases again, never from the cache. What `request` leaves out is as it was in the run.
    pub fn plan_rerun(&self, run: &ScoredRun, request: &RunRequest) -> Result<Plan> {
        let (meta, mut request) = (run.meta(), request.clone());
        let was = self.request_like(meta)?;
        let keeps_prompt = request.prompt_version.is_none() && request.prompt_text.is_none();
        if request.model.is_none() {
            (request.model, request.pinned_model) = (was.model, was.pinned_model);
        }
        if keeps_prompt {
            request.prompt_version.clone_from(&was.prompt_version);
        }
        request.overrides = was.overrides.into_iter().chain(request.overrides).collect();
        request.dataset_version = request.dataset_version.or(was.dataset_version);
        if request.checks.is_empty() {
            request.checks.clone_from(&meta.provenance.checks);
        }
        if request.baseline.is_none() {
            request.baseline = self.default_baseline(meta)?.map(|baseline| baseline.id().into());
        }
        let mut plan = self.plan(RunRequest { no_cache: true, ..request }, Origin::Rerun(run), None, None)?;
        if let (Some(version), None, true) = (&meta.prompt_version, was.prompt_version, keeps_prompt) {
            plan.notes.push(format!(
                "The text of prompt {version} is not stored, so the app's present one is used."
            ));
        }
        Ok(plan)
    }

    /// As [`RunRequest::like`], without the versions that this workspace does not hold.
    pub(super) fn request_like(&self, run: &RunMeta) -> Result<RunRequest> {
        let mut request = RunRequest::like(run);
        let versions = self.golden_versions(&run.app)?;
        request.dataset_version.take_if(|id| !versions.iter().any(|known| known.dataset_version == *id));
        if self.prompt_for_run(&run.app, None)?.is_some() {
            request.prompt_version = self.prompt_of_run(run)?.map(|prompt| prompt.version);
        }
        Ok(request)
    }

    /// Today's checks on the run's stored outputs.
    pub fn plan_rescore(&self, run: &ScoredRun, request: &RunRequest) -> Result<Plan> {
        if run.meta().status != RunStatus::Finished {
            return Err(
                Error::new(format!("{} did not finish", run.id())).hint("Resume it, or run it again.")
            );
        }
        let baseline = request.baseline.clone().or_else(|| run.meta().baseline_run_id.clone());
        self.plan(RunRequest { baseline, ..request.clone() }, Origin::Rescore(run), None, None)
    }

    /// The attempts that a stopped run has yet to make. Until the plan is dropped, nobody else can resume it.
    pub fn plan_resume(&self, run_id: &str, max_cost_usd: Option<f64>) -> Result<Plan> {
        if !self.store.has_journal(run_id) || self.store.snapshot()?.has_run(run_id) {
            return Err(Error::new(format!("{run_id} has nothing to resume"))
                .hint(format!("`flipside rerun {run_id}` runs its cases again.")));
        }
        let journal = self.store.take_journal(run_id)?;
        let (recipe, was): (Recipe, _) = (journal.recipe()?, &journal.meta().provenance);
        let earlier = |id: &Option<String>| id.as_ref().map(|id| self.load(id)).transpose();
        let (rescored, rerun) = (earlier(&was.rescore_of)?, earlier(&was.rerun_of)?);
        let origin = rescored.as_deref().map(Origin::Rescore).or(rerun.as_deref().map(Origin::Rerun));
        let request = RunRequest { max_cost_usd, ..recipe.request.clone() };
        let mut plan = self.plan(request, origin.unwrap_or(Origin::GoldenSet), None, Some(&recipe))?;
        if was.found.is_none() {
            return Err(
                Error::new(format!("{run_id} was begun by an earlier release")).hint("Start a new run.")
            );
        }
        if plan.recipe.fingerprint != recipe.fingerprint {
            return Err(Error::new(format!(
                "the code, target, model or checks have changed since {run_id} began"
            ))
            .hint("One run cannot mix two versions. Go back to that one, or start a new run."));
        }
        let done: foldhash::HashSet<_> =
            journal.attempts().iter().map(|made| (made.case_id, made.repeat)).collect();
        plan.tasks.retain(|&(case, repeat)| !done.contains(&(plan.cases[case].case_id, repeat)));
        Ok(Plan { meta: journal.meta().clone(), journal: Some(journal), ..plan })
    }
}
