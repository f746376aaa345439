//! What the Prompts screen does to the workspace.

use super::{Approval, Prompts};
use crate::{
    Error,
    model::{Mode, PromptVersion},
    present,
    tui::{
        Context,
        popups::{Ask, Confirm},
        screens::Launch,
    },
    workbench::{
        prompts::{Audience, NewPrompt},
        review::labels::default_labeller,
        running::RunRequest,
    },
};

pub enum Change {
    Pushed(PromptVersion),
    /// With the text, so that the work is not lost.
    Refused(Error, String),
    ReadyToRun(Box<RunRequest>),
    Done(String),
}

impl Prompts {
    pub(super) fn edit(&mut self, cx: &mut Context) {
        if let Some(text) = self.current().map(|status| status.version.text.clone()) {
            self.editor.edit(cx, text, ".md");
        }
    }

    pub(super) fn run(&mut self, cx: &mut Context) {
        let Some(PromptVersion { app, version, .. }) = self.current().map(|status| status.version.clone())
        else {
            return;
        };
        self.changing.start(cx, move |workbench, _| {
            Ok(Change::ReadyToRun(Box::new(workbench.trial_request(&app, &version, Mode::Full)?)))
        });
    }

    pub(super) fn approve(&mut self, cx: &mut Context) {
        self.current().into_iter().for_each(|status| cx.open(Approval::of(status.clone())));
    }

    pub(super) fn reject(&mut self, cx: &mut Context) {
        let Some(app) = self.app.clone() else { return };
        cx.open(Ask::new("Why is it rejected?", "", move |note, cx| {
            cx.with_screen(move |screen: &mut Self, cx| {
                screen.changing.start(cx, move |workbench, _| {
                    let rejection = workbench.reject_promotion(&app, &note, &default_labeller())?;
                    Ok(Change::Done(present::prompts::rejected(&rejection)))
                });
            });
        }));
    }

    pub(super) fn roll_back(&mut self, cx: &mut Context) {
        let Some(PromptVersion { app, version, .. }) = self.current().map(|status| status.version.clone())
        else {
            return;
        };
        cx.open(Confirm::new(
            format!("Put {version} of {app} back in production?"),
            "roll back",
            move |cx| {
                cx.with_screen(move |screen: &mut Self, cx| {
                    screen.changing.start(cx, move |workbench, _| {
                        let moved = workbench.roll_back_prompt(&app, Some(&version), &default_labeller())?;
                        Ok(Change::Done(present::prompts::moved(&moved)))
                    });
                });
            },
        ));
    }

    pub(super) fn choose_criterion(&mut self, cx: &mut Context) {
        cx.open(Ask::new("Which criterion must clear the bar?", "", |name, cx| {
            cx.with_screen(move |screen: &mut Self, _| screen.criterion = Some(name));
        }));
    }

    pub(super) fn take_changes(&mut self, cx: &mut Context) {
        if let Some(text) = self.editor.take_or_report(cx) {
            self.push(text, cx);
        }
        match self.changing.take_or_report(cx) {
            Some(Change::Pushed(pushed)) => {
                cx.tell(format!("{} is now the latest. r runs it.", pushed.version));
                self.wanted = Some(pushed.version.into());
                cx.session.reload();
            }
            Some(Change::Refused(error, text)) => {
                cx.open(Confirm::new(error.to_string(), "edit it again", |cx| {
                    cx.with_screen(|screen: &mut Self, cx| screen.editor.edit(cx, text, ".md"));
                }))
            }
            Some(Change::ReadyToRun(request)) => cx.open(Launch::of(*request)),
            Some(Change::Done(words)) => {
                cx.tell(words);
                cx.session.reload();
            }
            None => {}
        }
    }

    fn push(&mut self, text: String, cx: &mut Context) {
        let Some(base) = self.status.as_ref().map(|status| &status.version) else { return };
        if text.trim_end() == base.text.trim_end() {
            return cx.tell("Nothing was changed.");
        }
        let new = NewPrompt {
            app: base.app.clone(),
            text: text.clone(),
            parent: Some(base.version.clone()),
            note: format!("An edit of {}", base.version),
            author: default_labeller().to_string(),
            ..NewPrompt::default()
        };
        self.changing.start(cx, |workbench, _| {
            Ok(workbench
                .push_prompt(new, Audience::Person)
                .map_or_else(|error| Change::Refused(error, text), Change::Pushed))
        });
    }
}
