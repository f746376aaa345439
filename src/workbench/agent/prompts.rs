//! Prompts for an agent. A person may have put a held-out case in one, so such passages are cut out.

use itertools::Itertools;

use super::Agent;
use crate::{
    Error, Result,
    analysis::{memorising::passages, prompts::PromptHistory},
    model::PromptVersion,
    workbench::{
        promotion::PromptStatus,
        prompts::{Audience, NewPrompt},
    },
};

const WITHHELD: &str = "[held-out text withheld]";

impl Agent {
    /// Its versions have their notes and no text.
    pub fn prompt_history(&self, app: &str) -> Result<PromptHistory> {
        let mut history = self.workbench.prompt_history(app)?;
        history.versions.iter_mut().for_each(|version| version.text.clear());
        self.withhold(app, history.versions.iter_mut().map(|version| &mut version.note).collect())?;
        Ok(history)
    }

    pub fn prompt(&self, app: &str, which: &str) -> Result<PromptVersion> {
        let mut prompt = self.workbench.prompt(app, which)?;
        self.withhold(app, vec![&mut prompt.text, &mut prompt.note])?;
        Ok(prompt)
    }

    pub fn push_prompt(
        &self,
        app: &str,
        text: String,
        note: String,
        parent: Option<String>,
    ) -> Result<PromptVersion> {
        if text.contains(WITHHELD) {
            return Err(Error::new(format!("the text still says {WITHHELD}")).hint(
                "That passage quotes a held-out case. Leave it out, or write an example of your own.",
            ));
        }
        let new = NewPrompt {
            app: app.into(),
            text,
            note,
            parent,
            author: self.name.clone(),
            ..NewPrompt::default()
        };
        // It may be a stored version, with a person's note.
        self.prompt(app, &self.workbench.push_prompt(new, Audience::Agent)?.version)
    }

    pub fn prompt_status(
        &self,
        app: &str,
        which: Option<&str>,
        criterion: Option<&str>,
    ) -> Result<PromptStatus> {
        self.workbench.prompt_status(app, which, criterion).map(without_text)
    }

    pub fn request_promotion(
        &self,
        app: &str,
        which: &str,
        criterion: &str,
        note: &str,
    ) -> Result<PromptStatus> {
        self.workbench.request_promotion(app, which, criterion, note, &self.name).map(without_text)
    }

    fn withhold(&self, app: &str, texts: Vec<&mut String>) -> Result<()> {
        let cases = self.workbench.guarded_cases(app)?;
        let heldout_in = |text: &str| {
            passages(text, "", &cases).into_iter().filter(|passage| passage.is_heldout && !passage.is_id)
        };
        // One search of them all usually shows that there is nothing to do.
        if cases.iter().all(|case| !case.is_heldout) || heldout_in(&texts.iter().join("\n")).next().is_none()
        {
            return Ok(());
        }
        for text in texts {
            heldout_in(text).rev().for_each(|passage| text.replace_range(passage.bytes, WITHHELD));
        }
        Ok(())
    }
}

fn without_text(mut status: PromptStatus) -> PromptStatus {
    for prompt in std::iter::once(&mut status.version).chain(&mut status.production) {
        (prompt.text, prompt.note) = Default::default();
    }
    status
}
