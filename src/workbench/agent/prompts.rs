//! Prompts for an agent. A person may have put a held-out case in one, so such passages are cut out.

use std::sync::Arc;

use itertools::Itertools;

use super::Agent;
use crate::{
    Error, Result,
    analysis::{memorising::passages, promotion::Blocker, prompts::PromptHistory},
    model::{Name, PromptVersion},
    workbench::{
        promotion::PromptStatus,
        prompts::{Audience, NewPrompt},
    },
};

const WITHHELD: &str = "[held-out text withheld]";
/// More than a streak and its baseline.
const RUNS_FOR_A_VEIL: usize = 12;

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
        criterion.map_or(Ok(()), |name| self.check_is_open(app, name.into()))?;
        self.without_text(self.workbench.prompt_status(app, which, criterion)?)
    }

    pub fn request_promotion(
        &self,
        app: &str,
        which: &str,
        criterion: &str,
        note: &str,
    ) -> Result<PromptStatus> {
        self.check_is_open(app, criterion.into())?;
        self.without_text(self.workbench.request_promotion(app, which, criterion, note, &self.name)?)
    }

    fn check_is_open(&self, app: &str, criterion: Name) -> Result<()> {
        let runs = self.newest_runs(app, RUNS_FOR_A_VEIL)?;
        let runs = runs.iter().map(Arc::as_ref).collect_vec();
        let veil = self.veil(app, &runs)?;
        if veil.open.has(criterion) { Ok(()) } else { veil.check(criterion, &runs) }
    }

    fn without_text(&self, mut status: PromptStatus) -> Result<PromptStatus> {
        let evidence = &mut status.evidence;
        let ids = evidence.runs.iter().map(|trial| &trial.run_id).chain(&evidence.baseline_run_id);
        let runs: Vec<_> = ids.map(|id| self.workbench.load(id)).try_collect()?;
        let veil = self.veil(&evidence.app, &runs.iter().map(Arc::as_ref).collect_vec())?;
        evidence.criterion = evidence.criterion.map(|name| veil.name(name));
        evidence.criteria.iter_mut().for_each(|change| change.criterion = veil.name(change.criterion));
        let unclean = status.blockers.iter_mut().filter_map(|blocker| match blocker {
            Blocker::RunNotClean(trial) => Some(trial),
            _ => None,
        });
        for trial in evidence.runs.iter_mut().chain(unclean) {
            trial.reasons = trial.reasons.drain(..).filter_map(|reason| veil.reason(reason)).collect();
        }
        for prompt in std::iter::once(&mut status.version).chain(&mut status.production) {
            (prompt.text, prompt.note) = Default::default();
        }
        Ok(status)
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
