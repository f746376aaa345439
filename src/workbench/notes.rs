//! People's remarks on cases. They decide nothing, and travel by sync.

use super::Workbench;
use crate::{
    Error, Result,
    model::{Name, Note, secrets},
    store::Scope,
};

impl Workbench {
    /// Those that stand, oldest first.
    pub fn notes(&self, app: &str) -> Result<Vec<Note>> {
        let mut notes = self.store.snapshot()?.records::<Note>(&Scope::app(app))?;
        let withdrawn: foldhash::HashSet<_> =
            notes.iter().filter_map(|note| Some((note.case_id.clone(), note.withdraws?))).collect();
        notes
            .retain(|note| note.withdraws.is_none() && !withdrawn.contains(&(note.case_id.clone(), note.at)));
        Ok(notes)
    }

    pub fn add_notes(&self, app: &str, case_ids: &[Name], text: &str) -> Result<Vec<Note>> {
        let text = secrets::hide(super::decisions::reason_in(text)?);
        self.check_cases_exist(app, case_ids)?;
        let who = self.user();
        let note = |id: &Name| Note {
            app: app.into(),
            case_id: id.to_string(),
            text: text.to_string(),
            who: who.clone(),
            ..Note::default()
        };
        self.write_notes(app, case_ids.iter().map(note).collect())
    }

    /// Takes back the newest note on each of the cases, and gives those notes.
    pub fn withdraw_notes(&self, app: &str, case_ids: &[Name]) -> Result<Vec<Note>> {
        let (standing, who) = (self.notes(app)?, self.user());
        let mut newest = Vec::new();
        for id in case_ids {
            let note = standing.iter().rfind(|note| note.case_id == id.as_str());
            newest.push(note.cloned().ok_or_else(|| Error::not_found(format!("case `{id}` has no note")))?);
        }
        let withdrawal = |note: &Note| Note {
            text: String::new(),
            who: who.clone(),
            withdraws: Some(note.at),
            ..note.clone()
        };
        self.write_notes(app, newest.iter().map(withdrawal).collect())?;
        Ok(newest)
    }

    fn write_notes(&self, app: &str, mut notes: Vec<Note>) -> Result<Vec<Note>> {
        self.store.write(|transaction| {
            let at = transaction.next_time::<Note>(app, "at")?;
            notes.iter_mut().for_each(|note| note.at = at);
            transaction.append(&notes)
        })?;
        Ok(notes)
    }
}
