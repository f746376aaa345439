//! Changes to a golden set that start on screen. An edit that cannot be saved is never thrown away.

use ratatui::text::Line;

use crate::{
    Result,
    model::{GoldenCase, Name},
    present::golden,
    tui::{Context, Job},
    workbench::{
        Workbench,
        golden::{
            change::{GoldenChange, IfPresent},
            read::case_from_json,
        },
    },
};

struct Draft {
    /// `None` for a new case.
    original: Option<GoldenCase>,
    /// As it was first offered.
    offered: String,
    text: String,
}

pub enum Outcome {
    /// With a case that it added.
    Saved(Option<Name>),
    /// Why the draft was not saved. [`Editing::reopen`] goes on with it.
    Refused(String),
}

#[derive(Default)]
pub struct Editing {
    draft: Option<Draft>,
    editor: Job<String>,
    saving: Job<GoldenChange>,
    /// The versions that it has made and not undone, oldest first.
    made: Vec<String>,
    is_undoing: bool,
}

impl Editing {
    pub fn edit(&mut self, case: &GoldenCase, cx: &mut Context) {
        self.begin(Some(case.clone()), golden::cases::editable(case), cx);
    }

    pub fn add(&mut self, template: &GoldenCase, cx: &mut Context) {
        self.begin(None, golden::cases::editable(template), cx);
    }

    fn begin(&mut self, original: Option<GoldenCase>, text: String, cx: &mut Context) {
        self.draft = Some(Draft { original, offered: text.clone(), text });
        self.reopen(cx);
    }

    pub fn reopen(&mut self, cx: &mut Context) {
        self.draft.iter().for_each(|draft| self.editor.edit(cx, draft.text.clone(), ".json"));
    }

    /// A change that needs no editor.
    pub fn change(
        &mut self,
        cx: &Context,
        change: impl FnOnce(&Workbench) -> Result<GoldenChange> + Send + 'static,
    ) {
        self.draft = None;
        self.saving.start(cx, |workbench, _| change(workbench));
    }

    pub fn can_undo(&self) -> bool {
        !self.made.is_empty()
    }

    pub fn undo(&mut self, app: &str, cx: &Context) {
        let Some(version) = self.made.last().cloned() else { return };
        let app = app.to_owned();
        self.change(cx, move |workbench| workbench.revert_golden_version(&app, Some(&version)));
        self.is_undoing = true;
    }

    /// For [`Screen::running`](crate::tui::Screen::running), so that leaving loses no change.
    pub fn running(&self) -> Option<Line<'static>> {
        self.saving.is_running().then(|| "Saving the golden set".into())
    }

    pub fn update(&mut self, app: &str, cx: &mut Context) -> Option<Outcome> {
        if let Some(text) = self.editor.take_or_report(cx) {
            self.save(app.into(), text, cx);
        }
        let saved = self.saving.take()?;
        self.saving.abandon();
        let was_undoing = std::mem::take(&mut self.is_undoing);
        match saved {
            Ok(change) => {
                if was_undoing {
                    self.made.pop();
                } else if change.is_new {
                    self.made.push(change.dataset_version.clone());
                }
                cx.tell(golden::change(&change).join(" "));
                cx.session.reload();
                Some(Outcome::Saved(change.added.first().copied()))
            }
            Err(error) if self.draft.is_some() => Some(Outcome::Refused(error.to_string())),
            Err(error) => {
                cx.report(&error);
                None
            }
        }
    }

    fn save(&mut self, app: String, text: String, cx: &mut Context) {
        let Some(draft) = &mut self.draft else { return };
        if text.trim().is_empty() || text.trim() == draft.offered.trim() {
            return cx.tell("Nothing changed.");
        }
        draft.text.clone_from(&text);
        let original = draft.original.clone();
        self.saving.start(cx, move |workbench, _| {
            let case = case_from_json(&text)?;
            match original {
                Some(original) => workbench.edit_golden_case(&app, &original, case),
                None => workbench.add_golden_cases(&app, vec![case], IfPresent::Keep, "Added by hand"),
            }
        });
    }
}
