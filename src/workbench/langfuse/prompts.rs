//! Prompt versions, matched by their text. Neither side's `production` moves unasked.

use itertools::Itertools;
use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    Error, Result,
    analysis::prompts::{LATEST, PRODUCTION, PromptHistory, with_hash},
    error::ErrorKind,
    langfuse::{Langfuse, Prompt, absent},
    model::PromptVersion,
    workbench::{
        Workbench, check_name,
        prompts::{Audience, NewPrompt},
    },
};

const AUTHOR: &str = "langfuse";
/// Langfuse refuses a commit message of over 500 UTF-16 units.
const LONGEST_NOTE: usize = 250;

#[derive(Debug, Default, Serialize)]
pub struct PulledPrompt {
    pub app: String,
    /// The names of the new versions.
    pub added: Vec<String>,
    pub unchanged: usize,
    pub refused: Vec<Refusal>,
    /// Flipside's.
    pub production: Option<String>,
    pub langfuse_production: Option<u64>,
    /// Whether both are the same text.
    pub same_production: bool,
}

#[derive(Debug, Serialize)]
pub struct Refusal {
    pub langfuse_version: u64,
    pub reason: String,
}

pub struct PromptPush<'a> {
    /// In Langfuse.
    pub name: &'a str,
    /// Left out, it is `production` when that label is to move, else `latest`.
    pub version: Option<&'a str>,
    pub labels: &'a [String],
    pub production: bool,
}

#[derive(Debug, Serialize)]
pub struct PushedPrompt {
    pub version: String,
    pub name: String,
    pub langfuse_version: u64,
    pub is_new: bool,
    /// The labels that moved to it.
    pub labelled: Vec<String>,
}

impl Workbench {
    /// Each new version is an edit like any other. With `adopt`, Langfuse's `production` becomes that
    /// of an app which has none.
    pub fn pull_prompt(&self, from: &Langfuse, name: &str, app: &str, adopt: bool) -> Result<PulledPrompt> {
        check_name("app", app)?;
        let versions = from.prompt_versions(name)?;
        if versions.is_empty() {
            return Err(absent("prompt", name));
        }
        let live = versions.iter().find(|one| one.has_label(PRODUCTION));
        let before = self.prompt_history(app)?;
        if adopt {
            let live = live.ok_or_else(|| {
                Error::new(format!("no version of `{name}` is labelled production in Langfuse"))
                    .hint("Pull without --production.")
            })?;
            if before.production().is_none_or(|ours| !has_text(live, &ours.text)) {
                self.adopt_prompt(new_prompt(live, name, app, &before)).map_err(|error| {
                    match error.kind {
                        ErrorKind::Other if before.production().is_some() => error.hint(
                            "Pull without --production, run the version, and use `flipside prompt promote`.",
                        ),
                        _ => error,
                    }
                })?;
            }
        }
        let mut pulled = PulledPrompt { app: app.into(), ..PulledPrompt::default() };
        for version in &versions {
            if stored(&before, version).is_some() {
                pulled.unchanged += 1;
                continue;
            }
            let history = self.prompt_history(app)?;
            let new = new_prompt(version, name, app, &history);
            let outcome = match stored(&history, version) {
                // This pull has stored it already, and it still takes its turn as `latest`.
                Some(_) => self.record_prompt(new),
                None => self.push_prompt(new, Audience::Person),
            };
            match outcome {
                Ok(added) => pulled.added.push(added.version),
                Err(error) if error.kind == ErrorKind::Other => {
                    pulled.refused.push(Refusal { langfuse_version: version.version, reason: error.message })
                }
                Err(error) => return Err(error),
            }
        }
        let history = self.prompt_history(app)?;
        Ok(PulledPrompt {
            added: pulled.added.iter().unique().cloned().collect(),
            production: history.production().map(|ours| ours.version.clone()),
            langfuse_production: live.map(|live| live.version),
            same_production: history
                .production()
                .zip(live)
                .is_some_and(|(ours, live)| has_text(live, &ours.text)),
            ..pulled
        })
    }

    pub fn push_prompt_to(&self, to: &Langfuse, app: &str, push: &PromptPush) -> Result<PushedPrompt> {
        let ours = self.prompt_to_push(app, push)?;
        let versions = to.prompt_versions(push.name)?;
        // A version's config names its model and the like, and a push changes the text alone.
        let model = versions.iter().find(|one| one.has_label(PRODUCTION)).or(versions.last());
        let config = model.map_or_else(|| json!({}), |model| model.config.clone());
        let same = versions
            .iter()
            .filter(|one| has_text(one, &ours.text) && (!push.production || one.config == config))
            .max_by_key(|one| (one.has_label(PRODUCTION), one.config == config, one.version));
        let created;
        let theirs = match same {
            Some(same) => same,
            None => {
                let note = format!("Flipside {} {}", ours.version, ours.note);
                let note = format!("{:.LONGEST_NOTE$}", note.trim_end());
                created = to.create_prompt(push.name, &content(&ours, model)?, &config, &note)?;
                &created
            }
        };
        let wanted = push.labels.iter().cloned().chain(push.production.then(|| PRODUCTION.to_owned()));
        let labelled = wanted.unique().filter(|label| !theirs.has_label(label)).collect_vec();
        if !labelled.is_empty() {
            to.label_prompt(push.name, theirs.version, &labelled)?;
        }
        Ok(PushedPrompt {
            version: ours.version,
            name: push.name.into(),
            langfuse_version: theirs.version,
            is_new: same.is_none(),
            labelled,
        })
    }

    fn prompt_to_push(&self, app: &str, push: &PromptPush) -> Result<PromptVersion> {
        let is_reserved = |label: &&String| [PRODUCTION, LATEST].contains(&&*label.trim().to_lowercase());
        if let Some(label) = push.labels.iter().find(is_reserved) {
            return Err(Error::new(format!("--label cannot move `{label}`"))
                .hint("Use --production for that label. Langfuse moves `latest` itself."));
        }
        let which = push.version.unwrap_or(if push.production { PRODUCTION } else { LATEST });
        let (prompt, history) = (self.prompt(app, which)?, self.prompt_history(app)?);
        if history.with_hash(&prompt.hash).is_none() {
            return Err(Error::new(format!("the prompt file of {app} is not a stored version"))
                .hint("Store it with `flipside prompt push` first."));
        }
        if push.production && history.production().is_none_or(|live| live.hash != prompt.hash) {
            return Err(Error::new(format!("{} is not in production in Flipside", prompt.version)).hint(
                "Use `flipside prompt promote` first, or push without --production. Nothing was sent.",
            ));
        }
        Ok(prompt)
    }
}

/// A chat prompt's text is its messages as JSON, in one spelling.
fn text_of(prompt: &Value) -> String {
    let mut messages = match prompt {
        Value::String(text) => return text.clone(),
        other => other.clone(),
    };
    for message in messages.as_array_mut().into_iter().flatten().filter_map(Value::as_object_mut) {
        message.retain(|key, value| key != "type" || value.as_str() != Some("chatmessage"));
        message.sort_keys();
    }
    format!("{messages:#}\n")
}

fn has_text(theirs: &Prompt, text: &str) -> bool {
    match &theirs.prompt {
        Value::String(own) => own == text,
        messages => serde_json::from_str::<Value>(text).is_ok_and(|ours| text_of(&ours) == text_of(messages)),
    }
}

fn stored<'a>(history: &'a PromptHistory, theirs: &Prompt) -> Option<&'a PromptVersion> {
    history.versions.iter().rfind(|ours| has_text(theirs, &ours.text))
}

fn new_prompt(theirs: &Prompt, name: &str, app: &str, history: &PromptHistory) -> NewPrompt {
    let known = stored(history, theirs);
    let text = known.map_or_else(|| text_of(&theirs.prompt), |known| known.text.clone());
    let mut version = format!("langfuse-{}", theirs.version);
    // One version's text changes with the prompts that it includes.
    if history.find(&version).is_some() {
        version = with_hash(&version, &PromptVersion::hash_of(&text));
    }
    let origin = || format!("Version {} of {name} in Langfuse", theirs.version);
    NewPrompt {
        app: app.into(),
        text,
        version: known.is_none().then_some(version),
        note: theirs.commit_message.clone().unwrap_or_else(origin),
        author: AUTHOR.into(),
        ..NewPrompt::default()
    }
}

/// All versions of a prompt in Langfuse are text, or all are chat.
fn content(ours: &PromptVersion, sibling: Option<&Prompt>) -> Result<Value> {
    if sibling.is_none_or(|sibling| sibling.prompt.is_string()) {
        return Ok(ours.text.as_str().into());
    }
    serde_json::from_str::<Vec<Value>>(&ours.text).map(Value::Array).map_err(|_| {
        Error::new(format!("the prompt is a chat prompt in Langfuse, and {} is plain text", ours.version))
            .hint("Write it as a JSON list of messages, as a pull does, or push it under another --name.")
    })
}
