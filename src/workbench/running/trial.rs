//! Keeps an experiment on the main branch from becoming the baseline, where its worse score would
//! let a regression through.

use super::RunRequest;
use crate::{
    Result,
    model::{Departure, Mode, RunMeta},
    workbench::Workbench,
};

impl Workbench {
    pub(super) fn mark_other_golden_set(&self, meta: &mut RunMeta) -> Result<()> {
        let current = self.golden_versions(&meta.app)?.pop().map(|version| version.dataset_version);
        if current.is_some() && current != meta.dataset_version {
            meta.provenance.depart(Departure::OtherGoldenSet);
        }
        Ok(())
    }

    /// Marks a run that tries what neither the project's settings nor its baseline have, and gives a
    /// note that says so. A job that always passes the same flags thus goes on making baselines.
    pub(super) fn mark_trial(&self, request: &RunRequest, meta: &mut RunMeta) -> Result<Option<String>> {
        let settings = self.config.app(&meta.app);
        let could_qualify = meta.mode == Mode::Full && self.main_branch(meta).or_any(true).speaks_for(meta);
        if request.branch.is_some() || !could_qualify {
            return Ok(None);
        }
        let Ok(Some(baseline)) = self.default_baseline(meta) else { return Ok(None) };
        let usual_model = (settings.usual_model())
            .map(|name| self.model_entry(name, None).map_or(name.clone(), |entry| entry.model));
        let usual_prompt = self.prompt_for_run(&meta.app, None)?.map(|prompt| prompt.hash);
        let (is, was) = (&meta.provenance, &baseline.meta().provenance);
        // Two entries of the registry may pin one model with different parameters.
        let is_another_entry = is.model_name.is_some()
            && is.model_name.as_ref() != settings.usual_model()
            && is.model_name != was.model_name;
        let is_another_model = meta.model != usual_model && meta.model != baseline.meta().model;
        let novelties = [
            ("another model", is_another_entry || is_another_model),
            ("another prompt", is.prompt_hash != usual_prompt && is.prompt_hash != was.prompt_hash),
            ("other overrides", !is.overrides.is_empty() && is.overrides != was.overrides),
            ("other checks", !is.checks.is_empty() && is.checks != was.checks),
        ];
        let Some((tried, _)) = novelties.into_iter().find(|&(_, is_new)| is_new) else { return Ok(None) };
        meta.provenance.depart(Departure::Trial);
        Ok(Some(format!("This run tries {tried}, so it will not replace {} as the baseline.", baseline.id())))
    }
}
