//! The prompt, model and target that a request comes to.

use super::{RunRequest, overrides};
use crate::{
    Result,
    config::ModelConfig,
    model::{GoldenCase, PromptVersion, RunMeta, Time},
    runner::{
        AnyRig, Target, WorstCost,
        engine::{Answers, Engine},
        model::registered,
        protocol::Candidate,
    },
    workbench::Workbench,
};

impl Workbench {
    /// Settles the candidate, and records it in `meta`.
    pub(super) fn engine_for(
        &self,
        request: &RunRequest,
        meta: &mut RunMeta,
        rig: Option<Box<dyn AnyRig>>,
        cases: &[GoldenCase],
        notes: &mut Vec<String>,
    ) -> Result<(Engine, Option<PromptVersion>)> {
        let app = meta.app.clone();
        let settings = self.config.app(&app);
        let prompt = self.prompt_for(&app, request)?;
        meta.prompt_version.clone_from(&request.prompt_version);
        prompt.iter().for_each(|prompt| prompt.stamp(meta));

        let name = request.model.as_ref().or(settings.usual_model());
        let model = name.and_then(|name| self.model_entry(name, request.pinned_model.as_deref()));
        meta.model =
            model.as_ref().map(|entry| &entry.model).or(request.pinned_model.as_ref()).or(name).cloned();
        meta.provenance.model_settings = model.as_ref().map(ModelConfig::digest);
        match (name, &model) {
            (Some(name), Some(_)) => meta.provenance.model_name = Some(name.clone()),
            (Some(name), None) if !self.config.models.is_empty() => {
                notes
                    .push(format!("The model registry has no `{name}`, so the app gets that name as it is."));
            }
            _ => {}
        }
        meta.provenance.overrides = overrides::without_secrets(&meta.provenance.overrides);
        let overrides = settings.overrides.clone().into_iter().chain(request.overrides.clone()).collect();
        let candidate = Candidate {
            prompt_version: meta.prompt_version.clone(),
            prompt: prompt.as_ref().map(|prompt| prompt.text.clone()),
            model: meta.model.clone(),
            commit: meta.commit.clone(),
            overrides: overrides::with_secrets(overrides)?,
        };
        let rig = match rig {
            Some(rig) => rig,
            None => Box::new(Target::new(&self.config, &app, &candidate, model.as_ref())?),
        };
        let engine = Engine::new(&self.config, &app, Answers::Rig(rig), candidate, model, cases)?;
        let is_unbounded = |case| matches!(engine.worst_cost(case), WorstCost::Unknown);
        if request.max_cost_usd.is_some() && cases.first().is_some_and(is_unbounded) {
            notes.push(format!(
                "To keep the cost limit, {app} gets one call at a time. Set its `max_call_usd` to allow more."
            ));
        }
        Ok((engine, prompt))
    }

    fn prompt_for(&self, app: &str, request: &RunRequest) -> Result<Option<PromptVersion>> {
        let Some(text) = request.prompt_text.clone() else {
            return self.prompt_for_run(app, request.prompt_version.as_deref());
        };
        let hash = PromptVersion::hash_of(&text);
        let stored = self.prompt_history(app)?.with_hash(&hash).map(|stored| stored.version.clone());
        Ok(Some(PromptVersion {
            app: app.into(),
            version: request
                .prompt_version
                .clone()
                .or(stored)
                .unwrap_or_else(|| format!("text-{}", &hash[..8])),
            note: "Given with a run".into(),
            created_at: Time::now(),
            hash,
            text,
            ..PromptVersion::default()
        }))
    }

    pub(super) fn model_entry(&self, name: &str, pinned: Option<&str>) -> Option<ModelConfig> {
        let named = registered(&self.config, name).ok();
        let Some(pinned) = pinned.filter(|&pinned| named.is_none_or(|entry| entry.model != pinned)) else {
            return named.cloned();
        };
        // The prices are those of the model that the name stands for today.
        let unpriced =
            |entry: &ModelConfig| ModelConfig { model: pinned.into(), price_in: None, ..entry.clone() };
        self.config.models.values().find(|entry| entry.model == pinned).cloned().or(named.map(unpriced))
    }
}
