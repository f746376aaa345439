//! A person's or an agent's edit, which must not memorise the golden set.

use super::{NewPrompt, record::move_label};
use crate::{
    Error, Result,
    analysis::{
        memorising::{CaseText, Passage, passages},
        prompts::PRODUCTION,
    },
    model::{NameSet, PromptAction, PromptEvent, PromptVersion},
    workbench::Workbench,
};

const MOST_PASSAGES: usize = 5;
const LONGEST_PASSAGE: usize = 200;

/// Who reads a refusal.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Audience {
    Person,
    /// Is told where a held-out case is quoted, and not which words those are.
    Agent,
}

impl Workbench {
    /// Stores an edit as `latest`. The app's prompt file first becomes `production`, if nothing is.
    pub fn push_prompt(&self, new: NewPrompt, audience: Audience) -> Result<PromptVersion> {
        new.check()?;
        let history = self.prompt_history(&new.app)?;
        let live = self.find_prompt(&new.app, &history, PRODUCTION)?;
        // A file that was edited in place is the edit, and not what is live.
        let live = live.filter(|live| history.production().is_some() || live.text != new.text);
        let quoted = self.quoted_cases(&new.app, &new.text, live.as_ref())?;
        if !quoted.is_empty() {
            return Err(refusal(&new.text, &quoted, audience));
        }
        if let Some(file) = live.filter(|_| history.production().is_none()) {
            let (app, author) = (new.app.clone(), new.author.clone());
            self.adopt_prompt(NewPrompt {
                app,
                text: file.text,
                note: file.note,
                author,
                ..NewPrompt::default()
            })?;
        }
        self.record_prompt(new)
    }

    /// Records the prompt that is live already, for an app with no `production` yet.
    pub fn adopt_prompt(&self, new: NewPrompt) -> Result<PromptVersion> {
        let refuse_if_set = |production: Option<&PromptVersion>| match production {
            Some(live) if live.text != new.text => {
                Err(Error::new(format!("{} is in production already", live.version))
                    .hint("Push the edit without --production, run it, and use `flipside prompt promote`."))
            }
            other => Ok(other.is_some()),
        };
        refuse_if_set(self.prompt_history(&new.app)?.production())?;
        let version = self.record_prompt(new.clone())?;
        self.store.write(|transaction| {
            let history = transaction.before().prompt_history(&new.app)?;
            if refuse_if_set(history.production())? {
                return Ok(());
            }
            let at = transaction.next_time::<PromptEvent>(&new.app, "at")?;
            move_label(transaction, PromptAction::Found, &version, &new.author, at)
        })?;
        Ok(version)
    }

    /// Passages of `text` that quote a golden case and are not in `live`.
    pub(in crate::workbench) fn quoted_cases(
        &self,
        app: &str,
        text: &str,
        live: Option<&PromptVersion>,
    ) -> Result<Vec<Passage>> {
        Ok(passages(text, live.map_or("", |live| &live.text), &self.guarded_cases(app)?))
    }

    /// The latest set's cases, and held-out ones even when they are retired.
    pub(in crate::workbench) fn guarded_cases(&self, app: &str) -> Result<Vec<CaseText>> {
        let Some(latest) = self.latest_golden_set(app)? else { return Ok(Vec::new()) };
        let current: NameSet = latest.cases.iter().map(|case| case.case_id).collect();
        let mut cases = self.snapshot_with_golden_set(app)?.case_texts(app, &self.heldout_ids(app)?)?;
        cases.retain(|case| case.is_heldout || current.contains(&case.case_id));
        Ok(cases)
    }
}

fn refusal(text: &str, quoted: &[Passage], audience: Audience) -> Error {
    let describe = |passage: &Passage| {
        let Passage { case_id, line, .. } = passage;
        let words = text.get(passage.bytes.clone()).unwrap_or_default();
        match passage {
            Passage { is_id: true, .. } => format!("\n  line {line} names case {case_id}"),
            Passage { is_heldout: true, .. } if audience == Audience::Agent => {
                format!("\n  line {line} quotes a held-out case")
            }
            _ => format!("\n  line {line} quotes case {case_id}: \"{words:.LONGEST_PASSAGE$}\""),
        }
    };
    let mut listed: String = quoted.iter().take(MOST_PASSAGES).map(describe).collect();
    if quoted.len() > MOST_PASSAGES {
        listed += &format!("\n  and {} more", quoted.len() - MOST_PASSAGES);
    }
    Error::new(format!("the edit is refused, because it memorises the golden set:{listed}"))
        .hint("State the rule in your own words, and leave the case out. Nothing was stored.")
}
