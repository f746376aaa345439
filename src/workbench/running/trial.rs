//! Keeps an experiment on the main branch from becoming the baseline, where its worse score would
//! let a regression through.

use super::{RunRequest, detail};
use crate::{
    Result,
    model::{Mode, RunMeta},
    workbench::Workbench,
};

impl Workbench {
    /// Marks a run that tries what neither the project's settings nor its baseline have, and gives a
    /// note that says so. A job that always passes the same flags thus goes on making baselines.
    pub(super) fn mark_trial(&self, request: &RunRequest, meta: &mut RunMeta) -> Result<Option<String>> {
        let settings = self.config.app(&meta.app);
        let is_on_main = meta.branch.as_ref().is_none_or(|branch| settings.is_main_branch(branch));
        if request.branch.is_some() || meta.mode != Mode::Full || !is_on_main || meta.is_trial() {
            return Ok(None);
        }
        let Ok(Some(baseline)) = self.default_baseline(meta) else { return Ok(None) };
        let usual_model = (settings.usual_model())
            .map(|name| self.model_entry(name, None).map_or(name.clone(), |entry| entry.model));
        let usual_prompt = self.prompt_for_run(&meta.app, None)?.map(|prompt| prompt.hash);
        let is_new = |key: &str, usual: Option<&String>| {
            ![usual, baseline.meta().details.get(key)].contains(&meta.details.get(key))
        };
        // Two entries of the registry may pin one model with different parameters.
        let is_another_entry = meta.details.contains_key(detail::MODEL_NAME)
            && is_new(detail::MODEL_NAME, settings.usual_model());
        let departures = [
            (
                "another model",
                is_another_entry || meta.model != usual_model && meta.model != baseline.meta().model,
            ),
            ("another prompt", is_new(detail::PROMPT_HASH, usual_prompt.as_ref())),
            ("other overrides", is_new(detail::OVERRIDES, None)),
            ("other checks", is_new(detail::CHECKS, None)),
        ];
        Ok(departures.iter().find(|(_, holds)| *holds).map(|(tried, _)| {
            meta.details.insert(RunMeta::TRIAL_DETAIL.into(), "true".into());
            format!("This run tries {tried}, so it will not replace {} as the baseline.", baseline.id())
        }))
    }
}
