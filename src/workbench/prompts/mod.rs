//! Prompt versions: finding them, and adding to them.

mod push;
mod record;

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use itertools::Itertools;
pub use push::Audience;
pub use record::NewPrompt;
pub(super) use record::move_label;

use super::Workbench;
use crate::{
    Error, Result,
    analysis::prompts::{LATEST, PRODUCTION, PromptHistory, with_hash},
    error::OrCannot,
    model::{PromptVersion, RunMeta, Time},
};

/// Names the app's prompt file, as it is now.
pub const FILE: &str = "file";
const LONGEST_PROMPT: usize = 1 << 20;

impl Workbench {
    pub fn prompt_history(&self, app: &str) -> Result<PromptHistory> {
        self.store.snapshot()?.prompt_history(app)
    }

    /// With the app's prompt file as the newest version, if its text is not stored.
    pub fn prompts_with_file(&self, app: &str) -> Result<PromptHistory> {
        let mut history = self.prompt_history(app)?;
        let unstored =
            self.prompt_file(app, &history)?.filter(|file| history.with_hash(&file.hash).is_none());
        history.versions.extend(unstored);
        Ok(history)
    }

    /// By name, label or hash. Until the first push, `latest` is the app's prompt file, and `production`
    /// is that file as the main branch has it.
    pub fn prompt(&self, app: &str, which: &str) -> Result<PromptVersion> {
        let history = self.prompt_history(app)?;
        self.find_prompt(app, &history, which)?.ok_or_else(|| no_such_prompt(app, &history, which))
    }

    /// With none named: the file, else `production`, else `latest`. `None` when the app keeps its
    /// prompts itself.
    pub fn prompt_for_run(&self, app: &str, which: Option<&str>) -> Result<Option<PromptVersion>> {
        let history = self.prompt_history(app)?;
        match which {
            _ if history.versions.is_empty() && self.prompt_path(app).is_none() => Ok(None),
            Some(which) => self.prompt(app, which).map(Some),
            None => {
                let labelled = history.production().or(history.latest()).cloned();
                Ok(self.prompt_file(app, &history)?.or(labelled))
            }
        }
    }

    pub fn prompt_of_run(&self, run: &RunMeta) -> Result<Option<PromptVersion>> {
        let versions = self.prompt_history(&run.app)?.versions.into_iter();
        let used = versions.filter(|one| one.was_used_by(run));
        Ok(used.max_by_key(|one| run.prompt_version.as_ref() == Some(&one.version)))
    }

    pub(super) fn find_prompt(
        &self,
        app: &str,
        history: &PromptHistory,
        which: &str,
    ) -> Result<Option<PromptVersion>> {
        if let Some(stored) = history.find(which) {
            return Ok(Some(stored.clone()));
        }
        if which == PRODUCTION
            && let Some(of_main) = self.prompt_on_main(app, history)?
        {
            return Ok(Some(of_main));
        }
        let is_label = which == FILE || (history.events.is_empty() && [LATEST, PRODUCTION].contains(&which));
        let file = self.prompt_file(app, history)?.filter(|file| is_label || file.version == which);
        Ok(file.or_else(|| history.production().filter(|_| which == LATEST).cloned()))
    }

    pub(super) fn prompt_path(&self, app: &str) -> Option<PathBuf> {
        self.config.app(app).prompt.as_ref().map(|path| self.config.project().join(path))
    }

    pub(super) fn prompt_file(&self, app: &str, history: &PromptHistory) -> Result<Option<PromptVersion>> {
        let Some(path) = self.prompt_path(app) else { return Ok(None) };
        let text = read_prompt(File::open(&path).or_cannot("read", &path)?, &path)?;
        Ok(Some(version_of_file(app, history, text)))
    }

    /// `None` where git does not have the file on the main branch.
    fn prompt_on_main(&self, app: &str, history: &PromptHistory) -> Result<Option<PromptVersion>> {
        let config = self.config.app(app);
        let Some(path) = config.prompt.as_deref().map(Path::new) else { return Ok(None) };
        let checkout = self.checkout();
        let named = config.main_branch.as_deref().or(checkout.default_branch.as_deref());
        let branches = named.map_or(vec!["main", "master"], |name| vec![name]);
        let Some(text) = branches.iter().find_map(|branch| checkout.file_on(branch, path)) else {
            return Ok(None);
        };
        Ok(Some(version_of_file(app, history, read_prompt(text.as_bytes(), path)?)))
    }
}

/// The stored version with the text, or one that is named after the file and not stored yet.
fn version_of_file(app: &str, history: &PromptHistory, text: String) -> PromptVersion {
    let hash = PromptVersion::hash_of(&text);
    history.with_hash(&hash).cloned().unwrap_or_else(|| PromptVersion {
        app: app.into(),
        version: with_hash(FILE, &hash),
        hash,
        note: "From the prompt file".into(),
        created_at: Time::now(),
        text,
        ..PromptVersion::default()
    })
}

pub fn read_prompt(source: impl Read, path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    source.take(LONGEST_PROMPT as u64 + 1).read_to_end(&mut bytes).or_cannot("read", path)?;
    prompt_text(bytes).map_err(|error| error.at(path.display()))
}

/// A file's text, the same whichever editor saved it: with no byte-order mark, and plain line ends.
pub fn prompt_text(bytes: Vec<u8>) -> Result<String> {
    match encoding_rs::UTF_8.decode(&bytes) {
        _ if bytes.len() > LONGEST_PROMPT => Err(too_long()),
        (text, _, false) if !text.contains('\0') => Ok(text.replace("\r\n", "\n")),
        _ => Err(Error::new("this is not UTF-8 text").hint("Save the prompt as UTF-8.")),
    }
}

fn too_long() -> Error {
    Error::new("the prompt is longer than 1 MiB").hint("Check that it is the right text.")
}

fn no_such_prompt(app: &str, history: &PromptHistory, which: &str) -> Error {
    let newest = history.versions.iter().rev().take(8).map(|one| &one.version).join(", ");
    let hint = match which {
        FILE => format!("Name it with `prompt = \"PATH\"` under [apps.{app}] in flipside.toml."),
        PRODUCTION => "Record the one that is live with `flipside prompt push FILE --production`.".into(),
        _ if newest.is_empty() => "Add one with `flipside prompt push FILE`.".into(),
        _ => format!("Its newest versions are {newest}."),
    };
    Error::not_found(format!("{app} has no prompt `{which}`")).hint(hint)
}
