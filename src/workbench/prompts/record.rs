//! Storing versions and moving labels, with no rule applied.

use super::{FILE, LONGEST_PROMPT, no_such_prompt, too_long};
use crate::{
    Error, Result,
    analysis::prompts::{LATEST, PRODUCTION, PromptHistory},
    model::{PromptAction, PromptEvent, PromptVersion, Time},
    store::Transaction,
    workbench::Workbench,
};

const LONGEST_NAME: usize = 64;

#[derive(Debug, Clone, Default)]
pub struct NewPrompt {
    pub app: String,
    pub text: String,
    /// Left out, it is the stored version with this text, or else the next number.
    pub version: Option<String>,
    /// Left out, it is `latest`.
    pub parent: Option<String>,
    pub note: String,
    pub author: String,
    /// For a version that was made in the past.
    pub at: Option<Time>,
}

impl NewPrompt {
    pub(super) fn check(&self) -> Result<()> {
        if self.text.trim().is_empty() {
            return Err(Error::new("the prompt is empty").hint("Give its whole text."));
        }
        if self.text.len() > LONGEST_PROMPT {
            return Err(too_long());
        }
        let is_sound = |name: &str| {
            (1..=LONGEST_NAME).contains(&name.len())
                && name.chars().all(|letter| letter.is_alphanumeric() || "._-".contains(letter))
                && ![LATEST, PRODUCTION, FILE].contains(&name)
        };
        match self.version.as_deref().filter(|name| !is_sound(name)) {
            Some(name) => Err(Error::new(format!("`{name}` cannot name a version")).hint(
                "Use up to 64 letters, digits, dots, dashes and underscores, other than a label's name.",
            )),
            None => Ok(()),
        }
    }

    fn stored_in<'a>(&self, history: &'a PromptHistory) -> Result<Option<&'a PromptVersion>> {
        let hash = PromptVersion::hash_of(&self.text);
        match self.version.as_ref().map_or(history.with_hash(&hash), |name| history.find(name)) {
            Some(other) if other.hash != hash => {
                Err(Error::new(format!("{} already has a {} with other text", self.app, other.version))
                    .hint("Versions never change. Choose another name, or leave the name out."))
            }
            stored => Ok(stored),
        }
    }
}

impl Workbench {
    /// Stores a version and labels it `latest`. Doing so twice changes nothing.
    pub fn record_prompt(&self, new: NewPrompt) -> Result<PromptVersion> {
        new.check()?;
        self.store.write(|transaction| {
            let history = transaction.before().prompt_history(&new.app)?;
            let at = new.at.map_or_else(|| transaction.next_time::<PromptEvent>(&new.app, "at"), Ok)?;
            let version = match new.stored_in(&history)? {
                Some(stored) if new.at.is_some() || history.latest() == Some(stored) => {
                    return Ok(stored.clone());
                }
                Some(stored) => stored.clone(),
                None => {
                    let version = PromptVersion {
                        app: new.app,
                        version: new.version.unwrap_or_else(|| history.next_name()),
                        hash: PromptVersion::hash_of(&new.text),
                        parent: new.parent.or_else(|| history.latest().map(|latest| latest.version.clone())),
                        note: new.note,
                        author: new.author.clone(),
                        created_at: at,
                        text: new.text,
                    };
                    transaction.append(std::slice::from_ref(&version))?;
                    version
                }
            };
            move_label(transaction, PromptAction::Pushed, &version, &new.author, at)?;
            Ok(version)
        })
    }

    /// Stores the text that a run is about to use, and moves no label.
    pub fn keep_prompt(&self, prompt: &PromptVersion) -> Result<()> {
        if self.prompt_history(&prompt.app)?.with_hash(&prompt.hash).is_some() {
            return Ok(());
        }
        self.store.write(|transaction| transaction.append(std::slice::from_ref(prompt)).map(drop))
    }

    /// Records that a version went live at `at` by some way other than a promotion.
    pub fn record_production(&self, app: &str, which: &str, at: Time, author: &str) -> Result<()> {
        self.store.write(|transaction| {
            let history = transaction.before().prompt_history(app)?;
            let version = history.find(which).ok_or_else(|| no_such_prompt(app, &history, which))?;
            move_label(transaction, PromptAction::Adopted, version, author, at)
        })
    }
}

pub fn move_label(
    transaction: &mut Transaction,
    action: PromptAction,
    to: &PromptVersion,
    author: &str,
    at: Time,
) -> Result<()> {
    let PromptVersion { app, version, hash, .. } = to.clone();
    transaction.append(&[PromptEvent { app, action, version, hash, author: author.into(), at }]).map(drop)
}
