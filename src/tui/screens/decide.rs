//! Accepting, quarantining and noting the cases on the Gate screen, with undo.

use super::Gate;
use crate::{
    Result,
    model::Name,
    present::{decisions, text::plural},
    tui::{Context, Job, Subject, popups::Ask},
    workbench::Workbench,
};

/// A decision that was made here, as much of it as taking it back needs.
enum Made {
    Acceptance { id: String },
    Quarantine { app: String, cases: Vec<Name> },
    Notes { app: String, cases: Vec<Name> },
}

#[derive(Default)]
pub(super) struct Decider {
    /// Oldest first.
    made: Vec<Made>,
    /// Gives what was made, and a sentence that says so.
    job: Job<(Option<Made>, String)>,
}

impl Decider {
    pub fn is_busy(&self) -> Option<&'static str> {
        self.job.is_running().then_some("The last decision is still being saved.")
    }

    pub fn has_nothing_to_undo(&self) -> Option<&'static str> {
        self.is_busy().or(self.made.is_empty().then_some(
            "Nothing to undo since this was opened. `flipside accept`, `quarantine` and `note` take --undo.",
        ))
    }

    pub fn undo(&mut self, cx: &mut Context) {
        let Some(made) = self.made.pop() else { return };
        self.job.start(cx, move |workbench, _| {
            let cases = match made {
                Made::Acceptance { id } => workbench.undo_acceptance(&id, &[])?,
                Made::Quarantine { app, cases } => workbench.undo_quarantine(&app, &cases).map(|()| cases)?,
                Made::Notes { app, cases } => workbench.withdraw_notes(&app, &cases).map(|_| cases)?,
            };
            Ok((None, decisions::counts_again(&cases)))
        });
    }

    pub fn update(&mut self, cx: &mut Context) {
        while let Some(saved) = self.job.take() {
            match saved {
                Ok((made, sentence)) => {
                    cx.tell(if made.is_some() { sentence + " u undoes it." } else { sentence });
                    self.made.extend(made);
                    cx.session.reload();
                }
                Err(error) => cx.report(&error),
            }
        }
    }
}

/// With no cases, all that differs from the baseline.
pub(super) fn accept(subject: &Subject, cases: Vec<Name>, cx: &mut Context) {
    let Some(comparison) = subject.comparison.clone() else { return };
    let which = if cases.is_empty() { "all that changed".into() } else { plural(cases.len(), "case") };
    ask(&format!("Why accept {which}?"), cx, move |workbench, why| {
        let accepted = workbench.accept(&comparison, &cases, why)?;
        Ok((Made::Acceptance { id: accepted.acceptance.id.clone() }, decisions::accepted(&accepted)))
    });
}

pub(super) fn quarantine(subject: &Subject, cx: &mut Context) {
    let Some((app, cases)) = app_and_cases(subject) else { return };
    ask(&format!("Why quarantine {}?", plural(cases.len(), "case")), cx, move |workbench, why| {
        let (sentence, _) = decisions::quarantined(&workbench.quarantine(&app, &cases, why, None)?);
        Ok((Made::Quarantine { app, cases }, sentence))
    });
}

pub(super) fn note(subject: &Subject, cx: &mut Context) {
    let Some((app, cases)) = app_and_cases(subject) else { return };
    ask(&format!("A note on {}", plural(cases.len(), "case")), cx, move |workbench, text| {
        let sentence = format!("Left {}.", plural(workbench.add_notes(&app, &cases, text)?.len(), "note"));
        Ok((Made::Notes { app, cases }, sentence))
    });
}

fn app_and_cases(subject: &Subject) -> Option<(String, Vec<Name>)> {
    Some((subject.comparison.as_ref()?.candidate.meta().app.clone(), subject.cases()))
}

fn ask(
    question: &str,
    cx: &mut Context,
    make: impl FnOnce(&Workbench, &str) -> Result<(Made, String)> + Send + 'static,
) {
    cx.open(Ask::new(question, "", |text, cx| {
        cx.with_screen(|gate: &mut Gate, cx| {
            gate.decider
                .job
                .start(cx, move |workbench, _| make(workbench, &text).map(|(made, said)| (Some(made), said)));
        });
    }));
}
