//! Pointing a logical name of the registry at another model.

use std::fs;

use itertools::Itertools;
use toml_edit::{DocumentMut, Item};

use super::{Setup, record_of, replace_file};
use crate::{
    Error, Result,
    analysis::{promotion::Evidence, prompts::PRODUCTION},
    config::{Config, ModelConfig},
    error::OrCannot,
    model::{Promotion, PromotionAction},
    runner::model::registered,
    workbench::Workbench,
};

#[derive(Debug, Clone, PartialEq)]
pub struct ModelStatus {
    pub name: String,
    /// The registry entry whose settings `name` would get.
    pub candidate: String,
    /// The providers' own names.
    pub from: String,
    pub to: String,
    /// One for each app that uses the name.
    pub apps: Vec<Evidence>,
    /// They would become new, uncalibrated versions.
    pub judges: Vec<String>,
}

impl ModelStatus {
    pub fn is_promotable(&self) -> bool {
        self.apps.iter().all(|evidence| evidence.blockers().is_empty())
    }
}

impl Workbench {
    /// The logical name of the model that an app runs on.
    pub fn model_of(&self, app: &str) -> Option<&str> {
        self.config.app(app).usual_model().map(String::as_str)
    }

    /// The apps and the judges that use a logical name.
    pub fn users_of_model(&self, name: &str) -> (Vec<String>, Vec<String>) {
        let apps = self.config.apps.keys().filter(|app| self.model_of(app) == Some(name));
        let judges = self.config.judges.iter().filter(|(_, judge)| judge.model == name);
        (apps.cloned().collect(), judges.map(|(id, _)| id.clone()).collect())
    }

    pub fn model_status(&self, name: &str, candidate: &str) -> Result<ModelStatus> {
        let (now, next) = (entry(&self.config, name)?, entry(&self.config, candidate)?);
        let (apps, judges) = self.users_of_model(name);
        if now == next {
            return Err(Error::new(format!("`{name}` has the settings of `{candidate}` already")));
        }
        if apps.is_empty() {
            return Err(Error::new(format!("no app runs on `{name}`, so no gate can vouch for the change"))
                .hint("Edit its entry in flipside.toml."));
        }
        let of_app = |app: &String| {
            let prompt = self.find_prompt(app, &self.prompt_history(app)?, PRODUCTION)?;
            let setup = |model| Setup { app, prompt: prompt.as_ref(), model: Some(model) };
            self.evidence(setup(candidate), self.baseline_of(setup(name))?, None)
        };
        Ok(ModelStatus {
            name: name.into(),
            candidate: candidate.into(),
            from: now.model.clone(),
            to: next.model.clone(),
            apps: apps.iter().map(of_app).try_collect()?,
            judges,
        })
    }

    /// Rewrites one entry of the configuration, whose comments and other entries stay as they are.
    pub fn promote_model(&self, reviewed: &ModelStatus, author: &str) -> Result<()> {
        let ModelStatus { name, candidate, .. } = reviewed;
        self.store.write(|transaction| {
            let status = self.model_status(name, candidate)?;
            let path = self.config.path.as_deref().filter(|_| status.is_promotable());
            let path = path
                .ok_or_else(|| Error::new(format!("`{candidate}` cannot be promoted as things stand now")))?;
            if Config::read(path)?.models != self.config.models {
                return Err(Error::new("the registry has changed meanwhile")
                    .at(path.display())
                    .hint("Try again."));
            }
            let text = with_settings_of(&fs::read_to_string(path).or_cannot("read", path)?, name, candidate);
            let record = |evidence| Promotion {
                candidate: status.to.clone(),
                replaces: Some(status.from.clone()),
                note: name.clone(),
                ..record_of(evidence, PromotionAction::ModelChanged, author)
            };
            transaction.append(&status.apps.iter().map(record).collect_vec())?;
            replace_file(path, &text.ok_or_else(|| Error::new(format!("cannot edit {}", path.display())))?)
        })
    }
}

fn entry<'a>(config: &'a Config, name: &str) -> Result<&'a ModelConfig> {
    registered(config, name)?;
    config.models.get(name).ok_or_else(|| {
        Error::not_found(format!("`{name}` is a provider's name for a model"))
            .hint("Give its name in [models].")
    })
}

fn with_settings_of(toml: &str, name: &str, candidate: &str) -> Option<String> {
    let mut document: DocumentMut = toml.parse().ok()?;
    let models = document.get_mut("models")?;
    let settings = models.get(candidate)?.clone().into_value().ok()?;
    let settings = settings.as_inline_table()?;
    let entry = models.get_mut(name)?.as_table_like_mut()?;
    let unwanted = entry.iter().map(|(key, _)| key.to_owned()).filter(|key| !settings.contains_key(key));
    for key in unwanted.collect_vec() {
        entry.remove(&key);
    }
    for (key, value) in settings {
        let mut value = value.clone();
        *value.decor_mut() =
            entry.get(key).and_then(Item::as_value).map(|old| old.decor().clone()).unwrap_or_default();
        match entry.get_mut(key).filter(|old| old.is_value()) {
            Some(old) => *old = Item::Value(value),
            None => drop(entry.insert(key, Item::Value(value))),
        }
    }
    Some(document.to_string())
}
